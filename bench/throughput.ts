import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { Pool } from 'undici';
import type { Task } from '#proto/task';
import { percentile, startSurroundings, startUp } from './stack.ts';
import { answerFor, taskFor } from './workload.ts';

const { values } = parseArgs({ options: { seconds: { type: 'string', default: '8' } } });
const CASES = [
  { title: '5 reads, 64 at a time', reads: 5, concurrency: 64 },
  { title: '5 reads, one at a time', reads: 5, concurrency: 1 },
  { title: '50 reads, one at a time', reads: 50, concurrency: 1 },
];

await using running = new AsyncDisposableStack();
const address = await startUp(running, (await startSurroundings(running)).env);
const gateway = running.adopt(new Pool(address.url), (pool) => pool.close());
const headers = { authorization: `Bearer ${address.token}`, 'content-type': 'application/json' };
let submitted = 0;

async function runTask(reads: number): Promise<number> {
  const name = `t${submitted++}`;
  const body = JSON.stringify(taskFor(name, reads));
  const startedAt = performance.now();
  const response = await gateway.request({ method: 'POST', path: '/v1/tasks?wait=120', headers, body });
  const task = (await response.body.json()) as Task;
  if (task.reply !== answerFor(name, reads)) throw new Error(`A task went wrong: ${JSON.stringify(task)}`);
  return performance.now() - startedAt;
}

/** A closed loop: each lane submits its next task when the last has ended, and tasks in flight at the end are counted. */
async function measure({ reads, concurrency }: (typeof CASES)[number], seconds: number) {
  const latencies: number[] = [];
  const startedAt = performance.now();
  const lane = async () => {
    while (performance.now() - startedAt < seconds * 1000) latencies.push(await runTask(reads));
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
  const perSecond = (1000 * latencies.length) / (performance.now() - startedAt);
  return {
    tasks: latencies.length,
    'tasks/s': Number(perSecond.toFixed(1)),
    'p50 ms': percentile(latencies, 0.5),
    'p99 ms': percentile(latencies, 0.99),
  };
}

console.log(
  `\nA task: N file reads and N + 1 model calls, alternating, through the gateway. ${cpus().length} cores, ${cpus()[0]?.model}.`,
);
const results: Record<string, object> = {};
for (const workload of CASES) {
  await measure(workload, Number(values.seconds) / 2);
  results[workload.title] = await measure(workload, Number(values.seconds));
}
console.table(results);
