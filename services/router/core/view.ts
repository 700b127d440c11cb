import { ellipsis, firstLine } from '#libs/text';
import { traceIdOf } from '#libs/tracing';
import type { Event } from '#proto/events';
import type { Report, Task } from '#proto/task';
import { bestVerdict } from './endings.ts';
import { allSteps, type Fact, statusOf, type TaskState } from './state.ts';

export function taskOf(state: TaskState): Task {
  const { ended, spec } = state;
  return {
    id: state.id,
    state: statusOf(state),
    verified: ended?.state === 'succeeded' && spec.accept.length > 0,
    reply: state.turns.findLast(({ reply, rejected }) => reply && !rejected)?.reply ?? '',
    traceId: traceIdOf(state.traceparent),
    usage: state.usage,
    failure: ended?.failure,
    title: ellipsis(firstLine(spec.goal), 100),
    rounds: state.rounds,
    steps: state.steps,
    base: spec.base,
    snapshot: ended?.state === 'failed' ? (bestVerdict(state)?.snapshot ?? state.snapshot) : state.snapshot,
    createdAt: new Date(state.createdAtMs).toISOString(),
    endedAt: ended && new Date(ended.atMs).toISOString(),
    seq: state.seq,
    approval: state.waiting?.preview,
  };
}

/** Events as a watcher gets them: one about a step says which step that is. */
export function explained(events: Event[], state: TaskState): Event[] {
  const steps = allSteps(state);
  return events.map((event) => {
    const { fact } = event;
    if (!fact || !('number' in fact.value)) return event;
    return { ...event, fact: { ...fact, value: { ...fact.value, step: steps[fact.value.number - 1]?.step } } as Fact };
  });
}

export function reportOf(state: TaskState): Report {
  return {
    task: taskOf(state),
    spec: { ...state.spec, host: undefined },
    baseline: state.baseline,
    turns: state.turns,
  };
}
