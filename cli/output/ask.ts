import { createInterface } from 'node:readline/promises';

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Asks a question whose default is no. Without a terminal there is no answer. */
export async function confirm(question: string): Promise<boolean | undefined> {
  if (!canAsk()) return undefined;
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await terminal.question(`${question} [y/N] `).catch(() => '')).trim());
}
