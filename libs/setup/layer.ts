import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SANDBOX_HOME, type Command, type Mount } from '../sandbox/sandbox.ts';

/** Where pip installs when the Python on PATH belongs to a virtual environment, which is read-only. */
export const PIP_TARGET = '.pip-packages';
/** Tools must be able to write these anew. */
const SCRATCH = ['.cache', '.config', '.npm'];

/** What a finished setup left behind: `home`, and in `workspace` the paths that `added.json` lists. */
export function layerOf(dir: string, root: string): Required<Pick<Command, 'mounts' | 'env' | 'searchPaths'>> & { added: string[] } {
  const added: string[] = JSON.parse(readFileSync(join(dir, 'added.json'), 'utf8'));
  const inHome = readdirSync(join(dir, 'home')).filter((name) => !SCRATCH.includes(name));
  const mounts: Mount[] = [
    ...added.map((path) => ({ from: join(dir, 'workspace', path), to: join(root, path) })),
    ...inHome.map((name) => ({ from: join(dir, 'home', name), to: join(SANDBOX_HOME, name) })),
    // Mounting a link would follow it on the host.
  ].filter(({ from }) => !lstatSync(from).isSymbolicLink());

  const venv = ['.venv', 'venv'].find((name) => added.includes(name));
  const programs = [...(venv ? [join(root, venv, 'bin')] : []), ...['.local/bin', `${PIP_TARGET}/bin`, 'go/bin'].map((path) => join(SANDBOX_HOME, path)), join(root, 'node_modules/.bin')];
  const has = (path: string) => existsSync(join(dir, 'home', path));
  return {
    added,
    mounts,
    env: { ...(venv && { VIRTUAL_ENV: join(root, venv) }) },
    searchPaths: { PATH: programs, ...(has(PIP_TARGET) && { PYTHONPATH: [join(SANDBOX_HOME, PIP_TARGET)] }) },
  };
}
