import { UserError } from './errors.ts';

export type Log = (message: string, error?: unknown, fields?: Record<string, unknown>) => void;

const QUIET_MS = 10_000;

/** Logs trouble as JSON lines on standard error. An outage repeats one message, so repeats are held back. */
export function createLog(service: string): Log {
  const lastLoggedAt = new Map<string, number>();
  return (message, error, fields) => {
    const now = Date.now();
    if (now - (lastLoggedAt.get(message) ?? 0) < QUIET_MS) return;
    lastLoggedAt.set(message, now);
    const cause = error instanceof UserError ? error.message : error instanceof Error ? error.stack : error;
    process.stderr.write(`${JSON.stringify({ time: new Date(now), service, message, cause, ...fields })}\n`);
  };
}
