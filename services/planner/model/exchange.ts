import type { Dispatcher } from 'undici';
import type { Deadlines } from '#libs/config/providers';
import { bodyReader, type Ending } from './body.ts';
import { generatedChars, type Reply } from './reply.ts';
import type { RequestBody, Transport } from './transport.ts';

/** How long a body may stay open after its last event, so that its connection can be used again. */
const LINGER_MS = 1000;

export interface Received {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  reply: Reply;
  ending: Ending;
  content: unknown;
}

/** What came of one request. `missed` is the deadline that ended it, if one did. */
export type Exchange = { missed: keyof Deadlines | undefined } & (Received | { unanswered: unknown });

type Body = Dispatcher.ResponseData['body'];

/** Resolves when the body ends, for whatever reason, or `feed` wants no more. */
function pump(body: Body, feed: (text: string) => boolean): Promise<void> {
  return new Promise((resolve) => {
    const decoder = new TextDecoder();
    function onData(bytes: Buffer) {
      if (feed(decoder.decode(bytes, { stream: true }))) return;
      const linger = setTimeout(() => body.destroy(), LINGER_MS).unref();
      body.off('data', onData).once('close', () => clearTimeout(linger));
      resolve();
    }
    body.on('data', onData).on('end', resolve).on('close', resolve);
    body.on('error', () => resolve());
  });
}

/** Sends one request and reads its reply under the deadlines. It throws only when `signal` aborts. */
export async function exchange(
  transport: Transport,
  request: RequestBody,
  deadlines: Deadlines,
  signal: AbortSignal,
): Promise<Exchange> {
  signal.throwIfAborted();
  const controller = new AbortController();
  let body: Body | undefined;
  let missed: keyof Deadlines | undefined;
  const stop = () => (body ? body.destroy() : controller.abort());
  const timer = (deadline: keyof Deadlines) =>
    setTimeout(() => {
      missed ??= deadline;
      stop();
    }, deadlines[deadline] * 1000);

  const overall = timer('seconds');
  let silence = timer('firstTokenSeconds');
  signal.addEventListener('abort', stop);
  try {
    const response = await transport.send(request, controller.signal);
    const { statusCode: status, headers } = response;
    const reader = bodyReader();
    body = response.body;
    const pumped = pump(body, (text) => {
      const wantsMore = reader.feed(text);
      const hasBegun = status >= 300 || generatedChars(reader.reply) > 0;
      clearTimeout(silence);
      if (wantsMore) silence = timer(hasBegun ? 'idleSeconds' : 'firstTokenSeconds');
      return wantsMore;
    });
    if (controller.signal.aborted) stop();
    await pumped;
    signal.throwIfAborted();
    const { ending, content } = reader.end();
    if (ending !== 'whole') stop();
    return { status, headers, reply: reader.reply, ending, content, missed };
  } catch (error) {
    signal.throwIfAborted();
    return { unanswered: error, missed };
  } finally {
    clearTimeout(overall);
    clearTimeout(silence);
    signal.removeEventListener('abort', stop);
  }
}
