import { z } from 'zod';
import type { Check } from '#proto/checks';
import { commandLine, words } from './argv.ts';
import { listOf, text, workspacePath } from './fields.ts';

const tests = z.strictObject({ runner: z.enum(['pytest', 'node']), args: words.default([]) });
const file = z.strictObject({ path: workspacePath, contains: listOf(text) });

/** One entry of a task's `accept`. */
export const acceptanceCheck = z
  .strictObject({ tests: tests.optional(), command: commandLine.optional(), file: file.optional() })
  .refine(
    (entry) => Object.keys(entry).length === 1,
    'give exactly one of "tests", "command" and "file". Each check is a list item of its own.',
  )
  .transform((entry): Check => {
    if (entry.tests) return { check: { $case: 'tests', value: entry.tests } };
    if (entry.file) return { check: { $case: 'file', value: entry.file } };
    return { check: { $case: 'command', value: { argv: entry.command ?? [] } } };
  });
