import type { TaskSpec } from '#proto/spec';
import type { BlobStore } from './blobs.ts';
import type { Config } from './config/config.ts';
import { bubblewrap } from './sandbox/bubblewrap.ts';
import { type Command, type Exit, rootOf, type Sandbox } from './sandbox/sandbox.ts';
import type { Resources } from './service.ts';
import { layerOf } from './setup/layer.ts';
import { ensureSetup } from './setup/run.ts';
import { Checkouts } from './workspace/checkouts.ts';
import { Snapshots } from './workspace/snapshot.ts';

export interface TaskSandbox {
  /** Where commands find the workspace. */
  root: string;
  /** Paths in the workspace that `setup` provides. On disk they are mere mount points. */
  mounted: string[];
  run(command: Omit<Command, 'host' | 'signal' | 'searchPaths' | 'network'>): Promise<Exit>;
}

/** What the executor and the verifier both need to run commands on a snapshot. */
export interface Workbench {
  blobs: BlobStore;
  snapshots: Snapshots;
  checkouts: Checkouts;
  /** A sandbox with the task's toolchain and dependencies in place. Throws a `StepError` if its `setup` fails. */
  sandboxFor(spec: TaskSpec, signal: AbortSignal): Promise<TaskSandbox>;
  /** A sandbox with the system's programs alone. */
  sandbox: Sandbox;
}

export async function openWorkbench(config: Config, resources: Pick<Resources, 'blobs' | 'use'>): Promise<Workbench> {
  const blobs = resources.blobs();
  const snapshots = new Snapshots(blobs);
  const sandbox = bubblewrap(config);

  async function sandboxFor(spec: TaskSpec, signal: AbortSignal): Promise<TaskSandbox> {
    const root = rootOf(spec.host);
    const installed =
      spec.setup.length > 0 &&
      (await ensureSetup({ spec, base: await snapshots.load(spec.base), config, sandbox, blobs, signal }));
    const layer = installed ? layerOf(installed, root) : { added: [], mounts: [], env: {}, searchPaths: {} };
    const modules = layer.added.filter((path) => path.endsWith('node_modules'));
    const host = spec.host && { ...spec.host, dependencies: [...spec.host.dependencies, ...modules] };
    return {
      root,
      mounted: layer.added,
      run: ({ env, mounts = [], ...command }) =>
        sandbox.run({
          ...command,
          host,
          signal,
          env: { ...layer.env, ...env },
          searchPaths: layer.searchPaths,
          mounts: [...layer.mounts, ...mounts],
        }),
    };
  }

  return { blobs, snapshots, checkouts: resources.use(await Checkouts.open(config.home, blobs)), sandbox, sandboxFor };
}
