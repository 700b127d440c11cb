import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { encodeBlobs } from '#libs/blob-encoding';
import { UserError } from '#libs/errors';
import { parse } from '#libs/input/parse';
import { MAX_MESSAGE_BYTES } from '#libs/rpc/contract';
import type { Call } from '#libs/rpc/server';
import { Report } from '#proto/task';
import { Blobs } from '#proto/workspace';
import type { Api } from '../handlers.ts';
import { streamEvents } from './sse.ts';

type OfTask = { Params: { id: string } };

const waiting = z.object({ wait: z.coerce.number().min(0).default(0) });
const listing = z.object({
  state: z.enum(['queued', 'running', 'waiting', 'succeeded', 'failed', 'cancelled']).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(20),
  before: z.string().default(''),
});
const position = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 31 - 1)
  .default(0);
const telling = z.strictObject({ text: z.string() });
const approval = z.strictObject({ digest: z.string() });
const rejection = z.strictObject({ reason: z.string().default('') });
const hashes = z.strictObject({ hashes: z.array(z.hash('sha256')) });
const upload = z.strictObject({
  entries: z.array(
    z.strictObject({
      path: z.string(),
      kind: z.enum(['file', 'executable', 'symlink']).default('file'),
      hash: z.hash('sha256'),
      size: z.int().min(0),
    }),
  ),
});

function callOf(request: FastifyRequest, reply: FastifyReply): Call {
  const caller = new AbortController();
  reply.raw.once('close', () => reply.raw.writableFinished || caller.abort('the caller has gone'));
  return {
    signal: caller.signal,
    traceparent: request.headers.traceparent?.toString(),
    get gone() {
      return caller.signal.aborted;
    },
  };
}

function decodeBlobs(body: unknown): Blobs {
  try {
    return Blobs.decode(body as Buffer);
  } catch {
    throw new UserError('Send a chela.v1.Blobs message, as application/x-protobuf.');
  }
}

export function addRoutes(app: FastifyInstance, api: Api): void {
  const waitOf = (request: FastifyRequest) => parse(waiting, request.query, 'The query').wait;
  const large = { bodyLimit: MAX_MESSAGE_BYTES };

  app.post('/v1/tasks', (request, reply) => {
    const idempotencyKey = request.headers['idempotency-key']?.toString() ?? '';
    return api.submitTask(
      { task: request.body as object, idempotencyKey, waitSeconds: waitOf(request) },
      callOf(request, reply),
    );
  });
  app.get('/v1/tasks', (request, reply) => {
    const { state = 'state_unspecified', ...page } = parse(listing, request.query, 'The query');
    return api.listTasks({ state, ...page }, callOf(request, reply));
  });
  app.get<OfTask>('/v1/tasks/:id', (request, reply) =>
    api.getTask({ ...request.params, waitSeconds: waitOf(request) }, callOf(request, reply)),
  );
  app.get<OfTask>('/v1/tasks/:id/report', async (request, reply) =>
    Report.toJSON(await api.getReport(request.params, callOf(request, reply))),
  );
  app.get<OfTask>('/v1/tasks/:id/receipt', (request, reply) => api.getReceipt(request.params, callOf(request, reply)));
  app.post<OfTask>('/v1/tasks/:id/verify', (request, reply) => api.recheckTask(request.params, callOf(request, reply)));
  app.get<OfTask>('/v1/tasks/:id/changes', (request, reply) => api.getDiff(request.params, callOf(request, reply)));
  app.get<OfTask>(
    '/v1/tasks/:id/diff',
    async (request, reply) => (await api.getDiff(request.params, callOf(request, reply))).patch,
  );
  app.get<OfTask & { Querystring: { after?: string } }>('/v1/tasks/:id/events', async (request, reply) => {
    const after = parse(position, request.headers['last-event-id'] ?? request.query.after, 'The last event id');
    const call = callOf(request, reply);
    // Once the stream has begun, it is too late to answer 404.
    await api.getTask({ ...request.params, waitSeconds: 0 }, call);
    await streamEvents(api.watchTask({ ...request.params, after }, call), reply, call.signal);
  });
  app.post<OfTask>('/v1/tasks/:id/cancel', (request, reply) => api.cancelTask(request.params, callOf(request, reply)));
  app.post<OfTask>('/v1/tasks/:id/retry', (request, reply) => api.retryTask(request.params, callOf(request, reply)));
  app.post<OfTask>('/v1/tasks/:id/tell', (request, reply) =>
    api.tellTask({ ...request.params, ...parse(telling, request.body, 'The body') }, callOf(request, reply)),
  );
  app.post<OfTask>('/v1/tasks/:id/approve', (request, reply) =>
    api.approveTask({ ...request.params, ...parse(approval, request.body ?? {}, 'The body') }, callOf(request, reply)),
  );
  app.post<OfTask>('/v1/tasks/:id/reject', (request, reply) =>
    api.rejectTask({ ...request.params, ...parse(rejection, request.body ?? {}, 'The body') }, callOf(request, reply)),
  );

  app.post('/v1/blobs/missing', large, (request, reply) =>
    api.findMissingBlobs(parse(hashes, request.body, 'The body'), callOf(request, reply)),
  );
  app.post('/v1/blobs', large, (request, reply) => api.putBlobs(decodeBlobs(request.body), callOf(request, reply)));
  app.post('/v1/blobs/read', async (request, reply) => {
    const blobs = await api.getBlobs(parse(hashes, request.body, 'The body'), callOf(request, reply));
    return reply.type('application/x-protobuf').send(encodeBlobs(blobs));
  });
  app.post('/v1/uploads', large, (request, reply) =>
    api.createUpload(parse(upload, request.body, 'The body'), callOf(request, reply)),
  );
}
