import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { homeOf } from '#libs/config/home';
import { clone } from '#libs/folder/clone';
import { type FolderContents, readFolder, sendFolder } from '#libs/folder/read';
import { temporaryFolder } from '#libs/folder/temporary';
import { hashOf } from '#libs/hash';
import { someOf } from '#libs/text';
import { isInside } from '#libs/workspace/paths';
import type { Task } from '#proto/task';
import type { Client } from '../client.ts';
import { dim, inert, note } from '../output/style.ts';
import type { StatedTask } from '../task-file.ts';
import { readHidden } from './hidden.ts';
import { hostOf, shellVariables } from './host.ts';
import { saveRecord } from './record.ts';

export interface Prepared extends Disposable {
  submit(client: Client): Promise<Task>;
}

async function upload(client: Client, parts: (FolderContents & { prefix?: string })[]): Promise<string> {
  for (const part of parts) await sendFolder(part, client.blobs);
  return client.createUpload(
    parts.flatMap(({ prefix = '', entries }) => entries.map((entry) => ({ ...entry, path: prefix + entry.path }))),
  );
}

async function readWorkspace(
  dir: string,
  include: string[],
  hidden: string[],
  isLasting: boolean,
): Promise<FolderContents> {
  // Chela's own data may lie inside the folder too.
  const absent = [...hidden, relative(dir, realpathSync(homeOf()))].filter(Boolean);
  const contents = await readFolder(dir, {
    include,
    cacheFile: isLasting ? join(homeOf(), 'cache', 'folders', `${hashOf(dir)}.json`) : undefined,
    leaveOut: (path) => absent.some((outer) => isInside(`${path}/`, outer)),
  });
  if (contents.withheld.length > 0) {
    note(
      dim(
        `Left out as private: ${inert(someOf(contents.withheld, 5))}. Name them in --include or \`include\` if the task needs them.`,
      ),
    );
  }
  return contents;
}

/** Reads all that the task needs from this machine. That takes no gateway, so a mistake is reported before one starts. */
export async function prepare({ document, task, dir, origin }: StatedTask): Promise<Prepared> {
  using held = new DisposableStack();
  const stated = typeof task.workspace === 'string' ? {} : task.workspace;
  let source = dir;
  if (!dir && stated.git) {
    // Cloned here, where the user's credentials and local repositories are.
    source = held.use(temporaryFolder()).path;
    const local = resolve(origin, stated.git);
    await clone({ git: existsSync(local) ? local : stated.git, ref: stated.ref }, source, [
      'https',
      'http',
      'ssh',
      'git',
      'file',
    ]);
  }
  const hiddenPaths = task.accept.map(({ hiddenSource }) =>
    hiddenSource && 'paths' in hiddenSource ? hiddenSource.paths : [],
  );
  const hidden = await Promise.all(
    hiddenPaths.map((paths) => Promise.all(paths.map((path) => readHidden(path, origin, dir)))),
  );
  const contents =
    source &&
    (await readWorkspace(
      source,
      task.include,
      hidden.flat().flatMap(({ inWorkspace }) => inWorkspace ?? []),
      Boolean(dir),
    ));

  const kept = held.move();
  return {
    [Symbol.dispose]: () => kept.dispose(),
    async submit(client) {
      const accept = document.accept.map(async (entry, index) => {
        const parts = hidden[index] ?? [];
        return parts.length > 0
          ? { tests: { ...(entry as { tests: object }).tests, hidden: { upload: await upload(client, parts) } } }
          : entry;
      });
      const host =
        dir && contents
          ? hostOf(contents, task.setup.length > 0)
          : { root: '/workspace', dependencies: [], env: shellVariables() };
      const sent = { ...document, include: undefined, accept: await Promise.all(accept) };
      const submitted = await client.submit({
        ...sent,
        workspace: contents ? { upload: await upload(client, [contents]), host } : { ...stated, host },
      });
      if (dir) saveRecord(submitted.id, { dir, applied: [], createdFolders: [] });
      return submitted;
    },
  };
}
