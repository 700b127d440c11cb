import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../errors.ts';
import { LEFTOVERS } from '../workspace/ignored.ts';
import { GitError, git } from './git.ts';
import { temporaryFolder } from './temporary.ts';

const EXCLUDES = ['--exclude-standard', ...LEFTOVERS.map((pattern) => `--exclude=${pattern}`)];

function namesIn(listing: Buffer, dir: string): string[] {
  const names = listing.toString().split('\0').filter(Boolean);
  if (isUtf8(listing)) return names;
  throw new UserError(
    `The name of ${join(dir, names.find((name) => name.includes('\uFFFD')) ?? '')} is not UTF-8. Rename the file, or ignore it.`,
  );
}

/** Whether a repository knows `dir`. One that ignores it, as a home full of dotfiles does, has no say about it. */
async function isInRepository(dir: string): Promise<boolean> {
  try {
    if (String(await git(dir, ['rev-parse', '--is-inside-work-tree'])).trim() !== 'true') return false;
  } catch (error) {
    if (error instanceof GitError) return false;
    throw error;
  }
  return (
    existsSync(join(dir, '.git')) ||
    git(dir, ['check-ignore', '--quiet', '.']).then(
      () => false,
      () => true,
    )
  );
}

/** Lists a plain folder by lending it the least that git takes for a repository. */
async function listPlain(dir: string): Promise<Buffer> {
  using repository = temporaryFolder();
  for (const name of ['objects', 'refs']) mkdirSync(join(repository.path, name));
  writeFileSync(join(repository.path, 'HEAD'), 'ref: refs/heads/main\n');
  return await git(dir, ['--git-dir', repository.path, '--work-tree', dir, 'ls-files', '-z', '--others', ...EXCLUDES]);
}

/**
 * The paths in `dir` that git would keep: tracked or not ignored, through submodules and nested repositories.
 * Git is only asked to read, so the user's repository stays byte for byte as it was.
 */
export async function listFolder(dir: string): Promise<string[]> {
  const listing = (await isInRepository(dir))
    ? await git(dir, ['ls-files', '-z', '--cached', '--others', ...EXCLUDES])
    : await listPlain(dir);
  const paths: string[] = [];
  for (const name of new Set(namesIn(listing, dir))) {
    const path = name.replace(/\/$/, '');
    if (path === '.') continue;
    if (!isRepository(join(dir, path))) paths.push(path);
    else for (const inner of await listFolder(join(dir, path))) paths.push(`${path}/${inner}`);
  }
  return paths;
}

const isRepository = (path: string) => existsSync(join(path, '.git')) && lstatSync(path).isDirectory();
