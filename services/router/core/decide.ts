import { UserError } from '#libs/errors';
import type { Event, Submitted } from '#proto/events';
import type { StepResult } from '#proto/plan';
import type { PlanResponse } from '#proto/planner';
import { TaskSpec } from '#proto/spec';
import type { Verdict } from '#proto/verdict';
import { approve, reject } from './approvals.ts';
import { cancelled, failed } from './endings.ts';
import { evolve } from './evolve.ts';
import { next } from './next.ts';
import { queueOf } from './pending.ts';
import { planProblem, screen } from './screen.ts';
import type { Fact, TaskState } from './state.ts';

export type Result =
  { kind: 'plan'; value: PlanResponse } | { kind: 'step'; value: StepResult } | { kind: 'verify'; value: Verdict };

export type Input =
  | { type: 'submit'; task: Submitted }
  | { type: 'result'; queue: string; seq: number; result: Result }
  | { type: 'tell'; text: string }
  | { type: 'approve'; digest: string }
  | { type: 'reject'; reason: string }
  | { type: 'cancel' }
  | { type: 'retry' }
  /** Time has passed. */
  | { type: 'tick' }
  /** Deciding about this task threw, and would again. */
  | { type: 'park'; reason: string };

export const noSuchTask = () => new UserError('There is no task with this id. `chela tasks` lists them.', 'not_found');

/** The events that follow from one input: what it means, then whatever can happen next. Refuses with a `UserError`. */
export function decide(before: TaskState | undefined, input: Input, nowMs: number): Event[] {
  const events: Event[] = [];
  let state = before;
  let facts = meaningOf(state, input);
  do {
    for (const fact of facts) {
      const event = { seq: (state?.seq ?? 0) + 1, atMs: nowMs, fact };
      events.push(event);
      state = evolve(state, event);
    }
    facts = state && !state.ended ? next(state, nowMs) : [];
  } while (facts.length > 0);
  return events;
}

function meaningOf(state: TaskState | undefined, input: Input): Fact[] {
  if (input.type === 'submit') return submit(state, input.task);
  if (!state) throw noSuchTask();
  switch (input.type) {
    case 'result':
      return accept(state, input);
    case 'tell': {
      const told: Fact = { $case: 'told', value: { text: input.text } };
      return state.ended ? [told, { $case: 'resumed', value: {} }] : [told];
    }
    case 'retry':
      if (state.ended?.state === 'succeeded')
        throw new UserError('This task has succeeded. Use `chela tell` to ask for more.', 'conflict');
      return state.ended ? [{ $case: 'resumed', value: {} }] : [];
    case 'approve':
      return [approve(state, input.digest)];
    case 'reject':
      return [reject(state, input.reason)];
    case 'cancel':
      return state.ended ? [] : [cancelled];
    case 'park':
      return state.ended
        ? []
        : [failed('stuck', `Chela cannot go on with this task because of an internal error: ${input.reason}`)];
    case 'tick':
      return [];
  }
}

function submit(existing: TaskState | undefined, task: Submitted): Fact[] {
  if (existing) {
    const bytes = (spec = TaskSpec.create()) => Buffer.from(TaskSpec.encode(spec).finish());
    if (bytes(existing.spec).equals(bytes(task.spec))) return [];
    throw new UserError('This idempotency key was already used for a different task.', 'conflict');
  }
  const problem = task.spec?.plan && planProblem(task.spec.plan, task.toolSets, []);
  if (problem) throw new UserError(`The saved plan is not valid: ${problem}`);
  return [{ $case: 'submitted', value: task }];
}

/** A result counts once, and only from the queue that was asked. A late or repeated one means nothing. */
function accept(state: TaskState, { queue, seq, result }: Input & { type: 'result' }): Fact[] {
  const open = state.open.find((candidate) => candidate.seq === seq);
  if (!open || queueOf(state, open) !== queue) return [];
  if (result.kind === 'plan') return [{ $case: 'planned', value: screen(state, result.value) }];
  if (result.kind === 'verify') return [{ $case: 'verified', value: result.value }];
  if (open.kind !== 'step') return [];
  const { number } = open;
  const { preview } = result.value;
  return [preview ? { $case: 'previewed', value: { number, preview } } : { $case: 'stepFinished', value: { number, result: result.value } }];
}
