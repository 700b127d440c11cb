import type { TaskSpec } from '#proto/spec';
import type { BlobStore } from './blobs.ts';
import type { Config } from './config/config.ts';
import { bubblewrap } from './sandbox/bubblewrap.ts';
import { type Command, type Exit, rootOf, type Sandbox } from './sandbox/sandbox.ts';
import type { Resources } from './service.ts';
import { Checkouts } from './workspace/checkouts.ts';
import { Snapshots } from './workspace/snapshot.ts';

export interface TaskSandbox {
  /** Where commands find the workspace. */
  root: string;
  run(command: Omit<Command, 'host' | 'signal'>): Promise<Exit>;
}

/** What the executor and the verifier both need to run commands on a snapshot. */
export interface Workbench {
  blobs: BlobStore;
  snapshots: Snapshots;
  checkouts: Checkouts;
  /** A sandbox with the task's toolchain and dependencies in place. */
  sandboxFor(spec: TaskSpec, signal: AbortSignal): Promise<TaskSandbox>;
  /** A sandbox with the system's programs alone. */
  sandbox: Sandbox;
}

export async function openWorkbench(config: Config, resources: Pick<Resources, 'blobs' | 'use'>): Promise<Workbench> {
  const blobs = resources.blobs();
  const sandbox = bubblewrap(config);
  return {
    blobs,
    snapshots: new Snapshots(blobs),
    checkouts: resources.use(await Checkouts.open(config.home, blobs)),
    sandbox,
    sandboxFor: async ({ host }, signal) => ({
      root: rootOf(host),
      run: (command) => sandbox.run({ ...command, host, signal }),
    }),
  };
}
