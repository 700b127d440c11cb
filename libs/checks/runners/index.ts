import type { TestsCheck } from '#proto/checks';
import { custom } from './custom.ts';
import { go } from './go.ts';
import { jest, node, vitest } from './javascript.ts';
import { pytest } from './pytest.ts';
import type { Runner } from './runner.ts';
import { unittest } from './unittest.ts';

const RUNNERS: Record<string, Runner> = { pytest, unittest, node, vitest, jest, go };

export const runnerOf = ({ runner }: Pick<TestsCheck, 'runner'>): Runner => RUNNERS[runner] ?? custom;
