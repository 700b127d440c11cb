import { posix } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { batches } from '#libs/batches';
import { BATCH_BYTES, type BlobStore } from '#libs/blobs';
import { StepError } from '#libs/errors';
import { entryOf } from '#libs/workspace/disk';
import { ancestors, isInside, normalizePath, pathProblem } from '#libs/workspace/paths';
import { deletion, type Snapshot } from '#libs/workspace/snapshot';
import type { Blob, Entry, Entry_Kind } from '#proto/workspace';

const MAX_LINKS = 16;

/** One step's view of the workspace, with the changes that it has made so far. No path here touches a disk. */
export class Draft {
  #snapshot: Snapshot;
  #tree: Blob | undefined;
  readonly #unsaved = new Map<string, Buffer>();
  readonly #blobs: BlobStore;
  readonly #root: string;

  constructor(snapshot: Snapshot, blobs: BlobStore, root: string) {
    this.#snapshot = snapshot;
    this.#blobs = blobs;
    this.#root = root;
  }

  get snapshot(): Snapshot {
    return this.#snapshot;
  }

  /** The workspace path that `given` leads to. Links are followed, the last one only with `followLast`. */
  async resolve(given: string, followLast = true): Promise<string> {
    // Commands print absolute paths, and the model may hand one back.
    let path = normalizePath(isInside(`${given}/`, this.#root) ? `.${given.slice(this.#root.length)}` : given);
    for (let links = 0; path !== undefined && links < MAX_LINKS; links++) {
      const candidates: string[] = followLast ? [...ancestors(path), path] : ancestors(path);
      const link = candidates.map((name) => this.#snapshot.get(name)).find((entry) => entry?.kind === 'symlink');
      if (!link) return path;
      const target = await this.targetOf(link);
      path = target === undefined ? undefined : normalizePath(`./${target}${path.slice(link.path.length)}`);
    }
    throw new StepError(
      'permission_denied',
      `${given} is outside the workspace. Use a path relative to the workspace's root.`,
    );
  }

  /** Where a link points, or nothing if that is outside the workspace. */
  async targetOf(link: Entry): Promise<string | undefined> {
    const target = (await this.content(link)).toString();
    return target.startsWith('/') ? undefined : normalizePath(posix.join(posix.dirname(link.path), target));
  }

  /** The file at `path`, or the files below it. There is at least one. */
  under(path: string): Entry[] {
    const file = this.#snapshot.get(path);
    const entries = file ? [file] : this.#snapshot.entries().filter((entry) => isInside(entry.path, path));
    if (entries.length > 0 || path === '') return entries;
    const paths = this.#snapshot.entries().map((entry) => entry.path);
    const nearest = paths.find((other) => posix.basename(other) === posix.basename(path)) ?? closest(path, paths);
    throw new StepError('tool_failed', `${path} does not exist.${nearest ? ` The nearest path is ${nearest}.` : ''}`);
  }

  async file(given: string): Promise<Entry> {
    const path = await this.resolve(given);
    const [entry] = this.under(path);
    if (entry?.path !== path)
      throw new StepError('tool_failed', `${given} is a folder. list_files shows what is in it.`);
    return entry;
  }

  async content({ hash }: Entry): Promise<Buffer> {
    return this.#unsaved.get(hash) ?? this.#blobs.get(hash);
  }

  /** Makes an entry for `content`, for `change`. */
  stage(path: string, kind: Entry_Kind, content: Buffer): Entry {
    const entry = entryOf(path, kind, content);
    this.#unsaved.set(entry.hash, content);
    return entry;
  }

  /** Stores what was staged so far, if it has grown large. */
  async spill(): Promise<void> {
    const [, second] = batches(this.#unsaved.values(), ({ length }) => length, BATCH_BYTES);
    if (second) await this.#store([]);
  }

  /** Applies new entries and deletions together. */
  change(entries: Entry[]): void {
    const { snapshot, tree } = this.#snapshot.with(entries);
    const added = entries.filter(({ path, kind }) => kind !== 'deleted' && !this.#snapshot.get(path));
    const folders = new Set(added.length > 0 ? snapshot.entries().flatMap(({ path }) => ancestors(path)) : []);
    for (const { path } of added) {
      const file = ancestors(path).find((folder) => snapshot.get(folder));
      const problem =
        pathProblem(path) ?? (file ? `is below ${file}, which is a file` : folders.has(path) && 'is a folder');
      if (problem) throw new StepError('tool_failed', `Cannot write ${JSON.stringify(path)}: it ${problem}.`);
    }
    this.#snapshot = snapshot;
    this.#tree = tree;
  }

  write(path: string, content: Buffer): void {
    this.change([this.stage(path, this.#snapshot.get(path)?.kind ?? 'file', content)]);
  }

  remove(entries: Entry[]): void {
    this.change(entries.map(({ path }) => deletion(path)));
  }

  /** Stores the snapshot, so that any worker can take the next step. */
  save(): Promise<void> {
    return this.#store(this.#tree ? [this.#tree] : []);
  }

  async #store(more: Blob[]): Promise<void> {
    await this.#blobs.putMany([...this.#unsaved.entries().map(([hash, content]) => ({ hash, content })), ...more]);
    this.#unsaved.clear();
  }
}
