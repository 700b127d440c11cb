import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Removes whatever a sandbox made, read-only folders and paths too long to name included. */
export async function erase(path: string): Promise<void> {
  await promisify(execFile)('/bin/sh', ['-c', 'chmod -R u+rwX "$0" 2>/dev/null; rm -rf "$0"', path], {
    env: { PATH: '/usr/bin:/bin' },
  });
}
