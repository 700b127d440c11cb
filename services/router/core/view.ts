import { ellipsis, firstLine } from '#libs/text';
import { traceIdOf } from '#libs/tracing';
import type { Report, Task } from '#proto/task';
import type { Verdict } from '#proto/verdict';
import type { TaskState } from './state.ts';

const problemsOf = ({ checks }: Verdict) =>
  checks.reduce((sum, { outcome, problems }) => sum + (outcome === 'passed' ? 0 : Math.max(problems, 1)), 0);

/** Of the snapshots that were verified, the latest with the fewest problems. */
function bestSnapshot({ turns, snapshot }: TaskState): string {
  const verdicts = turns.flatMap(({ verdict }) => (verdict?.outcome === 'failed' ? verdict : []));
  const [best] = verdicts.reverse().sort((a, b) => problemsOf(a) - problemsOf(b));
  return best?.snapshot ?? snapshot;
}

export function taskOf(state: TaskState): Task {
  const { ended, spec } = state;
  return {
    id: state.id,
    state: ended?.state ?? 'running',
    verified: ended?.state === 'succeeded' && spec.accept.length > 0,
    reply: state.turns.findLast(({ reply, rejected }) => reply && !rejected)?.reply ?? '',
    traceId: traceIdOf(state.traceparent),
    usage: state.usage,
    failure: ended?.failure,
    title: ellipsis(firstLine(spec.goal), 100),
    rounds: state.rounds,
    steps: state.steps,
    base: spec.base,
    snapshot: ended?.state === 'failed' ? bestSnapshot(state) : state.snapshot,
    createdAt: new Date(state.createdAtMs).toISOString(),
    endedAt: ended && new Date(ended.atMs).toISOString(),
    seq: state.seq,
  };
}

export function reportOf(state: TaskState): Report {
  return {
    task: taskOf(state),
    spec: { ...state.spec, host: undefined },
    baseline: state.baseline,
    turns: state.turns,
  };
}
