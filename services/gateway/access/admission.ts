import { setMaxListeners } from 'node:events';
import { bearerIn } from '#libs/access/bearer';
import { groupCommit } from '#libs/async/group-commit';
import { repeat } from '#libs/async/repeat';
import { UserError } from '#libs/errors';
import type { Log } from '#libs/telemetry/log';
import { hashOf } from '#libs/values/hash';
import { Token } from '#proto/tokens';
import { type Admit, type Caller, notAdmitted, OWNER } from './caller.ts';
import { rateLimit } from './rate.ts';
import { isNamedSecret, type TokenTable } from './token-table.ts';

const REFRESH_MS = 1000;
/** An older copy of the table admits nobody: it may have missed a revocation. */
const TRUSTED_MS = 2000;

interface Known {
  caller: Caller;
  revocation: AbortController;
  take: ReturnType<typeof rateLimit>;
}

export interface Admission extends AsyncDisposable {
  admit: Admit;
  /** Resolves once this gateway knows what the table held at the call. */
  refresh(): Promise<void>;
}

/** Admits callers from a copy of the token table, so that a request costs no query. */
export function startAdmission(table: TokenTable, ownerSecret: string, defaultRate: number, log: Log): Admission {
  const ownerHash = hashOf(ownerSecret);
  let known = new Map<string, Known>();
  let readAtMs = -Infinity;

  function meet(body: Buffer): Known {
    const [token, revocation] = [Token.decode(body), new AbortController()];
    setMaxListeners(0, revocation.signal);
    return { caller: { ...token, revoked: revocation.signal }, revocation, take: rateLimit(token.rate ?? defaultRate) };
  }

  // However many ask, one query runs at a time.
  const refresh = groupCommit<void, void>(async () => {
    const startedMs = performance.now();
    const live = new Map((await table.live()).map(({ hash, body }) => [hash, known.get(hash) ?? meet(body)]));
    for (const [hash, { revocation }] of known) if (!live.has(hash)) revocation.abort();
    [known, readAtMs] = [live, startedMs];
  }, Infinity);

  async function admit(authorization: string | undefined): Promise<Caller> {
    const secret = bearerIn(authorization) ?? '';
    // Only hashes are compared, so the time that it takes says nothing about a secret.
    const hash = hashOf(secret);
    if (secret && hash === ownerHash) return OWNER;
    // A token that is not known may just have been added at another gateway.
    if (isNamedSecret(secret) && (!known.has(hash) || performance.now() - readAtMs > TRUSTED_MS)) await refresh();
    const found = known.get(hash);
    if (!found) throw notAdmitted();

    const { caller, take } = found;
    const seconds = Math.ceil(take(performance.now()));
    if (seconds === 0) return caller;
    throw new UserError(
      `The token "${caller.name}" is limited to ${caller.rate ?? defaultRate} requests a second. Try again in ${seconds} s.`,
      'rate_limited',
      seconds,
    );
  }

  return { admit, refresh, ...repeat(REFRESH_MS, refresh, (error) => log('Cannot read the API tokens', error)) };
}
