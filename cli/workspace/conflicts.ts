import { lstatSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { UserError } from '#libs/errors';
import { entryOf, kindOf, readContent } from '#libs/workspace/disk';
import { ancestors, pathProblem } from '#libs/workspace/paths';
import { type Difference, sameContent } from '#libs/workspace/snapshot';
import type { Entry } from '#proto/workspace';

/** One path's way to `after`, from any of the contents that Chela knows it to have had. */
export interface Move {
  path: string;
  from: (Entry | undefined)[];
  after: Entry | undefined;
}

/** What is at `path` now: a file, nothing, or a reason why it cannot be touched. Paths in `leaving` count as gone. */
function lookAt(dir: string, path: string, leaving: Set<string>): Entry | undefined | string {
  for (const folder of ancestors(path)) {
    const stats = lstatSync(join(dir, folder), { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isDirectory()) return leaving.has(folder) ? undefined : `${folder} is no longer a folder`;
  }
  const file = join(dir, path);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const kind = kindOf(stats);
  if (kind) return entryOf(path, kind, readContent(file, kind));
  const inside = stats.isDirectory() ? readdirSync(file, { recursive: true, withFileTypes: true }) : undefined;
  const empties = inside?.every(
    (item) => item.isDirectory() || leaving.has(relative(dir, join(item.parentPath, item.name))),
  );
  return empties ? undefined : 'it is no file';
}

/** The writes that the moves still need in `dir`. Refuses all of them if any path has changed in some other way. */
export function planWrites(dir: string, moves: Move[]): Difference[] {
  const leaving = new Set(moves.flatMap(({ path, after }) => (after ? [] : path)));
  const writes: Difference[] = [];
  const conflicts: string[] = [];
  for (const { path, from, after } of moves) {
    const now = pathProblem(path) ?? lookAt(dir, path, leaving);
    if (typeof now === 'string') conflicts.push(`${path}: ${now}`);
    else if (sameContent(now, after)) continue;
    else if (from.some((known) => sameContent(now, known))) writes.push({ path, before: now, after });
    else conflicts.push(`${path}: ${!now ? 'deleted' : from.some(Boolean) ? 'changed' : 'created'} in the meantime`);
  }
  if (conflicts.length === 0) return writes;
  throw new UserError(
    `Nothing was written: it would overwrite other work in ${dir}.\n${conflicts
      .slice(0, 20)
      .map((line) => `  ${line}`)
      .join('\n')}`,
    'conflict',
  );
}
