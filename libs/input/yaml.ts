import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { codeOf, messageOf, UserError } from '../errors.ts';

/** Reads a YAML or JSON file that a person wrote. A key left without a value counts as absent. */
export function readYaml(path: string): unknown {
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (error instanceof TypeError) throw new UserError(`${path} is not UTF-8 text. Save it as UTF-8.`);
    throw new UserError(
      `Cannot read ${path}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`,
    );
  }
  try {
    const document = parse(text, { merge: true, logLevel: 'error' }) ?? {};
    if (typeof document !== 'object' || Array.isArray(document)) return document;
    return Object.fromEntries(Object.entries(document).filter(([, value]) => value !== null));
  } catch (error) {
    throw new UserError(`${path} is not valid YAML: ${messageOf(error).trimEnd()}`);
  }
}
