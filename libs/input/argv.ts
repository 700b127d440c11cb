import { parse } from 'shell-quote';
import { z } from 'zod';

/** Splits a command line as a shell would. Anything that needs a real shell is refused. */
function split(line: string, context: z.RefinementCtx): string[] {
  return parse(line, (name) => `$${name}`).map((entry) => {
    if (typeof entry === 'string') return entry;
    if ('op' in entry && entry.op === 'glob') return entry.pattern;
    context.addIssue(
      `"${'op' in entry ? entry.op : '#'}" needs a shell. Give each command as a check of its own, or write: sh -c '...'`,
    );
    return '';
  });
}

/** A list of arguments as a person writes it: a list, or one line. */
export const words = z.union([z.array(z.string()), z.string().transform(split)], {
  error: 'expected a list of words, or one line',
});

export const commandLine = words.refine((argv) => Boolean(argv[0]), 'name a program to run');
