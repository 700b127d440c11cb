import { posix } from 'node:path';
import ignore from 'ignore';
import { ancestors } from './paths.ts';
import { type BlobReader, type Snapshot, withContents } from './snapshot.ts';

/** Installed dependencies. They are mounted, never copied. */
export const DEPENDENCY_FOLDERS = ['node_modules', '.venv', 'venv'];

/** What tools leave behind, which stays out of snapshots even without a .gitignore. */
export const LEFTOVERS = [
  ...DEPENDENCY_FOLDERS.map((name) => `${name}/`),
  ...['.git', '__pycache__/', '*.pyc', '*.egg-info/', '.pytest_cache/', '.mypy_cache/', '.ruff_cache/', '.hypothesis/'],
  ...['.tox/', '.coverage', '.coverage.*', '.nyc_output/', '.DS_Store'],
];

/** Returns a test of whether the snapshot's .gitignore files, or the defaults, ignore a new file. */
export async function ignoreRules(snapshot: Snapshot, blobs: BlobReader): Promise<(path: string) => boolean> {
  const leftovers = ignore({ ignorecase: false }).add(LEFTOVERS);
  const rules = new Map<string, ignore.Ignore>();
  const files = snapshot
    .entries()
    .filter(({ path, kind }) => kind !== 'symlink' && posix.basename(path) === '.gitignore');
  for await (const [{ path }, content] of withContents(blobs, files)) {
    rules.set(path.slice(0, -'.gitignore'.length), ignore({ ignorecase: false }).add(content.toString()));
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
