import type { z } from 'zod';
import type { Config } from '#libs/config/config';
import type { Workbench } from '#libs/workbench';
import type { Failure } from '#proto/failure';
import type { SetupCommand, StepRecord } from '#proto/plan';
import type { TaskSpec } from '#proto/spec';
import type { Draft } from './draft.ts';

export interface ToolContext {
  /** The task's files. The executor commits a `workspace` tool's changes, if the task allows them. */
  files: Draft;
  spec: TaskSpec;
  config: Config;
  workbench: Workbench;
  /** The task's steps so far. */
  steps(): Promise<StepRecord[]>;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Output {
  /** All of it: the executor cuts what is too long for a prompt, and keeps the rest for `read_result`. */
  text: string;
  /** The start of `text`, where the tool knows a better place to cut. */
  excerpt?: string;
  /** A remark for the model that is no part of the result. */
  note?: string;
  /** The file whose content `text` shows. Once that file changes, the text leaves the prompt. */
  shows?: string;
  /** `text` differs from its source, so no reference may pass it on. */
  lossy?: boolean;
  /** What references to this step receive in place of `text`. */
  data?: Record<string, unknown>;
  /** A command that joins the task's `setup` from now on. */
  installed?: SetupCommand;
  /** A failure that still has output and changes to show. For any other, throw a `StepError`. */
  failure?: Failure | undefined;
}

interface Described<Schema extends z.ZodType> {
  name: string;
  /** For the model. It is part of every prompt, so every word counts. */
  description: string | ((config: Config) => string);
  schema: Schema;
  /** A time limit of its own, in place of the task's limit for a step. */
  seconds?(config: Config): number;
  run(args: z.output<Schema>, context: ToolContext): Promise<string | Output>;
}

export interface ExternalTool<Schema extends z.ZodType = z.ZodType> extends Described<Schema> {
  effect: 'external';
  /** Says exactly what `run` would do, and does none of it. */
  preview(args: z.output<Schema>, context: ToolContext): Promise<string>;
}

export type Tool<Schema extends z.ZodType = z.ZodType> =
  (Described<Schema> & { effect: 'read' | 'workspace' }) | ExternalTool<Schema>;

/** Infers a tool's argument type from its schema. */
export const defineTool = <Schema extends z.ZodType>(tool: Tool<Schema>): Tool<Schema> => tool;
