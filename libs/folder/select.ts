import { globSync, type Stats } from 'node:fs';
import type { Entry_Kind } from '#proto/workspace';
import { messageOf, UserError } from '../errors.ts';
import { kindOf } from '../workspace/disk.ts';
import { ancestors, pathProblem, sizeProblem } from '../workspace/paths.ts';
import { listFolder, statIfThere } from './list.ts';
import { isPrivate } from './private-files.ts';

export interface Selection {
  /** Globs of files to take although they are ignored or private. */
  include?: string[];
  leaveOut?(path: string): boolean;
}

export interface FolderFile {
  path: string;
  kind: Entry_Kind;
  size: number;
  stats: Stats;
}

export interface FolderContents {
  dir: string;
  files: FolderFile[];
  /** Files that were left out because they look like credentials. */
  withheld: string[];
}

export function reading<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}. Make it readable, or ignore it in .gitignore.`);
  }
}

/** Chooses the files of a folder that go into a workspace. A folder that is too large is refused before any is read. */
export async function selectFolder(dir: string, { include = [], leaveOut }: Selection = {}): Promise<FolderContents> {
  const listed = await listFolder(dir);
  const included = new Set(
    include.length > 0
      ? globSync(
          include.flatMap((pattern) => [pattern, `${pattern}/**`]),
          { cwd: dir },
        )
      : [],
  );
  for (const path of included) {
    const stats = !pathProblem(path) && statIfThere(`${dir}/${path}`);
    if (stats) listed.set(path, stats);
  }
  const found = [...listed].flatMap(([path, stats]) => {
    const kind = kindOf(stats);
    return kind && !leaveOut?.(path) ? { path, kind, stats, size: stats.size } : [];
  });
  // What lies behind a link is not part of the folder, even where git's index remembers it.
  const links = new Set(found.flatMap(({ path, kind }) => (kind === 'symlink' ? path : [])));
  const files = found.filter(({ path }) => links.size === 0 || !ancestors(path).some((folder) => links.has(folder)));
  const excess = sizeProblem(files);
  if (excess)
    throw new UserError(
      `${dir} is too large for a workspace: ${excess}. Choose a smaller folder, or ignore files in .gitignore.`,
      'too_large',
    );

  const isWithheld = ({ path, kind }: FolderFile) =>
    kind !== 'symlink' && !included.has(path) && reading(path, () => isPrivate(path, `${dir}/${path}`));
  const withheld = new Set(files.filter(isWithheld));
  return { dir, files: files.filter((file) => !withheld.has(file)), withheld: [...withheld].map(({ path }) => path) };
}
