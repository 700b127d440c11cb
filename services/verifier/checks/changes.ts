import { plural } from '#libs/text';
import { changePolicy } from '#libs/workspace/policy';
import type { CheckResult, Finding } from '#proto/verdict';
import type { Context } from '../context.ts';
import { finding, resultOf } from '../result.ts';

/** A failed result if the snapshot holds a change that the task forbids. The executor's word is not taken for it. */
export async function checkChanges({ spec, snapshot, workbench }: Context): Promise<CheckResult | undefined> {
  const objectionTo = changePolicy(spec, ({ hash }) => workbench.blobs.get(hash));
  const findings: Finding[] = [];
  for (const difference of snapshot.differences()) {
    const objection = await objectionTo(difference);
    if (objection) findings.push(finding('ForbiddenChange', objection, { file: difference.path }));
  }
  if (findings.length === 0) return undefined;
  return resultOf({ name: 'changes', summary: plural(findings.length, 'forbidden change'), findings });
}
