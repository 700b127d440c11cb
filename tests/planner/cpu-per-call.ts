import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import OpenAI from 'openai';
import { request } from 'undici';
import { resolveModels } from '#libs/config/models';
import { connectModel } from '../../services/planner/model/index.ts';
import { DONE, delta, event, USAGE } from './endpoint.ts';

// Prints the client's CPU time for one streamed call, beside two others. The server runs in a process of its own.

const [ROUNDS, CALLS, AT_ONCE] = [5, 1600, 16];
const messages = [{ role: 'user', content: 'A prompt of some length. '.repeat(320) }];
const body = { model: 'm', messages, max_tokens: 100, stream: true };

async function cpuMicroseconds(call) {
  const started = process.cpuUsage();
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (let count = 0; count < CALLS / AT_ONCE; count++) await call();
    }),
  );
  const { user, system } = process.cpuUsage(started);
  return Math.round((user + system) / CALLS);
}

async function measure(baseURL) {
  await using ours = connectModel(resolveModels({ model: 'm' }, { OPENAI_BASE_URL: baseURL }).primary);
  const stock = new OpenAI({ baseURL, apiKey: 'none', maxRetries: 0 });
  const clients = {
    async Chela() {
      const { failed } = await ours.complete({ messages, maxOutputTokens: 100, signal: new AbortController().signal });
      if (failed) throw new Error(failed.failure.message);
    },
    'openai on fetch': async () => Array.fromAsync(await stock.chat.completions.create(body)),
    'undici, reply unparsed': async () =>
      (await request(`${baseURL}/chat/completions`, { method: 'POST', body: JSON.stringify(body) })).body.text(),
  };
  const times = Object.fromEntries(Object.keys(clients).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, call] of Object.entries(clients)) times[name].push(await cpuMicroseconds(call));
  for (const [name, all] of Object.entries(times))
    console.log(`${name}: ${all.toSorted((a, b) => a - b)[ROUNDS >> 1]} µs (median of ${all.join(', ')})`);
}

if (process.send) {
  const reply = delta('word ').repeat(20) + delta('', 'stop') + event({ choices: [], usage: USAGE }) + DONE;
  const server = createServer({ keepAliveTimeout: 60_000 }, (asked, response) =>
    asked.resume().on('end', () => response.setHeader('content-type', 'text/event-stream').end(reply)),
  );
  server.listen(0, '127.0.0.1', () => process.send(server.address().port));
  process.on('disconnect', () => process.exit());
} else {
  const server = fork(import.meta.filename);
  const [port] = await once(server, 'message');
  await measure(`http://127.0.0.1:${port}/v1`);
  server.disconnect();
}
