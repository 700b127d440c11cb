import { ellipsis } from '#libs/text';
import { estimateTokens } from '#libs/tokens';
import type { StepRecord } from '#proto/plan';
import type { Turn } from '#proto/task';
import type { Verdict } from '#proto/verdict';
import type { TaskState } from './state.ts';

/** The instructions and the tool list. */
const FIXED_TOKENS = 1500;
/** How much of the earlier turns stays readable. The latest turn always does. */
const RECENT_TOKENS = 12_000;

const weigh = (value: unknown) => estimateTokens(JSON.stringify(value) ?? '');

function maskStep(record: StepRecord): StepRecord {
  const { step, result } = record;
  if (!step || step.keepRaw) return record;
  const brief = Object.entries(step.arguments ?? {}).map(([name, value]) => [
    name,
    typeof value === 'string' ? ellipsis(value, 80) : value,
  ]);
  return {
    ...record,
    masked: true,
    step: { ...step, arguments: Object.fromEntries(brief) },
    result: result && { ...result, text: '', note: '', data: undefined },
  };
}

const summarize = (verdict: Verdict): Verdict => ({
  ...verdict,
  checks: verdict.checks.map((check) => ({ ...check, findings: [], output: '' })),
});

/** What the model gets to see of the past: recent results, older ones masked, and only the latest verdict in full. */
export function historyOf(state: TaskState): { baseline: Verdict | undefined; turns: Turn[] } {
  const latestVerdict = state.turns.findLast(({ verdict }) => verdict)?.verdict;
  let room = RECENT_TOKENS;
  const turns = state.turns.toReversed().map((turn, age) => {
    if (age > 0 && room > 0) room -= weigh(turn.steps);
    return {
      ...turn,
      steps: room > 0 ? turn.steps : turn.steps.map(maskStep),
      verdict: turn.verdict && (turn.verdict === latestVerdict ? turn.verdict : summarize(turn.verdict)),
    };
  });
  return {
    baseline: state.baseline && (latestVerdict ? summarize(state.baseline) : state.baseline),
    turns: turns.reverse(),
  };
}

export function promptTokensOf(state: TaskState): number {
  return (
    FIXED_TOKENS +
    weigh({ ...state.spec, plan: undefined, host: undefined }) +
    weigh(historyOf(state)) +
    weigh(state.unheard)
  );
}
