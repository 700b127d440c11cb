import { createContext, runInContext } from 'node:vm';
import { codeOf, StepError } from '#libs/errors';
import { globMatcher } from '#libs/glob';
import type { Entry } from '#proto/workspace';
import type { Draft } from './draft.ts';

const MATCH_MS = 1000;
const stoppable = createContext();

/** A glob becomes a regular expression, and a model's may backtrack for ever on the thread that all tasks share. */
function inTime<T>(work: () => T): T {
  try {
    stoppable.work = work;
    return runInContext('work()', stoppable, { timeout: MATCH_MS });
  } catch (error) {
    const cause =
      codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
        ? 'takes too long to match. Use fewer wildcards'
        : 'is not valid';
    throw new StepError('invalid_arguments', `The glob ${cause}.`);
  }
}

/** The files below `path` that match `glob`. A glob without a slash matches names at any depth, as in .gitignore. */
export async function selectFiles(
  files: Draft,
  { path = '', glob }: { path?: string; glob?: string },
): Promise<Entry[]> {
  const folder = await files.resolve(path);
  const entries = files.under(folder);
  if (!glob) return entries;
  return inTime(() => {
    const matches = globMatcher(glob, { anyDepth: true });
    return entries.filter(
      (entry) => matches(entry.path) || (folder !== '' && matches(entry.path.slice(folder.length + 1))),
    );
  });
}
