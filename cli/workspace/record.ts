import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeOf } from '#libs/config/home';
import type { Difference } from '#libs/workspace/snapshot';

/** What this machine knows about a task that the gateway does not: a folder of its, and what was written there. */
export interface FolderRecord {
  dir: string;
  applied: Difference[];
  /** Folders that applying made, which undoing removes again. */
  createdFolders: string[];
}

const fileOf = (id: string) => join(homeOf(), 'folders', `${id}.json`);

/** The task's folders. The first is the one that it came from, if it came from one. */
export const loadRecords = (id: string): FolderRecord[] =>
  existsSync(fileOf(id)) ? JSON.parse(readFileSync(fileOf(id), 'utf8')) : [];

export function saveRecord(id: string, record: FolderRecord): void {
  const records = new Map(loadRecords(id).map((known) => [known.dir, known])).set(record.dir, record);
  mkdirSync(dirname(fileOf(id)), { recursive: true });
  writeFileSync(`${fileOf(id)}.new`, JSON.stringify([...records.values()]), { flush: record.applied.length > 0 });
  renameSync(`${fileOf(id)}.new`, fileOf(id));
}
