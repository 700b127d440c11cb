import type { Config } from '#libs/config/config';
import { serveRpc } from '#libs/rpc/server';
import { startService } from '#libs/service';
import { RouterServiceService } from '#proto/router';
import { announceChange } from './changes.ts';
import { routerHandlers } from './handlers.ts';
import { recordSpans } from './spans.ts';
import { eventAppender } from './store/append.ts';
import { readEvents } from './store/read.ts';
import { startSweeper } from './sweeper.ts';
import { createTasks } from './tasks.ts';
import { receiveResults, sendCommand } from './wire.ts';

export function start(config: Config) {
  return startService('router', config, async (resources) => {
    const { log, tracing, use } = resources;
    const database = await resources.database();
    const bus = await resources.bus();

    const tasks = createTasks({
      nowMs: Date.now,
      read: (id, afterSeq) => readEvents(database, id, afterSeq),
      append: eventAppender(database),
      send: (state, command, resent) =>
        void sendCommand(bus, state, command, resent).catch((error) => log('Cannot send a command', error)),
      committed(append) {
        announceChange(bus, append);
        recordSpans(tracing, append);
      },
      log,
    });
    use(receiveResults(bus, tasks, log));
    use(startSweeper(database, bus, tasks, log));

    const options = { listener: config.listeners.router, token: config.serviceToken, log };
    return {
      address: use(await serveRpc(RouterServiceService, routerHandlers(tasks, database, bus), options)).address,
    };
  });
}
