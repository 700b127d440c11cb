import { UserError } from '#libs/errors';
import { StepResult } from '#proto/plan';
import type { Fact, TaskState } from './state.ts';

function waitingStep({ waiting }: TaskState) {
  if (!waiting) throw new UserError('This task is not waiting for approval. `chela inbox` lists those that are.', 'conflict');
  return waiting;
}

export function approve(state: TaskState, digest: string): Fact {
  const { number, preview } = waitingStep(state);
  if (digest !== preview?.digest) throw new UserError('That digest is not the one of the action that waits. Look at the preview again.', 'conflict');
  return { $case: 'approved', value: { number, digest } };
}

/** To the plan, a rejection is a failed step, and its reason goes back to the model. */
export function reject(state: TaskState, reason: string): Fact {
  const message = `A person rejected this step${reason ? `: ${reason}` : '.'}`;
  return { $case: 'stepFinished', value: { number: waitingStep(state).number, result: StepResult.create({ failure: { kind: 'permission_denied', message } }) } };
}
