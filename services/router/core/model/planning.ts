import { UserError } from '#libs/errors';
import { estimateTokens } from '#libs/task/tokens';
import { figure, plural } from '#libs/values/text';
import type { ModelProfile } from '#proto/models';
import { hear } from '../attempt-changes.ts';
import { fitPrompt, maxPromptTokens, type Prompt } from '../context/fit.ts';
import { taskTextTokens } from '../context/weights.ts';
import { fail, leadingAttempt } from '../endings.ts';
import type { Attempt, Fact, TaskState } from '../state.ts';
import type { Balance } from './budget.ts';
import { callModel, modelOf, noModel, type Request, reserveCall } from './calls.ts';

const SUMMARY_TOKENS = 1000;

function excessOfText(state: TaskState, model: ModelProfile): string | undefined {
  const [needed, allowed] = [taskTextTokens(state), maxPromptTokens(model)];
  if (needed <= allowed) return undefined;
  return `The task's text is too large: with the instructions it takes about ${plural(needed, 'token')}, and a prompt for ${model.name} may take ${figure(allowed)}. Move the bulk into files in the workspace, or use a model with a larger window.`;
}

/** Why no prompt could ever be sent for this attempt. It is known before anything has run. */
export function obstacleToPlanning(state: TaskState, attempt: Attempt): Fact | undefined {
  const model = modelOf(state, attempt);
  if (!model) return noModel(state);
  const excess = excessOfText(state, model);
  return excess ? fail('context_overflow', excess) : undefined;
}

/** Asks for the next plan, or for the summary that must come first. */
export const askForPlan = (state: TaskState, before: Attempt, nowMs: number, balances: Balance[]): Fact[] =>
  callModel(state, hear(before), nowMs, (attempt, model) => {
    /** Reserves the call, for a smaller prompt if the budget cannot pay for this one. */
    function requestFor({ tokens, summarize }: Prompt, affordableTokens?: number): Request {
      const size = { tokens, maxOutputTokens: summarize ? SUMMARY_TOKENS : Infinity };
      const reservation = reserveCall(state, attempt, model, balances, size);
      if (reservation === 'wait') return reservation;
      if ('reserved' in reservation) return { ...reservation, promptTokens: tokens, summarize, affordableTokens };
      const fewerTokens = Math.floor(tokens * 0.75);
      const smaller = fitPrompt(state, attempt, model, fewerTokens);
      return smaller ? requestFor(smaller, fewerTokens) : reservation;
    }

    const prompt = fitPrompt(state, attempt, model);
    if (prompt) return requestFor(prompt);
    const remedy = before.calling.setback?.failure?.message ?? 'Use a model with a larger window.';
    const tooLarge = `No prompt fits the window of ${model.name}, even with the history left out. ${remedy}`;
    return { tooLarge: excessOfText(state, model) ?? tooLarge };
  });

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
