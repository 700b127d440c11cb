import type { BlobStore } from '#libs/blobs';
import { present, StepError } from '#libs/errors';
import { check } from '#libs/input/parse';
import { type Reference, referencesIn, replaceReferences } from '#libs/references';
import { someOf } from '#libs/text';
import type { ExecuteRequest } from '#proto/executor';
import type { StepResult } from '#proto/plan';
import { signatureOf } from './signature.ts';
import type { Tool } from './tool.ts';

export const wholeText = async (result: StepResult, blobs: BlobStore): Promise<string> =>
  result.whole ? (await blobs.get(result.whole)).toString() : result.text;

/** Follows a JSON Pointer. */
function pick(root: unknown, { $from, path }: Reference): unknown {
  const refuse = (why: string) =>
    new StepError('invalid_arguments', `The reference to "${$from}" has the path ${JSON.stringify(path)}, ${why}.`);
  if (typeof path !== 'string' || !path.startsWith('/')) throw refuse('which is no JSON Pointer such as "/text"');
  return path
    .split('/')
    .slice(1)
    .map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce((value, key) => {
      const fields = typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
      if (!Object.hasOwn(fields, key))
        throw refuse(`but there is no "${key}". There is: ${someOf(Object.keys(fields), 10) || 'nothing'}`);
      return fields[key];
    }, root);
}

/** The step's arguments with references replaced by whole results, as the tool's schema reads them. */
export async function argumentsFor(tool: Tool, { step, inputs }: ExecuteRequest, blobs: BlobStore): Promise<unknown> {
  const texts = new Map<string, string>();
  for (const name of referencesIn(step?.arguments))
    texts.set(name, await wholeText(present(inputs[name], `the input ${name}`), blobs));

  const resolved = replaceReferences(step?.arguments ?? {}, (reference) => {
    if (inputs[reference.$from]?.lossy) {
      throw new StepError(
        'invalid_arguments',
        `The output of "${reference.$from}" is too long or not UTF-8, so it cannot be passed on unchanged. Have a command write the file.`,
      );
    }
    const [text, data] = [texts.get(String(reference.$from)), inputs[reference.$from]?.data];
    return reference.path ? pick({ text, ...data }, reference) : (data ?? text);
  });
  // Models write null for an argument that they mean to leave out.
  const given = Object.entries(resolved ?? {}).filter(([, value]) => value !== null);
  const checked = check(tool.schema, Object.fromEntries(given));
  if ('problems' in checked)
    throw new StepError('invalid_arguments', `Bad arguments for ${signatureOf(tool)}. ${checked.problems.join(' ')}`);
  return checked.value;
}
