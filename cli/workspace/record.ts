import { join } from 'node:path';
import { homeOf } from '#libs/config/home';
import { readJsonFile, writeJsonFile } from '#libs/json-file';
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
export const loadRecords = (id: string): FolderRecord[] => readJsonFile(fileOf(id)) ?? [];

export function saveRecord(id: string, record: FolderRecord): void {
  const records = new Map(loadRecords(id).map((known) => [known.dir, known])).set(record.dir, record);
  writeJsonFile(fileOf(id), [...records.values()]);
}
