import { Finding } from '#proto/verdict';
import { describeLimit } from '../sandbox/sandbox.ts';
import { plural, tail } from '../text.ts';
import { messagesIn, printable } from './findings.ts';
import type { TestRun } from './run-tests.ts';

const OUTPUT_CHARACTERS = 2000;

export const outputTail = (output: string): string => tail(printable(output).trim(), OUTPUT_CHARACTERS);

/** "2 failed, 5 passed" */
export function summaryOf({ report, exit, badReport }: TestRun, timeoutMs: number): string {
  if (exit.exceeded) return describeLimit(exit.exceeded, Math.round(timeoutMs / 1000) * 1000);
  if (!report) return `The run ended with code ${exit.code} and no usable report: ${badReport}`;
  const counts = (['failed', 'passed', 'skipped'] as const).flatMap((status) => {
    const count = report.cases.filter((test) => test.status === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  const errors = report.breakages.length > 0 ? [`${plural(report.breakages.length, 'error')} outside the tests`] : [];
  return [...errors, ...counts].join(', ') || 'No tests ran';
}

/** What the runner itself reports as wrong. */
export function failuresOf({ report, exit, locate }: TestRun): Finding[] {
  if (!report) return messagesIn(exit.output, locate);
  const failed = report.cases.filter(({ status }) => status === 'failed');
  // A fault that fails a hundred cases of one test must not crowd out the others.
  const groups = [...Map.groupBy(failed, ({ group }) => group).values()];
  const ranked = groups.flatMap((tests) => tests.map((test, rank) => ({ test, rank }))).sort((a, b) => a.rank - b.rank);
  return [
    ...report.breakages.map(({ finding }) => finding),
    ...ranked.map(({ test }) => test.finding ?? Finding.create({ test: test.id, file: test.file })),
  ];
}
