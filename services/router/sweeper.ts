import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '#libs/bus/bus';
import type { Log } from '#libs/log';
import type { Database } from '#libs/postgres/database';
import { claimTasks, WAKE_PAGE, wakeAllTasks } from './store/wake.ts';
import type { Tasks } from './tasks.ts';

const INTERVAL_MS = 250;
/** Time for the workers to come back and set their queues up again. */
const RECOVERY_MS = 1000;

/** Ticks the tasks whose time has come. That one mechanism covers lost messages, backoff and deadlines. */
export function startSweeper(database: Database, bus: Bus, tasks: Tasks, log: Log): AsyncDisposable {
  const stop = new AbortController();
  let messagesMayBeLost = true;
  void bus.onReconnect(() => {
    messagesMayBeLost = true;
  });

  async function sweep(): Promise<number> {
    if (messagesMayBeLost) {
      await wakeAllTasks(database, Date.now() + RECOVERY_MS);
      messagesMayBeLost = false;
    }
    const claimed = await claimTasks(database, Date.now());
    const tick = (id: string) =>
      tasks.apply(id, { type: 'tick' }).catch((error) => log('Cannot wake a task', error, { task: id }));
    await Promise.all(claimed.filter(({ needy }) => needy).map(({ id }) => tick(id)));
    return claimed.length;
  }

  async function loop(): Promise<void> {
    while (!stop.signal.aborted) {
      const count = await sweep().catch((error) => log('Cannot sweep', error));
      if (count !== WAKE_PAGE) await sleep(INTERVAL_MS, undefined, { signal: stop.signal }).catch(() => {});
    }
  }

  const looping = loop();
  return {
    async [Symbol.asyncDispose]() {
      stop.abort();
      await looping;
    },
  };
}
