import { existsSync } from 'node:fs';
import { delimiter, dirname, join, posix } from 'node:path';
import type { FolderContents } from '#libs/folder/read';
import { TOOLCHAIN_VARIABLES } from '#libs/sandbox/toolchain';
import { DEPENDENCY_FOLDERS } from '#libs/workspace/ignored';
import { ancestors } from '#libs/workspace/paths';
import type { Host } from '#proto/workspace';

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|setup\.py|requirements[^/]*\.txt)$/;

export function shellVariables(): Record<string, string> {
  const set = TOOLCHAIN_VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  // Last comes the Node that runs Chela, for a machine that has no other.
  return { ...Object.fromEntries(set), PATH: `${process.env.PATH}${delimiter}${dirname(process.execPath)}` };
}

/** What a sandbox needs from this machine to behave like the user's shell in that folder. A `setup` brings its own dependencies. */
export function hostOf({ dir, entries }: FolderContents, hasSetup: boolean): Host {
  const copied = new Set(entries.flatMap(({ path }) => [path, ...ancestors(path)]));
  const projects = new Set(['.', ...entries.flatMap(({ path }) => (MANIFEST.test(path) ? posix.dirname(path) : []))]);
  const dependencies = [...projects]
    .flatMap((project) => DEPENDENCY_FOLDERS.map((name) => posix.join(project, name)))
    .filter((path) => !copied.has(path) && existsSync(join(dir, path)))
    .slice(0, 1000);

  const env = shellVariables();
  if (hasSetup) return { root: dir, dependencies: [], env };
  // A project's own environment is what its tests need, whether or not the user has activated it.
  const venv = ['.venv', 'venv'].map((name) => join(dir, name)).find((path) => existsSync(join(path, 'pyvenv.cfg')));
  if (venv && !env.VIRTUAL_ENV) Object.assign(env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin${delimiter}${env.PATH}` });
  env.PATH += `${delimiter}${dir}/node_modules/.bin`;
  return { root: dir, dependencies, env };
}
