import { present } from '#libs/errors';
import { addUsage, NO_USAGE } from '#libs/usage';
import type { Ended, Event, Submitted } from '#proto/events';
import type { Plan, StepRecord } from '#proto/plan';
import type { PlanResponse } from '#proto/planner';
import { Turn, type Usage } from '#proto/task';
import type { Verdict } from '#proto/verdict';
import { currentTurn, followsSavedPlan, isSettled, type Moment, type Open, type TaskState } from './state.ts';

/** Applies one event. Replay calls nothing else, so this never judges: it only records. */
export function evolve(before: TaskState | undefined, { seq, atMs, fact: given }: Event): TaskState {
  const fact = present(given, 'the fact of an event');
  if (fact.$case === 'submitted') return submitted(fact.value, { seq, atMs });
  const state = { ...present(before, 'the first event'), seq };
  switch (fact.$case) {
    case 'planRequested':
      return opened(hear(state), { seq, kind: 'plan', reserved: present(fact.value.reserved, 'a reservation') });
    case 'planned':
      return planned(state, fact.value, atMs);
    case 'stepStarted':
      return started(state, { seq, kind: 'step', number: fact.value.number, approved: '' });
    case 'previewed':
      return { ...stepped(state, fact.value.number, { status: 'waiting' }), waiting: { ...fact.value, sinceMs: atMs } };
    case 'approved':
      return started(answered(state, atMs), { seq, kind: 'step', number: fact.value.number, approved: fact.value.digest });
    case 'stepFinished': {
      const { number, result } = fact.value;
      const finished = stepped(answered(state, atMs), number, { status: result?.failure ? 'failed' : 'succeeded', result });
      return { ...finished, snapshot: result?.snapshot || state.snapshot };
    }
    case 'stepSkipped':
      return withStep(state, fact.value.number, { status: 'skipped' });
    case 'verificationStarted':
      return opened(state, { seq, kind: 'verify', ...fact.value });
    case 'verified':
      return verified(state, fact.value, { seq, atMs });
    case 'told':
      return { ...state, unheard: [...state.unheard, fact.value.text] };
    case 'ended':
      return ended(answered(state, atMs), fact.value, atMs);
    case 'resumed':
      return resumed(state, { seq, atMs });
  }
}

function submitted({ spec: given, ...rest }: Submitted, moment: Moment): TaskState {
  const spec = present(given, 'the spec');
  const state: TaskState = {
    ...rest,
    seq: moment.seq,
    spec,
    limits: present(spec.limits, 'the limits'),
    createdAtMs: moment.atMs,
    run: { ...moment, usage: NO_USAGE, rounds: 0, turns: 0, waitedMs: 0 },
    roundBegan: moment,
    snapshot: spec.base,
    baseline: undefined,
    turns: [],
    unheard: [],
    open: [],
    waiting: undefined,
    usage: NO_USAGE,
    rounds: 0,
    steps: 0,
    setback: undefined,
    givenUp: '',
    ended: undefined,
  };
  return spec.plan ? withPlan(state, spec.plan) : state;
}

const opened = (state: TaskState, open: Open): TaskState => ({ ...state, open: [...state.open, open] });

const withTurn = (state: TaskState, turn: Partial<Turn>): TaskState => ({
  ...state,
  turns: [...state.turns, { ...Turn.create({ round: state.rounds + 1 }), ...turn }],
});

function withLastTurn(state: TaskState, change: (turn: Turn) => Partial<Turn>): TaskState {
  const turn = present(state.turns.at(-1), 'a turn');
  return { ...state, turns: state.turns.with(-1, { ...turn, ...change(turn) }) };
}

const withStep = (state: TaskState, number: number, change: Partial<StepRecord>): TaskState =>
  withLastTurn(state, ({ steps }) => ({
    steps: steps.map((record) => (record.number === number ? { ...record, ...change } : record)),
  }));

const started = (state: TaskState, open: Open & { kind: 'step' }): TaskState => opened(withStep(state, open.number, { status: 'running' }), open);

/** The step's command has been answered. */
const stepped = (state: TaskState, number: number, change: Partial<StepRecord>): TaskState => ({
  ...withStep(state, number, change),
  open: state.open.filter((open) => open.kind !== 'step' || open.number !== number),
});

/** If the task was waiting for a person, it no longer is, and its clock runs again. */
function answered(state: TaskState, atMs: number): TaskState {
  if (!state.waiting) return state;
  return { ...state, waiting: undefined, run: { ...state.run, waitedMs: state.run.waitedMs + atMs - state.waiting.sinceMs } };
}

function withPlan(state: TaskState, { steps, done, reply, giveUp }: Plan, usage?: Usage): TaskState {
  const records = steps.map(
    (step, index): StepRecord => ({
      number: state.steps + index + 1,
      step,
      status: 'queued',
      result: undefined,
      masked: false,
    }),
  );
  return {
    ...withTurn(state, { steps: records, done, reply, usage }),
    steps: state.steps + steps.length,
    givenUp: giveUp,
  };
}

/** What people said takes its place in the history just before the model reads it. */
const hear = (state: TaskState): TaskState =>
  state.unheard.reduce((next, told) => withTurn(next, { told }), { ...state, unheard: [] } as TaskState);

/** What the model call in flight has reserved, which is what it costs if its result never arrives. */
const reservation = (state: TaskState): Usage => state.open.find((open) => open.kind === 'plan')?.reserved ?? NO_USAGE;

function planned(before: TaskState, response: PlanResponse, atMs: number): TaskState {
  const usage = response.usage ?? reservation(before);
  const state = { ...before, open: [], usage: addUsage(before.usage, usage), setback: undefined };
  const { $case, value } = present(response.outcome, 'the outcome of a model call');
  if ($case === 'plan') return withPlan(state, value, usage);
  if (value.failure?.kind === 'invalid_plan')
    return withTurn(state, { rejected: value.failure, reply: value.answer, usage });
  return { ...state, setback: { ...value, count: (before.setback?.count ?? 0) + 1, atMs } };
}

function verified(before: TaskState, verdict: Verdict, moment: Moment): TaskState {
  const state = { ...before, open: [], roundBegan: moment };
  if (before.open.some((open) => open.kind === 'verify' && open.baseline)) return { ...state, baseline: verdict };
  return { ...withLastTurn(state, () => ({ verdict })), rounds: state.rounds + 1 };
}

function ended(before: TaskState, end: Ended, atMs: number): TaskState {
  const state = { ...before, open: [], usage: addUsage(before.usage, reservation(before)), ended: { ...end, atMs } };
  const unfinished = currentTurn(state)?.steps.filter((record) => !isSettled(record)) ?? [];
  return unfinished.reduce<TaskState>((next, { number }) => withStep(next, number, { status: 'skipped' }), state);
}

function resumed(before: TaskState, moment: Moment): TaskState {
  const state: TaskState = {
    ...before,
    run: { ...moment, usage: before.usage, rounds: before.rounds, turns: before.turns.length, waitedMs: 0 },
    roundBegan: moment,
    baseline: before.baseline?.outcome === 'could_not_run' ? undefined : before.baseline,
    setback: undefined,
    givenUp: '',
    ended: undefined,
  };
  if (!state.spec.plan || !followsSavedPlan(state)) return state;
  const left =
    state.turns.at(-1)?.steps.flatMap(({ step, status }) => (step && status !== 'succeeded' ? step : [])) ?? [];
  return withPlan(state, { ...state.spec.plan, steps: left });
}
