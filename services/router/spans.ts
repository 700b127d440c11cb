import { hashOf } from '#libs/hash';
import { type Tracing, under } from '#libs/tracing';
import type { Event } from '#proto/events';
import type { Failure } from '#proto/failure';
import type { TaskState } from './core/state.ts';
import type { Append } from './tasks.ts';

// A task and its rounds outlive any one router. Their span ids follow from the log, so every replica names them alike,
// and whichever commits their end writes them.
const spanId = (state: TaskState, name: string, seq: number) => hashOf(`${state.id} ${name} ${seq}`).slice(0, 16);
const runSpanId = (state: TaskState) => spanId(state, 'run', state.run.seq);
const roundSpanId = (state: TaskState) => spanId(state, 'round', state.roundBegan.seq);

const isBaseline = (state: TaskState) => state.open.some((open) => open.kind === 'verify' && open.baseline);

/** The parent of the spans that workers write for the task's present commands. */
export const traceparentOf = (state: TaskState): string => under(state.traceparent, roundSpanId(state));

function recordRound(tracing: Tracing, state: TaskState, end: Event, failure: Failure | undefined): void {
  tracing.record(isBaseline(state) ? 'baseline' : `round ${state.rounds + 1}`, {
    id: roundSpanId(state),
    parent: under(state.traceparent, runSpanId(state)),
    startMs: state.roundBegan.atMs,
    endMs: end.atMs,
    failure,
  });
}

export function recordSpans(tracing: Tracing, before: TaskState | undefined, { events, state }: Append): void {
  const roundEnd = events.find(({ fact }) => fact?.$case === 'verified' || fact?.$case === 'ended');
  if (before && !before.ended && roundEnd) {
    const fails =
      roundEnd.fact?.$case === 'verified' && roundEnd.fact.value.outcome !== 'passed' && !isBaseline(before);
    recordRound(tracing, before, roundEnd, fails ? { kind: 'verification_failed', message: '' } : state.ended?.failure);
  }
  if (!state.ended) return;
  tracing.record('invoke_agent chela', {
    id: runSpanId(state),
    parent: state.traceparent,
    startMs: state.run.atMs,
    endMs: state.ended.atMs,
    failure: state.ended.failure,
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'chela',
      'gen_ai.conversation.id': state.id,
      'gen_ai.usage.input_tokens': state.usage.inputTokens - state.run.usage.inputTokens,
      'gen_ai.usage.output_tokens': state.usage.outputTokens - state.run.usage.outputTokens,
      'chela.task.state': state.ended.state,
    },
  });
}
