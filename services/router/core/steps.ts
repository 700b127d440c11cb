import { findStep, referencesIn } from '#libs/references';
import type { StepRecord } from '#proto/plan';
import type { Turn } from '#proto/task';
import { type Attempt, allSteps, type Fact, isSettled, type TaskState, toolSetOf } from './state.ts';

const isRead = (state: TaskState, { step }: StepRecord) =>
  step && toolSetOf(state.toolSets, step.tool)?.effects[step.tool] === 'read';

/** The steps whose results `record` takes by reference, by the name that it uses. */
export function sourcesOf(attempt: Attempt, record: StepRecord): [string, StepRecord | undefined][] {
  return referencesIn(record.step?.arguments).map((name) => [
    name,
    findStep(allSteps(attempt).slice(0, record.number - 1), name),
  ]);
}

/**
 * Starts or skips every step that need wait no longer. Reads between two writers run together on one snapshot;
 * a writer runs alone. After a failure no writer runs, nor any step that needs the missing result.
 */
export function advanceSteps(state: TaskState, attempt: Attempt, { steps }: Turn): Fact[] {
  return steps.flatMap((record, index): Fact[] => {
    if (record.status !== 'queued') return [];
    const earlier = steps.slice(0, index);
    const sources = sourcesOf(attempt, record).flatMap(([, source]) => source ?? []);
    const reads = isRead(state, record);
    const awaited = reads ? [...sources, ...earlier.filter((other) => !isRead(state, other))] : earlier;
    if (!awaited.every(isSettled)) return [];
    const canRun = (reads ? sources : [...sources, ...earlier]).every(({ status }) => status === 'succeeded');
    return [{ $case: canRun ? 'stepStarted' : 'stepSkipped', value: { number: record.number } }];
  });
}
