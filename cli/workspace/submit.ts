import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { homeOf } from '#libs/config/home';
import { clone } from '#libs/folder/clone';
import { type FolderContents, readFolder, sendFolder } from '#libs/folder/read';
import { temporaryFolder } from '#libs/folder/temporary';
import { someOf } from '#libs/text';
import { isInside } from '#libs/workspace/paths';
import type { Task } from '#proto/task';
import type { Client } from '../client.ts';
import { dim, inert, note } from '../output/style.ts';
import type { StatedTask } from '../task-file.ts';
import { hostOf, shellVariables } from './host.ts';
import { saveRecord } from './record.ts';

export interface Prepared extends Disposable {
  submit(client: Client): Promise<Task>;
}

async function upload(client: Client, contents: FolderContents): Promise<string> {
  await sendFolder(contents, client.blobs);
  return client.createUpload(contents.entries);
}

/** Reads the task's workspace. That needs no gateway, so it can happen while the stack starts. */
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
  // Chela's own data may lie inside the folder.
  const home = (source && relative(source, realpathSync(homeOf()))) || '..';
  const contents =
    source && (await readFolder(source, { include: task.include, leaveOut: (path) => isInside(path, home) }));
  if (contents && contents.withheld.length > 0) {
    note(
      dim(
        `Left out as private: ${inert(someOf(contents.withheld, 5))}. Name them in --include or \`include\` if the task needs them.`,
      ),
    );
  }

  const kept = held.move();
  return {
    [Symbol.dispose]: () => kept.dispose(),
    async submit(client) {
      const host = dir && contents ? hostOf(contents, task.setup.length > 0) : { root: '/workspace', dependencies: [], env: shellVariables() };
      const workspace = contents ? { upload: await upload(client, contents), host } : { ...stated, host };
      const submitted = await client.submit({ ...document, include: undefined, workspace });
      if (dir) saveRecord(submitted.id, { dir, applied: [], createdFolders: [] });
      return submitted;
    },
  };
}
