import { once } from 'node:events';
import { promisify } from 'node:util';
import {
  logVerbosity,
  Server,
  ServerCredentials,
  type ServerUnaryCall,
  type ServerWritableStream,
  type sendUnaryData,
  setLogVerbosity,
  status,
} from '@grpc/grpc-js';
import { messageOf, UserError } from '../errors.ts';
import { cannotListen, type Listener } from '../listener.ts';
import type { Log } from '../log.ts';
import { bearerOf } from '../secrets.ts';
import { ellipsis } from '../text.ts';
import { CHANNEL_OPTIONS, type Contract, type RequestOf, type ResultOf } from './contract.ts';
import { STATUS_OF } from './status.ts';

export interface Call {
  /** The caller no longer waits for an answer. */
  readonly gone: boolean;
  /** Aborts when the caller has gone. */
  readonly signal: AbortSignal;
  readonly traceparent: string | undefined;
}

export type Handlers<C extends Contract> = {
  [Name in keyof C]: (request: RequestOf<C[Name]>, call: Call) => ResultOf<C[Name]>;
};

export interface RpcServer extends AsyncDisposable {
  address: string;
}

type Handler = (request: unknown, call: Call) => unknown;

const MAX_DETAILS = 800;
const DRAIN_MS = 500;

/** Serves `contract` to callers that present `token`. A `UserError` reaches the caller with its meaning intact. */
export async function serveRpc<C extends Contract>(
  contract: C,
  handlers: Handlers<C>,
  { listener, token, log }: { listener: Listener; token: string; log: Log },
): Promise<RpcServer> {
  const authorized = bearerOf(token);

  function admit(call: ServerUnaryCall<unknown, unknown>): Call {
    if (!authorized(call.metadata.get('authorization')[0]?.toString())) {
      throw new UserError('Send a valid token in the metadata `authorization: Bearer TOKEN`.', 'unauthenticated');
    }
    return {
      traceparent: call.metadata.get('traceparent')[0]?.toString(),
      get gone() {
        return call.cancelled;
      },
      // Made on demand: few calls wait long enough to need one.
      get signal() {
        const gone = new AbortController();
        if (call.cancelled) gone.abort();
        call.once('cancelled', () => gone.abort('the caller has gone'));
        return gone.signal;
      },
    };
  }

  /** The message travels in a header, and one that is too long would break the connection that all calls share. */
  function statusOf(error: unknown) {
    if (error instanceof UserError)
      return { code: STATUS_OF[error.refusal], details: ellipsis(error.message, MAX_DETAILS) };
    log('A call failed', error);
    return { code: status.INTERNAL, details: ellipsis(messageOf(error), MAX_DETAILS) };
  }

  const unary =
    (handle: Handler) => async (call: ServerUnaryCall<unknown, unknown>, respond: sendUnaryData<unknown>) => {
      try {
        respond(null, await handle(call.request, admit(call)));
      } catch (error) {
        respond(statusOf(error));
      }
    };

  const streaming = (handle: Handler) => async (call: ServerWritableStream<unknown, unknown>) => {
    try {
      const caller = admit(call);
      const { signal } = caller;
      for await (const response of handle(call.request, caller) as AsyncIterable<unknown>) {
        if (!call.write(response)) await once(call, 'drain', { signal });
      }
      call.end();
    } catch (error) {
      if (!call.cancelled) call.emit('error', statusOf(error));
    }
  };

  // The library would print a failure to listen as well as return it.
  setLogVerbosity(logVerbosity.NONE);
  const server = new Server(CHANNEL_OPTIONS);
  const methods = Object.entries(handlers as Record<string, Handler>).map(([name, handle]) => [
    name,
    contract[name]?.responseStream ? streaming(handle) : unary(handle),
  ]);
  server.addService(contract, Object.fromEntries(methods));
  const port = await promisify(server.bindAsync)
    .call(server, `${listener.host}:${listener.port}`, ServerCredentials.createInsecure())
    .catch((error) => Promise.reject(cannotListen(listener, error)));

  return {
    address: `${listener.host}:${port}`,
    async [Symbol.asyncDispose]() {
      const impatient = setTimeout(() => server.forceShutdown(), DRAIN_MS);
      await new Promise((resolve) => server.tryShutdown(resolve));
      clearTimeout(impatient);
    },
  };
}
