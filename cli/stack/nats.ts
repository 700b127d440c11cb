import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { storedSecret } from '#libs/secrets';
import { natsServer } from './programs.ts';
import { type Server, supervise } from './supervised.ts';

/** A private NATS under `home`, on a loopback port, behind a password. Port -1 picks a free one. */
export async function startNats(home: string, port = -1): Promise<Server & { url: string }> {
  const password = storedSecret(home, 'nats-password');
  // A file, because every user of the machine can read a command line.
  const configFile = join(home, 'secrets', 'nats.conf');
  writeFileSync(configFile, `authorization { user: chela, password: "${password}" }\n`, { mode: 0o600 });
  const server = await supervise({
    name: 'NATS',
    argv: [
      natsServer(),
      '--config',
      configFile,
      '--addr',
      '127.0.0.1',
      '--port',
      String(port),
      '--jetstream',
      '--store_dir',
      join(home, 'nats'),
    ],
    stopSignal: 'TERM',
    ready: /client connections on (\S+)[\s\S]*Server is ready/,
    logFile: join(home, 'logs', 'nats.log'),
  });
  return { ...server, url: `nats://chela:${password}@${server.ready[1]}` };
}
