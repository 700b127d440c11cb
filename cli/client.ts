import { EventSourceParserStream } from 'eventsource-parser/stream';
import { messageOf, present, type Refusal, UserError } from '#libs/errors';
import { Event } from '#proto/events';
import type { Receipt } from '#proto/gateway';
import { Report, type Task } from '#proto/task';
import { type Blob, Blobs, type Diff, type Entry } from '#proto/workspace';
import type { GatewayAddress } from './stack/address.ts';

/** The gateway's REST API. */
export function createClient({ url, token }: GatewayAddress) {
  const unreachable = (error: unknown) =>
    new UserError(
      `Cannot reach Chela at ${url}: ${messageOf((error as Error).cause ?? error)}. Check CHELA_URL, or start it with \`chela up\`.`,
      'unavailable',
    );

  async function send(method: string, path: string, body?: object): Promise<Response> {
    const binary = body instanceof Uint8Array;
    const response = await fetch(`${url.replace(/\/$/, '')}/v1/${path}`, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        ...(body && { 'content-type': binary ? 'application/x-protobuf' : 'application/json' }),
      },
      body: binary ? body : body && JSON.stringify(body),
    }).catch((error) => Promise.reject(unreachable(error)));
    if (response.ok) return response;
    if (response.status === 401)
      throw new UserError(
        `Chela at ${url} refused the token. Set CHELA_TOKEN to the one in its gateway.json.`,
        'unauthenticated',
      );
    const { error } = (await response.json().catch(() => ({}))) as { error?: { code: Refusal; message: string } };
    throw new UserError(
      error?.message ?? `${url} answered with status ${response.status}. Is it Chela's gateway?`,
      error?.code ?? 'unavailable',
    );
  }

  const json = async <T>(method: string, path: string, body?: object) =>
    (await (await send(method, path, body)).json()) as T;
  const at = (id: string, part = '') => `tasks/${encodeURIComponent(id)}${part}`;

  async function getMany(hashes: string[]): Promise<Map<string, Buffer>> {
    const { blobs } =
      hashes.length > 0 ? Blobs.decode(await (await send('POST', 'blobs/read', { hashes })).bytes()) : Blobs.create();
    return new Map(blobs.map(({ hash, content }) => [hash, Buffer.from(content)]));
  }

  return {
    submit: (task: object) => json<Task>('POST', 'tasks', task),
    task: (id: string, waitSeconds = 0) => json<Task>('GET', at(id, `?wait=${waitSeconds}`)),
    receipt: (id: string) => json<Receipt>('GET', at(id, '/receipt')),
    recheck: (id: string) => json<Task>('POST', at(id, '/verify')),
    tasks: async (query: Record<string, string>) =>
      (await json<{ tasks: Task[] }>('GET', `tasks?${new URLSearchParams(query)}`)).tasks,
    report: async (id: string) => Report.fromJSON(await json('GET', at(id, '/report'))),
    diff: (id: string) => json<Diff>('GET', at(id, '/changes')),
    cancel: (id: string) => json<Task>('POST', at(id, '/cancel')),
    retry: (id: string) => json<Task>('POST', at(id, '/retry')),
    tell: (id: string, text: string) => json<Task>('POST', at(id, '/tell'), { text }),
    approve: (id: string, digest: string) => json<Task>('POST', at(id, '/approve'), { digest }),
    reject: (id: string, reason: string) => json<Task>('POST', at(id, '/reject'), { reason }),
    createUpload: async (entries: Entry[]) => (await json<{ id: string }>('POST', 'uploads', { entries })).id,

    async *events(id: string, after: number): AsyncGenerator<Event> {
      const body = present((await send('GET', at(id, `/events?after=${after}`))).body ?? undefined, 'an event stream');
      try {
        for await (const { data } of body
          .pipeThrough(new TextDecoderStream())
          .pipeThrough(new EventSourceParserStream()))
          yield Event.fromJSON(JSON.parse(data));
      } catch (error) {
        throw unreachable(error);
      }
    },

    blobs: {
      getMany,
      get: async (hash: string) => present((await getMany([hash])).get(hash), 'a blob'),
      missing: async (hashes: string[]) =>
        (await json<{ hashes: string[] }>('POST', 'blobs/missing', { hashes })).hashes,
      putMany: (blobs: Blob[]) => json('POST', 'blobs', Blobs.encode({ blobs }).finish()),
    },
  };
}

export type Client = ReturnType<typeof createClient>;
