import type { Ended, Event, Previewed } from '#proto/events';
import type { StepRecord } from '#proto/plan';
import type { CallFailure } from '#proto/planner';
import type { Limits, TaskSpec } from '#proto/spec';
import type { Task_State, Turn, Usage } from '#proto/task';
import type { ToolSet } from '#proto/tools';
import type { Verdict } from '#proto/verdict';

export type Fact = NonNullable<Event['fact']>;

/** A place in the log. */
export interface Moment {
  seq: number;
  atMs: number;
}

/** Work that was asked for by the event at `seq`, and has no result yet. */
export type Open = { seq: number } & (
  | { kind: 'plan'; reserved: Usage }
  | { kind: 'step'; number: number; approved: string }
  | { kind: 'verify'; baseline: boolean }
);

/** A task's limits count from its submission, and afresh from each resumption. */
export interface Run extends Moment {
  /** What earlier runs had used. */
  usage: Usage;
  rounds: number;
  turns: number;
  /** Time spent waiting for a person, which does not count. */
  waitedMs: number;
}

/** Everything that is known about a task. It follows from the log alone. */
export interface TaskState {
  id: string;
  seq: number;
  spec: TaskSpec;
  limits: Limits;
  toolSets: ToolSet[];
  traceparent: string;
  createdAtMs: number;
  run: Run;
  roundBegan: Moment;
  snapshot: string;
  baseline: Verdict | undefined;
  turns: Turn[];
  /** What people have said that the model has yet to see. */
  unheard: string[];
  open: Open[];
  waiting: (Previewed & { sinceMs: number }) | undefined;
  usage: Usage;
  rounds: number;
  steps: number;
  /** The latest of `count` model calls in a row that brought no answer. */
  setback: (CallFailure & { count: number; atMs: number }) | undefined;
  /** The model's reason, if it has just given up. */
  givenUp: string;
  ended: (Ended & { atMs: number }) | undefined;
}

/** The turns of the current run. */
export const turnsOfRun = (state: TaskState): Turn[] => state.turns.slice(state.run.turns);

export const currentTurn = (state: TaskState): Turn | undefined =>
  state.turns.length > state.run.turns ? state.turns.at(-1) : undefined;

export const allSteps = (state: TaskState): StepRecord[] => state.turns.flatMap((turn) => turn.steps);

export const isSettled = ({ status }: StepRecord): boolean => ['succeeded', 'failed', 'skipped'].includes(status);

export const failedStep = (turn: Turn): StepRecord | undefined => turn.steps.find(({ status }) => status === 'failed');

export const needsVerifier = ({ spec }: TaskState): boolean => spec.accept.length > 0 || spec.deliverables.length > 0;

export const statusOf = ({ ended, waiting }: TaskState): Task_State => ended?.state ?? (waiting ? 'waiting' : 'running');

export const deadlineOf = (state: TaskState): number => state.run.atMs + state.run.waitedMs + Math.ceil(state.limits.minutes * 60_000);

export const toolSetOf = (state: Pick<TaskState, 'toolSets'>, tool: string): ToolSet | undefined =>
  state.toolSets.find(({ effects }) => Object.hasOwn(effects, tool));

/** A saved plan stays in charge unless the task allows the model in, or a person has asked it for something. */
export const followsSavedPlan = ({ spec, turns, unheard }: TaskState): boolean =>
  Boolean(spec.plan) && !spec.replan && unheard.length === 0 && !turns.some(({ told }) => told);
