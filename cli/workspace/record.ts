import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeOf } from '#libs/config/home';
import type { Difference } from '#libs/workspace/snapshot';

/** What this machine knows about a task that the gateway does not: its folder, and what was written there. */
export interface FolderRecord {
  dir: string;
  applied: Difference[];
  /** Folders that applying made, which undoing removes again. */
  createdFolders: string[];
}

const fileOf = (id: string) => join(homeOf(), 'folders', `${id}.json`);

export const loadRecord = (id: string): FolderRecord | undefined =>
  existsSync(fileOf(id)) ? JSON.parse(readFileSync(fileOf(id), 'utf8')) : undefined;

export function saveRecord(id: string, record: FolderRecord): void {
  mkdirSync(dirname(fileOf(id)), { recursive: true });
  writeFileSync(`${fileOf(id)}.new`, JSON.stringify(record), { flush: record.applied.length > 0 });
  renameSync(`${fileOf(id)}.new`, fileOf(id));
}
