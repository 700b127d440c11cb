import { ellipsis, firstLine } from '#libs/text';
import type { FailureKind } from '#proto/failure';
import type { Verdict } from '#proto/verdict';
import type { Fact, TaskState } from './state.ts';

export const succeeded: Fact = { $case: 'ended', value: { state: 'succeeded', failure: undefined } };
export const cancelled: Fact = { $case: 'ended', value: { state: 'cancelled', failure: undefined } };

export const failed = (kind: FailureKind, message: string): Fact => ({
  $case: 'ended',
  value: { state: 'failed', failure: { kind, message } },
});

/** The checks that did not pass, in one line. */
export function shortfall({ checks }: Verdict): string {
  return checks
    .filter(({ outcome }) => outcome !== 'passed')
    .map(({ name, summary }) => `${name}: ${ellipsis(firstLine(summary), 400)}`)
    .join('; ');
}

/** Ends a task that has reached a limit, and says what was left to do. */
export function ranOut(state: TaskState, kind: FailureKind, reason: string): Fact {
  const verdict = state.turns.findLast((turn) => turn.verdict)?.verdict;
  return failed(kind, verdict?.outcome === 'failed' ? `${reason} Still failing: ${shortfall(verdict)}` : reason);
}
