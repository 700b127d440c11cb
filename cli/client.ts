import type { IncomingMessage } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { encodeBlobs } from '#libs/blob-encoding';
import { messageOf, present, type Refusal, UserError } from '#libs/errors';
import { Event } from '#proto/events';
import type { Receipt } from '#proto/gateway';
import { Report, type Task } from '#proto/task';
import { type Blob, Blobs, type Diff, type Entry } from '#proto/workspace';
import type { GatewayAddress } from './stack/address.ts';

/** Longer than any wait that the CLI asks for, and than the pause between an event stream's signs of life. */
const SILENCE_MS = 330_000;

/** The gateway's REST API. */
export function createClient({ url, token }: GatewayAddress) {
  const unreachable = (error: unknown): never => {
    throw new UserError(
      `Cannot reach Chela at ${url}: ${messageOf(error)}. Check CHELA_URL, or start it with \`chela up\`.`,
      'unavailable',
    );
  };

  // Node's own client, since fetch takes a tenth of a second to load and copies every body twice.
  // Importing the module would load fetch as well.
  async function open(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const { request } = url.startsWith('https:')
      ? process.getBuiltinModule('node:https')
      : process.getBuiltinModule('node:http');
    const binary = body instanceof Uint8Array;
    const headers = {
      authorization: `Bearer ${token}`,
      ...(body && { 'content-type': binary ? 'application/x-protobuf' : 'application/json' }),
    };
    return new Promise((resolve, reject) => {
      const call = request(`${url.replace(/\/$/, '')}/v1/${path}`, { method, headers, timeout: SILENCE_MS }, resolve);
      call.on('error', reject).on('timeout', () => call.destroy(new Error('it does not answer')));
      call.end(binary ? body : body && JSON.stringify(body));
    });
  }

  async function send(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const response = await open(method, path, body).catch(unreachable);
    if (response.statusCode === 200) return response;
    const { error } = (await readJson(response).catch(() => ({}))) as { error?: { code: Refusal; message: string } };
    if (response.statusCode === 401)
      throw new UserError(
        `Chela at ${url} refused the token. Set CHELA_TOKEN to the one in its gateway.json.`,
        'unauthenticated',
      );
    throw new UserError(
      error?.message ?? `${url} answered with status ${response.statusCode}. Is it Chela's gateway?`,
      error?.code ?? 'unavailable',
    );
  }

  const json = async <T>(method: string, path: string, body?: object) =>
    (await readJson(await send(method, path, body)).catch(unreachable)) as T;
  const at = (id: string, part = '') => `tasks/${encodeURIComponent(id)}${part}`;

  async function getMany(hashes: string[]): Promise<Map<string, Buffer>> {
    if (hashes.length === 0) return new Map();
    const { blobs } = Blobs.decode(
      Buffer.concat(await (await send('POST', 'blobs/read', { hashes })).toArray().catch(unreachable)),
    );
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
      const response = await send('GET', at(id, `/events?after=${after}`));
      const parsed: Event[] = [];
      const parser = createParser({ onEvent: ({ data }) => parsed.push(Event.fromJSON(JSON.parse(data))) });
      try {
        for await (const text of response.setEncoding('utf8')) {
          parser.feed(text);
          yield* parsed.splice(0);
        }
      } catch (error) {
        unreachable(error);
      }
    },

    blobs: {
      getMany,
      get: async (hash: string) => present((await getMany([hash])).get(hash), 'a blob'),
      missing: async (hashes: string[]) =>
        (await json<{ hashes: string[] }>('POST', 'blobs/missing', { hashes })).hashes,
      putMany: (blobs: Blob[]) => json('POST', 'blobs', encodeBlobs({ blobs })),
    },
  };
}

export type Client = ReturnType<typeof createClient>;
