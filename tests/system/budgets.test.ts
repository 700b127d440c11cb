import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folder } from '../support/folders.ts';
import { finish, look, never, say, use } from '../support/model.ts';
import { eventually } from '../support/processes.ts';
import { startSystem } from '../support/system.ts';

const models = { scripted: { price: { input: 1000, output: 2000 }, maxOutput: 500 } };
const { chela, model, run, submit } = await startSystem({ config: { models } });
const write = (content) => finish(use('write_file', { path: 'answer', content }));
const RIGHT = [{ file: { path: 'answer', contains: 'right' } }];

test('show gives tokens and cost for each round, and the dearest step', async () => {
  const { goal } = model.script(look(use('list_files')), write('wrong'), write('right'));
  const task = await submit({ goal, accept: RIGHT });
  assert.equal(task.usage.usd.toFixed(2), '0.36');
  assert.match(
    (await chela('show', task.id)).stdout,
    /round 1 +2 calls · 220 tokens.*\$0\.24\n +round 2 +1 call · 110 tokens.*\$0\.12\n +dearest step: 1 list_files/,
  );
});

test('the first verified attempt wins, and the calls of the others are dropped', async () => {
  const { goal, calls } = model.script(({ prompt }) =>
    prompt.includes('attempt 2') ? eventually(() => calls.length === 3).then(() => write('right')) : never(),
  );
  const { task, stderr } = await run({ goal, workspace: folder(), accept: RIGHT, attempts: 3 });
  assert.partialDeepStrictEqual(task, { verified: true, attempt: 1, usage: { modelCalls: 3 } });
  assert.match(stderr, /#2 Round 1 passed/);
  await eventually(() => calls.every(({ response }) => response.closed));
});

test('eval reports what was solved and what it took', async () => {
  const taskFile = (answer) =>
    JSON.stringify({ goal: model.script(answer).goal, workspace: { files: {} }, accept: RIGHT, limits: { rounds: 2 } });
  const dir = folder({ 'good.yaml': taskFile(write('right')), 'bad/task.yaml': taskFile(say('done')) });
  const { tasks, total } = JSON.parse((await chela('eval', dir, '--json')).stdout);
  assert.partialDeepStrictEqual(tasks, [
    { file: 'bad/task.yaml', solved: false, rounds: 2 },
    { file: 'good.yaml', solved: true, calls: 1 },
  ]);
  assert.partialDeepStrictEqual(total, { tasks: 2, solved: 1, rounds: 3, calls: 3, tokens: 330 });
  assert.match((await chela('eval', dir)).stdout, /^total +1 of 2 solved +3 +3 +330 +\$0\.36 /m);
});
