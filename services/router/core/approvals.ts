import { UserError } from '#libs/errors';
import { StepResult } from '#proto/plan';
import type { Decision, TaskState } from './state.ts';

/** The step that a person is asked about. Where several wait, they take turns. */
export function waitingStep({ attempts }: TaskState) {
  const [first] = attempts.flatMap(({ index, waiting }) => (waiting ? { attempt: index, ...waiting } : []));
  return first;
}

function requireWaiting(state: TaskState) {
  const waiting = waitingStep(state);
  if (!waiting)
    throw new UserError('This task is not waiting for approval. `chela inbox` lists those that are.', 'conflict');
  return waiting;
}

export function approve(state: TaskState, digest: string): Decision {
  const { attempt, number, preview } = requireWaiting(state);
  if (digest !== preview?.digest)
    throw new UserError('That digest is not the one of the action that waits. Look at the preview again.', 'conflict');
  return { attempt, fact: { $case: 'approved', value: { number, digest } } };
}

/** To the plan, a rejection is a failed step, and its reason goes back to the model. */
export function reject(state: TaskState, reason: string): Decision {
  const { attempt, number } = requireWaiting(state);
  const message = `A person rejected this step${reason ? `: ${reason}` : '.'}`;
  return {
    attempt,
    fact: {
      $case: 'stepFinished',
      value: { number, result: StepResult.create({ failure: { kind: 'permission_denied', message } }) },
    },
  };
}
