import {
  chmodSync,
  chownSync,
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
} from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '#libs/errors';
import { createFile } from '#libs/workspace/disk';
import { STAGE_FOLDER } from '#libs/workspace/ignored';
import { ancestors, foldersOf } from '#libs/workspace/paths';
import { type BlobReader, type Difference, type Snapshot, withContents } from '#libs/workspace/snapshot';
import { holdSignals } from '../stack/signals.ts';

/** A replaced file keeps its owner and permissions. Only whether it is executable is the task's to change. */
function inherit(staged: string, file: string, { before, after }: Difference): void {
  if (!before || !after || before.kind === 'symlink' || after.kind === 'symlink') return;
  const { mode, uid, gid } = lstatSync(file);
  if (process.getuid?.() === 0) chownSync(staged, uid, gid);
  chmodSync(
    staged,
    before.kind === after.kind ? mode : after.kind === 'executable' ? mode | ((mode & 0o444) >> 2) : mode & ~0o111,
  );
}

const isEmptyFolder = (path: string) =>
  existsSync(path) && lstatSync(path).isDirectory() && readdirSync(path).length === 0;

/**
 * Makes all of the writes or none. New contents are staged in the folder first, so that only renames remain, and each
 * of those is taken back if a later one fails. Folders that `mayRemove` allows go once they are empty.
 */
export async function writeAll(
  dir: string,
  writes: Difference[],
  blobs: BlobReader,
  mayRemove: (folder: string) => boolean,
): Promise<void> {
  const rollback: (() => void)[] = [];
  const move = (from: string, to: string) => {
    renameSync(from, to);
    rollback.push(() => renameSync(to, from));
  };
  const removeFolder = (folder: string) => {
    const { mode } = lstatSync(folder);
    rmdirSync(folder);
    rollback.push(() => mkdirSync(folder, mode));
  };
  /** The path never goes missing, so a process that is killed leaves each file either old or new. */
  const replace = (staged: string, file: string, backup: string) => {
    try {
      linkSync(file, backup);
    } catch {
      copyFileSync(file, backup);
    }
    renameSync(staged, file);
    rollback.push(() => renameSync(backup, file));
  };
  const stage = join(dir, STAGE_FOLDER);
  using _undisturbed = holdSignals();
  try {
    // What a killed process left here is also in the task's blobs.
    rmSync(stage, { recursive: true, force: true });
    mkdirSync(stage, 0o700);
    const incoming = writes.flatMap(({ after }) => after ?? []);
    for await (const [{ path, kind }, content] of withContents(blobs, incoming))
      createFile(join(stage, 'new', path), kind, content);

    for (const [index, write] of writes.entries()) {
      const [staged, file, backup] = [
        join(stage, 'new', write.path),
        join(dir, write.path),
        join(stage, String(index)),
      ];
      inherit(staged, file, write);
      if (write.before && write.after) replace(staged, file, backup);
      else if (write.before) move(file, backup);
    }
    const arriving = new Set(incoming.map(({ path }) => path));
    const needed = foldersOf(incoming);
    const vacated = new Set([...foldersOf(writes.filter(({ after }) => !after)), ...arriving]);
    for (const folder of [...vacated].sort().reverse()) {
      const isInTheWay = [folder, ...ancestors(folder)].some((path) => arriving.has(path));
      if ((isInTheWay || (mayRemove(folder) && !needed.has(folder))) && isEmptyFolder(join(dir, folder)))
        removeFolder(join(dir, folder));
    }
    for (const folder of [...needed]
      .sort()
      .map((path) => join(dir, path))
      .filter((path) => !existsSync(path))) {
      mkdirSync(folder);
      rollback.push(() => rmdirSync(folder));
    }
    for (const { path } of writes.filter(({ before }) => !before)) move(join(stage, 'new', path), join(dir, path));
  } catch (error) {
    // If this throws, the stage stays, with the files that it holds.
    for (const step of rollback.reverse()) step();
    rmSync(stage, { recursive: true, force: true });
    throw new UserError(`Nothing was written to ${dir}: ${messageOf(error)}`);
  }
  rmSync(stage, { recursive: true });
}

export function requireEmpty(dir: string): void {
  if (existsSync(dir) && !isEmptyFolder(`${dir}/.`))
    throw new UserError(`${dir} already exists and is not an empty folder. Name a new one.`);
}

/** Writes a whole snapshot into a new folder. */
export async function writeSnapshot(dir: string, snapshot: Snapshot, blobs: BlobReader): Promise<void> {
  requireEmpty(dir);
  mkdirSync(dir, { recursive: true });
  for await (const [{ path, kind }, content] of withContents(blobs, snapshot.entries()))
    createFile(join(dir, path), kind, content);
}
