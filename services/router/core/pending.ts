import { PLANNER_QUEUE, toolQueue, VERIFIER_QUEUE } from '#libs/bus/subjects';
import { present } from '#libs/errors';
import type { ExecuteRequest } from '#proto/executor';
import type { StepRecord } from '#proto/plan';
import type { PlanRequest } from '#proto/planner';
import type { VerifyRequest } from '#proto/verifier';
import { historyOf } from './history.ts';
import { retryTimeOf } from './model-calls.ts';
import { allSteps, deadlineOf, type Open, type TaskState, toolSetOf } from './state.ts';
import { sourcesOf } from './steps.ts';

type Request =
  | { kind: 'plan'; request: PlanRequest }
  | { kind: 'step'; request: ExecuteRequest }
  | { kind: 'verify'; request: VerifyRequest };

export type Command = { queue: string; seq: number } & Request;

/**
 * The commands that a task is waiting on, or those of them that events after `sinceSeq` asked for.
 * The first send and every re-send both come from here, so there is no outbox to keep in step.
 */
export function pending(state: TaskState, sinceSeq = 0): Command[] {
  return state.open
    .filter(({ seq }) => seq > sinceSeq)
    .map((open) => ({ queue: queueOf(state, open), seq: open.seq, ...requestOf(state, open) }));
}

/** When the task must be looked at again even if no result arrives. */
export function dueTimeOf(state: TaskState): number | undefined {
  if (state.ended || state.waiting) return undefined;
  return Math.min(deadlineOf(state), (state.open.length === 0 && retryTimeOf(state)) || Infinity);
}

export function queueOf(state: TaskState, open: Open): string {
  if (open.kind !== 'step') return open.kind === 'plan' ? PLANNER_QUEUE : VERIFIER_QUEUE;
  const { tool } = present(recordOf(state, open.number).step, 'a step');
  return toolQueue(present(toolSetOf(state, tool), `the tool ${tool}`).name);
}

const recordOf = (state: TaskState, number: number): StepRecord =>
  present(
    state.turns.at(-1)?.steps.find((record) => record.number === number),
    `step ${number}`,
  );

function requestOf(state: TaskState, open: Open): Request {
  const { snapshot, toolSets } = state;
  const installed = allSteps(state).flatMap(({ result }) => result?.installed ?? []);
  const spec = { ...state.spec, setup: [...state.spec.setup, ...installed], plan: undefined };
  // Only the model reads the prose.
  const rules = { ...spec, goal: '', role: '', constraints: [], outline: '' };
  switch (open.kind) {
    case 'plan':
      return { kind: 'plan', request: { spec, toolSets, ...historyOf(state), reserved: open.reserved } };
    case 'verify':
      return {
        kind: 'verify',
        request: { spec: rules, snapshot, baseline: open.baseline, evidence: state.baseline?.evidence ?? '' },
      };
    case 'step': {
      const record = recordOf(state, open.number);
      const inputs = sourcesOf(state, record).flatMap(([name, source]) =>
        source?.result ? [[name, source.result]] : [],
      );
      return {
        kind: 'step',
        request: {
          spec: rules,
          snapshot,
          number: record.number,
          step: record.step,
          inputs: Object.fromEntries(inputs), approved: open.approved,
        },
      };
    }
  }
}
