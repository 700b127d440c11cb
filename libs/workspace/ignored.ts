import { posix } from 'node:path';
import ignore from 'ignore';
import { ancestors } from './paths.ts';
import { type BlobReader, type Snapshot, withContents } from './snapshot.ts';

/** Where a project keeps its own virtual environment, the likelier first. */
export const VENV_FOLDERS = ['.venv', 'venv'];

/** Installed dependencies. They are mounted, never copied. */
export const DEPENDENCY_FOLDERS = ['node_modules', ...VENV_FOLDERS];

/** Where `chela apply` prepares its writes, inside the user's folder. */
export const STAGE_FOLDER = '.chela-apply';

/** What tools leave behind, which stays out of snapshots even without a .gitignore. */
export const LEFTOVERS = [
  ...DEPENDENCY_FOLDERS,
  STAGE_FOLDER,
  ...['.git', '__pycache__/', '*.pyc', '*.egg-info/', '.pytest_cache/', '.mypy_cache/', '.ruff_cache/', '.hypothesis/'],
  ...['.tox/', '.coverage', '.coverage.*', '.nyc_output/', '.DS_Store'],
];

/** Returns a test of whether the snapshot's .gitignore files, or the defaults, ignore a new file. */
export async function ignoreRules(
  snapshot: Snapshot,
  blobs: BlobReader,
  outerRules: string[] = [],
): Promise<(path: string) => boolean> {
  const leftovers = ignore({ ignorecase: false }).add(LEFTOVERS);
  const rules = new Map([['', ignore({ ignorecase: false }).add(outerRules)]]);
  const files = snapshot
    .entries()
    .filter(({ path, kind }) => kind !== 'symlink' && posix.basename(path) === '.gitignore');
  for await (const [{ path }, content] of withContents(blobs, files)) {
    const prefix = path.slice(0, -'.gitignore'.length);
    rules.set(prefix, (rules.get(prefix) ?? ignore({ ignorecase: false })).add(content.toString()));
  }
  return (path) => {
    if (leftovers.ignores(path)) return true;
    // The nearest file with an opinion decides.
    for (const prefix of ['', ...ancestors(path).map((folder) => `${folder}/`)].reverse()) {
      const verdict = rules.get(prefix)?.test(path.slice(prefix.length));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  };
}
