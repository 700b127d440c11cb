import { readdirSync, readFileSync, statSync } from 'node:fs';
import type { Limit } from './sandbox.ts';

const INTERVAL_MS = 50;

export interface Quota {
  memoryMb: number;
  processes: number;
}

function memoryKb(proc: string, pid: string): number {
  try {
    const fields = readFileSync(`${proc}/${pid}/status`, 'latin1').matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm);
    return fields.reduce((sum, [, kb]) => sum + Number(kb), 0);
  } catch {
    return 0; // It has just exited.
  }
}

function exceededLimit(proc: string, quota: Quota): Limit | undefined {
  let pids: string[];
  try {
    // Until its root is in place, the sandbox still shows the host's processes.
    if (statSync(proc).dev === statSync('/proc').dev) return undefined;
    pids = readdirSync(proc).filter((name) => /^\d+$/.test(name));
  } catch {
    return undefined; // The sandbox is being set up, or is gone.
  }
  if (pids.length > quota.processes) return 'processes';
  return pids.reduce((sum, pid) => sum + memoryKb(proc, pid), 0) > quota.memoryMb * 1024 ? 'memory' : undefined;
}

/**
 * Holds all processes of a sandbox to one quota, by watching its own /proc. Resource limits alone cannot: they count
 * memory for each process, and exempt root from the process limit. Control groups would need privileges.
 */
export function watchQuota(initPid: number, quota: Quota, stop: (limit: Limit) => void): Disposable {
  return setInterval(() => {
    const limit = exceededLimit(`/proc/${initPid}/root/proc`, quota);
    if (limit) stop(limit);
  }, INTERVAL_MS);
}
