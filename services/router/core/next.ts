import { plural } from '#libs/text';
import type { Turn } from '#proto/task';
import type { Verdict } from '#proto/verdict';
import { failed, ranOut, shortfall, succeeded } from './endings.ts';
import { askModel } from './model-calls.ts';
import {
  currentTurn,
  deadlineOf,
  type Fact,
  failedStep,
  followsSavedPlan,
  isSettled,
  needsVerifier,
  type TaskState,
  turnsOfRun,
} from './state.ts';
import { advanceSteps } from './steps.ts';

/** Unusable answers in a row that the model may give. The next one ends the task. */
const MAX_MISTAKES = 3;

const verify = (baseline: boolean): Fact => ({ $case: 'verificationStarted', value: { baseline } });
const couldNotRun = (verdict: Verdict): Fact =>
  failed('setup_failed', `The checks could not run. ${shortfall(verdict)}`);

/** The life of a task: baseline, then plan, steps and verdict, round after round. No facts means that it waits. */
export function next(state: TaskState, nowMs: number): Fact[] {
  if (state.waiting) return [];
  const turn = currentTurn(state);
  if (turn && isFulfilled(state, turn)) return [succeeded];
  if (nowMs >= deadlineOf(state))
    return [ranOut(state, 'timeout', `The task reached its limit of ${plural(state.limits.minutes, 'minute')}.`)];
  if (state.open.some(({ kind }) => kind !== 'step')) return [];

  if ((state.spec.accept.length > 0 || state.spec.setup.length > 0) && !state.baseline) return [verify(true)];
  if (state.baseline?.outcome === 'could_not_run') return [couldNotRun(state.baseline)];
  if (state.givenUp) return [failed('gave_up', state.givenUp)];

  if (turn && !turn.steps.every(isSettled)) return advanceSteps(state, turn);
  const conclusion = turn && conclude(state, turn);
  return conclusion ? [conclusion] : askModel(state, nowMs);
}

const isComplete = (state: TaskState, turn: Turn) =>
  turn.done && !state.givenUp && turn.steps.every(({ status }) => status === 'succeeded');

/** The only way to succeed. With checks, it takes a passing verdict on the very snapshot that is handed over. */
function isFulfilled(state: TaskState, turn: Turn): boolean {
  if (!isComplete(state, turn) || state.unheard.length > 0) return false;
  return !needsVerifier(state) || (turn.verdict?.outcome === 'passed' && turn.verdict.snapshot === state.snapshot);
}

/** What follows a turn whose steps are over, unless it is another plan. */
function conclude(state: TaskState, turn: Turn): Fact | undefined {
  if (state.unheard.length > 0) return undefined;
  if (turn.verdict) return afterVerdict(state, turn.verdict);
  if (isComplete(state, turn)) return verify(false);

  const step = failedStep(turn);
  const failure = step?.result?.failure ?? turn.rejected;
  if (!failure) return undefined;
  if (failure.kind === 'setup_failed') return failed(failure.kind, failure.message);
  if (step && followsSavedPlan(state)) {
    return failed(
      failure.kind,
      `Step ${step.number} (${step.step?.tool}) of the saved plan failed: ${failure.message}`,
    );
  }
  const recent = turnsOfRun(state).slice(-MAX_MISTAKES - 1);
  if (recent.length <= MAX_MISTAKES || !recent.every(isMistake)) return undefined;
  return ranOut(
    state,
    failure.kind,
    `The model gave ${recent.length} unusable answers in a row. The last: ${failure.message}`,
  );
}

const isMistake = (turn: Turn) =>
  Boolean(turn.rejected) || turn.steps.some(({ result }) => result?.failure?.kind === 'invalid_arguments');

function afterVerdict(state: TaskState, verdict: Verdict): Fact | undefined {
  if (verdict.outcome === 'could_not_run') return couldNotRun(verdict);
  if (followsSavedPlan(state)) {
    return failed(
      'verification_failed',
      `The saved plan did not pass. ${shortfall(verdict)}. With \`replan: true\` the model would take over.`,
    );
  }
  const { rounds } = state.limits;
  return state.rounds - state.run.rounds >= rounds
    ? ranOut(state, 'verification_failed', `The checks did not pass in ${plural(rounds, 'round')}.`)
    : undefined;
}
