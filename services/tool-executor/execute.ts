import type { Job } from '#libs/bus/worker';
import type { Config } from '#libs/config/config';
import { present, StepError } from '#libs/errors';
import { rootOf } from '#libs/sandbox/sandbox';
import { cutMiddle, ellipsis } from '#libs/text';
import type { Workbench } from '#libs/workbench';
import type { ExecuteRequest } from '#proto/executor';
import { type StepRecord, StepResult } from '#proto/plan';
import { awaitedApproval } from './approval.ts';
import { argumentsFor } from './arguments.ts';
import { commit } from './commit.ts';
import { Draft } from './draft.ts';
import type { Output, Tool, ToolContext } from './tool.ts';

/** Of a longer output, the model sees both ends. */
const DIGEST_CHARACTERS = 6000;
/** The same, where the step says `keep_raw`. */
const KEPT_CHARACTERS = 200_000;
/** A sandbox stops a command on time and keeps its output. This is how much later the executor stops any tool. */
const GRACE_MS = 2000;

export interface Executor {
  tools: Tool[];
  config: Config;
  workbench: Workbench;
  stepsOf(task: string, attempt: number): Promise<StepRecord[]>;
}

/** Runs one step: validation, the time limit, the commit and the digest are done here, once for all tools. */
export async function execute(
  { tools, config, workbench, stepsOf }: Executor,
  request: ExecuteRequest,
  job: Job,
): Promise<StepResult> {
  const startedAtMs = Date.now();
  const spec = present(request.spec, 'the spec');
  const before = await workbench.snapshots.load(request.snapshot);
  const files = new Draft(before, workbench.blobs, rootOf(spec.host));
  const result = StepResult.create();
  try {
    const tool = tools.find(({ name }) => name === request.step?.tool);
    if (!tool) throw new StepError('tool_failed', `This executor has no tool named ${request.step?.tool}.`);
    const args = await argumentsFor(tool, request, workbench.blobs);
    const timeoutMs = (tool.seconds?.(config) ?? present(spec.limits, 'the limits').stepSeconds) * 1000;
    const context = {
      files,
      spec,
      config,
      workbench,
      timeoutMs,
      signal: job.signal,
      steps: () => stepsOf(job.task, request.attempt),
    };
    const preview = tool.effect === 'external' && (await awaitedApproval(tool, args, context, { ...request, ...job }));
    if (preview) return { ...result, preview };
    // This worker may have yet to run the task's setup, and that time is not the step's.
    if (tool.effect === 'workspace') await workbench.sandboxFor(spec, job.signal);
    const output = await runInTime(tool, args, context);
    Object.assign(result, await digest(output, request, workbench));
    if (tool.effect === 'workspace') Object.assign(result, await commit(before, files, spec));
  } catch (error) {
    if (!(error instanceof StepError)) throw error;
    // A file as it would have been is not how it is.
    if (result.shows) Object.assign(result, { text: '', whole: '', note: '', shows: '' });
    result.failure = { ...error.failure, message: ellipsis(error.message, 3000) };
  }
  return { ...result, durationMs: Date.now() - startedAtMs };
}

async function runInTime(tool: Tool, args: unknown, context: ToolContext): Promise<Output> {
  const late = new AbortController();
  const { promise: tooLate, reject } = Promise.withResolvers<never>();
  using _timer = setTimeout(() => {
    reject(new StepError('timeout', `${tool.name} did not finish within ${context.timeoutMs / 1000} s.`));
    late.abort();
  }, context.timeoutMs + GRACE_MS);
  const output = await Promise.race([
    tool.run(args, { ...context, signal: AbortSignal.any([context.signal, late.signal]) }),
    tooLate,
  ]);
  return typeof output === 'string' ? { text: output } : output;
}

async function digest(
  { text, excerpt, note = '', ...rest }: Output,
  { number, step }: ExecuteRequest,
  { blobs }: Workbench,
): Promise<Partial<StepResult>> {
  const shown =
    step?.keepRaw && text.length <= KEPT_CHARACTERS ? text : (excerpt ?? cutMiddle(text, DIGEST_CHARACTERS));
  if (shown.length === text.length) return { ...rest, text, note: excerpt && excerpt.length < text.length ? '' : note };
  const hint = excerpt === undefined ? `Cut short. read_result {"step": ${number}} has all of it.` : '';
  return { ...rest, text: shown, whole: await blobs.put(text), note: `${note} ${hint}`.trim() };
}
