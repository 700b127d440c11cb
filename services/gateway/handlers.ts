import { SpanKind } from '@opentelemetry/api';
import type { BlobStore } from '#libs/blobs';
import type { Config } from '#libs/config/config';
import { UserError } from '#libs/errors';
import type { Client } from '#libs/rpc/client';
import type { Handlers } from '#libs/rpc/server';
import { activeTraceparent, newTraceparent, type Tracing } from '#libs/tracing';
import { describeDifferences } from '#libs/workspace/diff';
import { Snapshots } from '#libs/workspace/snapshot';
import type { GatewayServiceService } from '#proto/gateway';
import type { RouterServiceService } from '#proto/router';
import { freeze, taskId } from './submission.ts';
import { uploads as createUploads } from './uploads.ts';

export type Api = Handlers<GatewayServiceService>;

interface Backends {
  router: Client<RouterServiceService>;
  blobs: BlobStore;
  tracing: Tracing;
}

/** The public API, written once. REST and gRPC are two ways to reach it. */
export function createApi(config: Config, { router, blobs, tracing }: Backends): Api {
  const uploads = createUploads(blobs);
  const snapshots = new Snapshots(blobs);

  return {
    submitTask: ({ task, idempotencyKey, waitSeconds }, { traceparent: parent, signal }) =>
      tracing.span('submit task', { parent, kind: SpanKind.SERVER }, async (span) => {
        const id = taskId(idempotencyKey);
        span?.setAttribute('gen_ai.conversation.id', id);
        const spec = await freeze(task, config, uploads);
        return router.createTask(
          { id, spec, traceparent: activeTraceparent() ?? newTraceparent(), waitSeconds },
          signal,
        );
      }),
    getTask: (request, { signal }) => router.getTask(request, signal),
    getReport: (request) => router.getReport(request),
    listTasks: (request) => router.listTasks(request),
    watchTask: (request, { signal }) => router.watchTask(request, signal),
    cancelTask: (request) => router.cancelTask(request),
    retryTask: (request) => router.retryTask(request),
    approveTask: (request) => router.approveTask(request),
    rejectTask: (request) => router.rejectTask(request),

    async tellTask(request) {
      if (!request.text.trim()) throw new UserError('Say what the task should know: the text is empty.');
      return router.tellTask(request);
    },

    async getDiff({ id }) {
      const { snapshot } = await router.getTask({ id, waitSeconds: 0 });
      return describeDifferences((await snapshots.load(snapshot)).differences(), blobs);
    },

    findMissingBlobs: async ({ hashes }) => ({ hashes: await blobs.missing(hashes) }),
    putBlobs: (request) => blobs.memory.putBlobs(request),
    getBlobs: (request) => blobs.memory.getBlobs(request),
    createUpload: async ({ entries }) => ({ id: (await uploads.fromEntries(entries)).id }),
  };
}
