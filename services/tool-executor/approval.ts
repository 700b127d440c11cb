import { hashOf } from '#libs/hash';
import type { Preview } from '#proto/plan';
import type { ExternalTool, ToolContext } from './tool.ts';

interface Claim {
  task: string;
  attempt: number;
  number: number;
  /** The digest that a person approved for this attempt. */
  approved: string;
  repeated: boolean;
}

const UNKNOWN = 'outcome_unknown: an attempt was interrupted and may have taken effect. Approve only to do it again.';

/**
 * What a person must see before an external step may run, or nothing if it may run now. The action is resolved afresh
 * each time, so one that has changed since its approval no longer matches, and one approval buys one attempt.
 */
export async function awaitedApproval(
  tool: ExternalTool,
  args: unknown,
  context: ToolContext,
  claim: Claim,
): Promise<Preview | undefined> {
  const text = await tool.preview(args, context);
  const action = [claim.task, claim.attempt, claim.number, tool.name, args, text];
  // An approval that is sent twice must not pass for the answer to this new question.
  const digest = (interruptions: number) =>
    `${hashOf(JSON.stringify(action)).slice(0, 32)}${interruptions > 0 ? `-${interruptions}` : ''}`;
  const interruptions = Number(claim.approved.split('-')[1] ?? 0);
  if (claim.approved && claim.repeated) return { text: `${UNKNOWN}\n${text}`, digest: digest(interruptions + 1) };
  return claim.approved === digest(interruptions) ? undefined : { text, digest: digest(interruptions) };
}
