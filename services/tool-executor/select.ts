import picomatch from 'picomatch';
import type { Entry } from '#proto/workspace';
import type { Draft } from './draft.ts';

/** The files below `path` that match `glob`. A glob without a slash matches names at any depth, as in .gitignore. */
export async function selectFiles(
  files: Draft,
  { path = '', glob }: { path?: string; glob?: string },
): Promise<Entry[]> {
  const folder = await files.resolve(path);
  const entries = files.under(folder);
  if (!glob) return entries;
  const matches = picomatch(glob, { dot: true, basename: !glob.includes('/') });
  return entries.filter(
    (entry) => matches(entry.path) || (folder !== '' && matches(entry.path.slice(folder.length + 1))),
  );
}
