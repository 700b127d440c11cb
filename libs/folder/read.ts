import { globSync } from 'node:fs';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Blob, Entry } from '#proto/workspace';
import { batches, inParallel } from '../batches.ts';
import { messageOf, UserError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { kindOf, readContent } from '../workspace/disk.ts';
import { ancestors, pathProblem, sizeProblem } from '../workspace/paths.ts';
import { knownFiles } from './known-files.ts';
import { listFolder, statIfThere } from './list.ts';
import { isPrivate } from './private-files.ts';

export interface Selection {
  /** Globs of files to take although they are ignored or private. */
  include?: string[];
  leaveOut?(path: string): boolean;
  /** Where to remember the files' hashes for the next time. */
  cacheFile?: string | undefined;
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

/** Hashes the files of a folder, one at a time. A folder that is too large is refused before any is read. */
export async function readFolder(
  dir: string,
  { include = [], leaveOut, cacheFile }: Selection = {},
): Promise<FolderContents> {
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

  const contents: FolderContents = { dir, entries: [], withheld: [] };
  const known = knownFiles(cacheFile);
  for (const batch of batches(files, ({ size }) => size)) {
    for (const { path, kind, stats, size } of batch) {
      const file = `${dir}/${path}`;
      reading(file, () => {
        if (kind !== 'symlink' && !included.has(path) && isPrivate(path, file)) contents.withheld.push(path);
        else
          contents.entries.push({
            path,
            kind,
            size,
            hash: known.hashOf(path, stats, () => hashOf(readContent(file, kind))),
          });
      });
    }
    await yieldToOthers();
  }
  known.save();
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
          content: reading(path, () => readContent(`${dir}/${path}`, kind)),
        })),
      ),
  );
}
