import { messageOf } from '#libs/errors';
import { type Checked, check } from '#libs/input/parse';
import { modelPlan } from '#libs/input/plan-schema';
import type { Plan } from '#proto/plan';

/** Reads the plan in a model's answer. Broken JSON is never repaired: a guess could change a path or a pattern. */
export function readPlan(answer: string): Checked<Plan> {
  const [start, end] = [answer.indexOf('{'), answer.lastIndexOf('}')];
  if (start === -1) return { problems: ['The answer holds no JSON object.'] };
  try {
    return check(modelPlan, JSON.parse(answer.slice(start, end + 1)));
  } catch (error) {
    return { problems: [`The answer is not valid JSON: ${messageOf(error)}`] };
  }
}
