import { globSync } from 'node:fs';
import { UserError } from '#libs/errors';
import { findProgram, searchPath } from '#libs/programs';

/** Debian, Red Hat and Homebrew all keep Postgres's server programs off PATH. */
const POSTGRES_FOLDERS = [
  '/usr/lib/postgresql/*/bin',
  '/usr/pgsql-*/bin',
  '/opt/homebrew/opt/postgresql*/bin',
  '/usr/local/opt/postgresql*/bin',
];

/** The folders that hold a Postgres server, the one on PATH first and then the newest. */
export function postgresFolders(): string[] {
  const installed = globSync(POSTGRES_FOLDERS).sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  const folders = [...searchPath(), ...installed].filter((folder) =>
    ['postgres', 'initdb'].every((name) => findProgram(name, [folder])),
  );
  if (folders.length > 0) return folders;
  throw new UserError(
    'PostgreSQL is not installed. Run `make setup`, install it (apt install postgresql), or set CHELA_DATABASE_URL.',
  );
}

export function natsServer(): string {
  const program = findProgram('nats-server', [...searchPath(), '/usr/sbin']);
  if (program) return program;
  throw new UserError(
    'NATS is not installed. Run `make setup`, install it (apt install nats-server), or set CHELA_NATS_URL.',
  );
}
