import { plural } from '#libs/text';
import { tokensOf } from '#libs/usage';
import { ranOut } from './endings.ts';
import { promptTokensOf } from './history.ts';
import type { Fact, TaskState } from './state.ts';

const MAX_OUTPUT_TOKENS = 16_000;
/** A call with less room than this for its answer would be wasted. */
const MIN_OUTPUT_TOKENS = 256;

const BACKOFF = { rateLimited: { tries: 8, firstMs: 1000 }, other: { tries: 6, firstMs: 250 }, maxMs: 60_000 };

/** When a model call that failed may be made again. Undefined when there is nothing to retry, or no retry is left. */
export function retryTimeOf({ setback }: TaskState): number | undefined {
  if (!setback?.transient) return undefined;
  const { tries, firstMs } = setback.failure?.kind === 'rate_limited' ? BACKOFF.rateLimited : BACKOFF.other;
  if (setback.count >= tries) return undefined;
  return setback.atMs + (setback.retryAfterMs || Math.min(firstMs * 2 ** (setback.count - 1), BACKOFF.maxMs));
}

/** Asks for a plan, once the worst that the call can cost is reserved. Retries are calls like any other. */
export function askModel(state: TaskState, nowMs: number): Fact[] {
  const { limits, usage, run, setback } = state;
  if (setback?.failure) {
    const retryAtMs = retryTimeOf(state);
    if (retryAtMs === undefined) return [ranOut(state, setback.failure.kind, setback.failure.message)];
    if (nowMs < retryAtMs) return [];
  }
  if (usage.modelCalls - run.usage.modelCalls >= limits.calls) {
    return [ranOut(state, 'budget_exceeded', `The task reached its limit of ${plural(limits.calls, 'model call')}.`)];
  }
  const inputTokens = promptTokensOf(state);
  const outputTokens = Math.min(
    MAX_OUTPUT_TOKENS,
    limits.tokens - (tokensOf(usage) - tokensOf(run.usage)) - inputTokens,
  );
  if (outputTokens < MIN_OUTPUT_TOKENS) {
    return [
      ranOut(
        state,
        'budget_exceeded',
        `Another model call could pass the task's limit of ${plural(limits.tokens, 'token')}.`,
      ),
    ];
  }
  return [{ $case: 'planRequested', value: { reserved: { modelCalls: 1, inputTokens, outputTokens } } }];
}
