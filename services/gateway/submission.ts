import { hash, randomBytes } from 'node:crypto';
import type { Config } from '#libs/config/config';
import { UserError } from '#libs/errors';
import { DEFAULT_LIMITS } from '#libs/input/limits-schema';
import { parse } from '#libs/input/parse';
import { submittedTask } from '#libs/input/task-schema';
import type { TaskSpec } from '#proto/spec';
import { outlineOf } from './outline.ts';
import type { Uploads } from './uploads.ts';

/** Crockford's base 32, which has no letters that are mistaken for others. */
const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';
const MAX_DEPTH = 24;

/** An idempotency key leads to the same id every time, so the log's own version check makes a repeat harmless. */
export function taskId(idempotencyKey: string): string {
  const bytes = idempotencyKey ? hash('sha256', idempotencyKey, 'buffer') : randomBytes(12);
  return Array.from(bytes.subarray(0, 12), (byte) => ALPHABET[byte % 32]).join('');
}

const isTooDeep = (value: unknown, depth = 0): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth > MAX_DEPTH || Object.values(value).some((item) => isTooDeep(item, depth + 1)));

/** Checks a submitted task, stores its workspace, and freezes both into a spec. */
export async function freeze(submitted: unknown, config: Config, uploads: Uploads): Promise<TaskSpec> {
  if (isTooDeep(submitted)) throw new UserError(`The task is nested more than ${MAX_DEPTH} levels deep.`);
  const { workspace, limits, plan, replan, ...stated } = parse(submittedTask, submitted, 'The task');
  const { id, entries } = await uploads.open(workspace);
  return {
    ...stated,
    limits: { ...DEFAULT_LIMITS, ...config.limits, ...limits },
    plan: plan && { steps: plan.steps, done: true, reply: plan.reply, giveUp: '' },
    replan: replan || Boolean(plan?.replan),
    base: id,
    outline: outlineOf(entries),
    // Workers on other machines have other folders, and a remote caller has no say over them.
    host: config.local ? workspace.host : undefined,
  };
}
