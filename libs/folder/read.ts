import { globSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Blob, Entry } from '#proto/workspace';
import { batches, inParallel } from '../batches.ts';
import { codeOf, messageOf, UserError } from '../errors.ts';
import { entryOf, kindOf, readContent } from '../workspace/disk.ts';
import { ancestors, pathProblem, sizeProblem } from '../workspace/paths.ts';
import { listFolder } from './list.ts';
import { isPrivate } from './private-files.ts';

export interface Selection {
  /** Globs of files to take although they are ignored or private. */
  include?: string[];
  leaveOut?(path: string): boolean;
}

export interface FolderContents {
  dir: string;
  entries: Entry[];
  /** Files that were left out because they look like credentials. */
  withheld: string[];
}

function reading<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}. Make it readable, or ignore it in .gitignore.`);
  }
}

/** Git's index may list a file that is gone, or whose folder has since become a file. */
function statIfThere(file: string) {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Hashes the files of a folder, one at a time. A folder that is too large is refused before any is read. */
export async function readFolder(dir: string, { include = [], leaveOut }: Selection = {}): Promise<FolderContents> {
  const included = new Set(
    globSync(
      include.flatMap((pattern) => [pattern, `${pattern}/**`]),
      { cwd: dir },
    ),
  );
  const found = [...new Set([...(await listFolder(dir)), ...included])].flatMap((path) => {
    const stats = leaveOut?.(path) ? undefined : reading(join(dir, path), () => statIfThere(join(dir, path)));
    const kind = stats && kindOf(stats);
    return kind && !(included.has(path) && pathProblem(path)) ? { path, kind, size: stats.size } : [];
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

  const contents: FolderContents = { dir, entries: [], withheld: [] };
  for (const batch of batches(files, ({ size }) => size)) {
    for (const { path, kind } of batch) {
      const file = join(dir, path);
      reading(file, () => {
        if (kind !== 'symlink' && !included.has(path) && isPrivate(path, file)) contents.withheld.push(path);
        else contents.entries.push(entryOf(path, kind, readContent(file, kind)));
      });
    }
    await yieldToOthers();
  }
  return contents;
}

export interface BlobSink {
  missing(hashes: string[]): Promise<string[]>;
  putMany(blobs: Blob[]): Promise<unknown>;
}

/** Sends the files that `sink` does not have yet, a few megabytes at a time. */
export async function sendFolder({ dir, entries }: FolderContents, sink: BlobSink): Promise<void> {
  const missing = new Set(await sink.missing(entries.map(({ hash }) => hash)));
  const unsent = entries.filter(({ hash }) => missing.delete(hash));
  await inParallel(
    batches(unsent, ({ size }) => size),
    3,
    (batch) =>
      sink.putMany(
        batch.map(({ path, kind, hash }) => ({
          hash,
          content: reading(join(dir, path), () => readContent(join(dir, path), kind)),
        })),
      ),
  );
}
