import { createInterface } from 'node:readline/promises';

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Asks a question whose default is no. Ctrl-C, like the end of input, is no answer at all. */
export async function confirm(question: string): Promise<boolean | undefined> {
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => undefined);
  return answer === undefined ? undefined : /^y(es)?$/i.test(answer.trim());
}
