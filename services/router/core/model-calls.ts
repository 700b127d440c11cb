import { UserError } from '#libs/errors';
import { plural } from '#libs/text';
import { estimateTokens } from '#libs/tokens';
import type { PlanRequested } from '#proto/events';
import type { ModelProfile } from '#proto/models';
import { type Balance, type Reservation, reserve } from './budget.ts';
import { fitPrompt, maxPromptTokens, type Prompt } from './context/fit.ts';
import { taskTextTokens } from './context/weights.ts';
import { fail, leadingAttempt, withShortfall } from './endings.ts';
import { hear } from './evolve-attempt.ts';
import { type Attempt, deadlineOf, type Fact, type TaskState } from './state.ts';

const BACKOFF = { rateLimited: { tries: 8, firstMs: 1000 }, other: { tries: 6, firstMs: 250 }, maxMs: 60_000 };
/** With another model at hand, the first gets fewer tries and less patience. */
const BEFORE_FALLBACK = { tries: 2, maxWaitMs: 10_000 };
const SUMMARY_TOKENS = 1000;

const canFallBack = ({ models }: TaskState, { calling }: Attempt) => Boolean(models?.fallback) && !calling.fallback;

/** When a model call that failed may be made again. Undefined when there is nothing to retry, or no point in it. */
export function retryTimeOf(state: TaskState, attempt: Attempt): number | undefined {
  const { setback } = attempt.calling;
  // The next prompt is smaller, so it need not wait, and there cannot be many.
  if (setback?.failure?.kind === 'context_overflow') return setback.atMs;
  if (!setback?.transient) return undefined;
  const { tries, firstMs } = setback.failure?.kind === 'rate_limited' ? BACKOFF.rateLimited : BACKOFF.other;
  const backoffMs = Math.min(firstMs * 2 ** (setback.count - 1), BACKOFF.maxMs);
  // Tasks that failed together do not all come back together.
  const waitMs = setback.retryAfterMs || Math.round(backoffMs * (1 + (state.id.charCodeAt(0) % 16) / 64));
  if (canFallBack(state, attempt) && (setback.count >= BEFORE_FALLBACK.tries || waitMs > BEFORE_FALLBACK.maxWaitMs))
    return undefined;
  return setback.count < tries && setback.atMs + waitMs < deadlineOf(state) ? setback.atMs + waitMs : undefined;
}

export const modelOf = ({ models }: TaskState, { calling }: Attempt): ModelProfile | undefined =>
  calling.fallback ? models?.fallback : models?.primary;

/** Why no prompt could ever be sent for this attempt. It is known before anything has run. */
export function obstacleToPlanning(state: TaskState, attempt: Attempt): Fact | undefined {
  const model = modelOf(state, attempt);
  if (!model)
    return fail(
      'setup_failed',
      state.models?.missing || 'No planner has joined. Start one with `chela serve planner`.',
    );
  const [needed, allowed] = [taskTextTokens(state), maxPromptTokens(model)];
  if (needed <= allowed) return undefined;
  return fail(
    'context_overflow',
    `The task's text is too large: with the instructions it takes about ${plural(needed, 'token')}, and a prompt for ${model.name} may take ${allowed.toLocaleString('en')}. Move the bulk into files in the workspace, or use a model with a larger window.`,
  );
}

/** Asks the model, once the worst that the call can cost is reserved. Retries and summaries are calls like any other. */
export function askModel(state: TaskState, before: Attempt, nowMs: number, balances: Balance[]): Fact[] {
  const { setback } = before.calling;
  const retryAtMs = retryTimeOf(state, before);
  if (retryAtMs !== undefined && nowMs < retryAtMs) return [];
  const fallBack = (): Fact[] =>
    askModel(state, { ...before, calling: { fallback: true, tokenRatio: 1 } }, nowMs, balances);
  if (setback?.failure && retryAtMs === undefined)
    return canFallBack(state, before)
      ? fallBack()
      : [fail(setback.failure.kind, withShortfall(before, setback.failure.message))];

  const attempt = hear(before);
  const model = modelOf(state, attempt);
  const obstacle = obstacleToPlanning(state, attempt);
  if (obstacle || !model) return [obstacle ?? []].flat();
  const prompt = fitPrompt(state, attempt, model);
  if (!prompt) {
    const message = `No prompt fits the window of ${model.name}, even with the history left out. ${setback?.failure?.message ?? 'Use a model with a larger window.'}`;
    return canFallBack(state, before) ? fallBack() : [fail('context_overflow', message)];
  }

  const request = requestFor(state, attempt, model, balances, prompt);
  if (request === 'wait') return [];
  return [
    'exceeded' in request
      ? fail('budget_exceeded', withShortfall(attempt, request.exceeded))
      : { $case: 'planRequested', value: request },
  ];
}

/** Reserves the call, for a smaller prompt if the budget cannot pay for this one. */
function requestFor(
  state: TaskState,
  attempt: Attempt,
  model: ModelProfile,
  balances: Balance[],
  prompt: Prompt,
  affordableTokens?: number,
): PlanRequested | Exclude<Reservation, { reserved: unknown }> {
  const { tokenRatio, fallback, overflowedAt } = attempt.calling;
  const inputTokens = Math.ceil(prompt.tokens * tokenRatio);
  // Providers count the answer against the window too. After an overflow, the window is evidently not what it was said to be.
  const space = overflowedAt ? overflowedAt / 2 : Math.max(model.windowTokens - inputTokens, model.windowTokens * 0.2);
  const outputTokens = Math.floor(Math.min(model.maxOutputTokens, space, prompt.summarize ? SUMMARY_TOKENS : Infinity));
  const reservation = reserve(state, balances, model, inputTokens, outputTokens);
  if (reservation === 'wait') return reservation;
  if ('reserved' in reservation)
    return { ...reservation, promptTokens: prompt.tokens, summarize: prompt.summarize, fallback, affordableTokens };
  const fewerTokens = Math.floor(prompt.tokens * 0.75);
  const smaller = fitPrompt(state, attempt, model, fewerTokens);
  return smaller ? requestFor(state, attempt, model, balances, smaller, fewerTokens) : reservation;
}

/** What a person says stays in every prompt, so it is refused if it would leave no room for the work. */
export function requireRoomFor(text: string, state: TaskState, model: ModelProfile | undefined): void {
  const { turns, unheard } = leadingAttempt(state);
  const said = estimateTokens([...turns.map(({ told }) => told), ...unheard, text].join(''));
  if (model && said > (maxPromptTokens(model) - taskTextTokens(state)) / 2) {
    throw new UserError(
      `That is too long to stay in every prompt of ${model.name}. Say it in fewer words, or put it in a file for a new task.`,
      'too_large',
    );
  }
}
