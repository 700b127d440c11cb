import { ellipsis, firstLine } from '#libs/text';
import type { FailureKind } from '#proto/failure';
import type { Verdict } from '#proto/verdict';
import { type Fact, type TaskState, turnsOfRun } from './state.ts';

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

const problemsOf = ({ checks }: Verdict) => checks.reduce((sum, { outcome, problems }) => sum + (outcome === 'passed' ? 0 : Math.max(problems, 1)), 0);

/** The latest of the run's verdicts with the fewest problems. Its snapshot is what a failed task hands over. */
export function bestVerdict(state: TaskState): Verdict | undefined {
  const verdicts = turnsOfRun(state).flatMap(({ verdict }) => (verdict?.outcome === 'failed' ? verdict : []));
  return verdicts.reverse().sort((a, b) => problemsOf(a) - problemsOf(b))[0];
}

/** Ends a task that has reached a limit, and says what was left to do. */
export function ranOut(state: TaskState, kind: FailureKind, reason: string): Fact {
  const verdict = bestVerdict(state);
  return failed(kind, verdict ? `${reason} Still failing: ${shortfall(verdict)}` : reason);
}
