import type { Finding } from '#proto/verdict';

/** A finding as a few lines: where, what, the two values, and the way there. */
export function formatFinding({ test, file, line, errorType, message, expected, actual, stack }: Finding): string {
  const place = file && (line > 0 ? `${file}:${line}` : file);
  const heading = test && place ? `${test} (${place})` : test || place;
  const [first, ...rest] = message.split('\n');
  const details = [
    ...rest,
    expected && `expected: ${expected}`,
    actual && `actual: ${actual}`,
    ...stack.map((frame) => `at ${frame}`),
  ];
  return [[heading, errorType, first].filter(Boolean).join(': '), ...details.filter(Boolean)].join('\n  ');
}
