import { posix } from 'node:path';
import { isTestPath } from '#libs/checks/protected';
import type { Coverage, TestCase } from '#libs/checks/report';
import { runTests, type TestRun } from '#libs/checks/run-tests';
import { runnerOf } from '#libs/checks/runners/index';
import type { Snapshot } from '#libs/workspace/snapshot';
import type { TestsCheck } from '#proto/checks';
import type { Context } from '../context.ts';

/** What a tests check learned from the untouched workspace. It is stored as JSON. */
export interface Baseline {
  tests: Pick<TestCase, 'id' | 'file' | 'group' | 'status'>[];
  /** The files that held tests or failed to load, and those of them that failed to load. */
  files: string[];
  broken: string[];
  /** Files whose canary is not reported even when nobody cheats, as under a custom test environment. */
  deaf: string[];
  /** Test files that the tests themselves write to. */
  written: string[];
  /** For each source file, the lines that ran and those that did not. */
  coverage?: Record<string, { covered: number[]; missed: number[] }> | undefined;
}

export const NO_BASELINE: Baseline = { tests: [], files: [], broken: [], deaf: [], written: [] };

export const wasFailing = ({ broken, tests }: Baseline): boolean =>
  broken.length > 0 || tests.some(({ status }) => status === 'failed');

/** The existing tests, which nothing may rewrite while they run. */
export const watchedFiles = (snapshot: Snapshot): string[] =>
  snapshot
    .entries()
    .map(({ path }) => path)
    .filter((path) => (isTestPath(path) || path.endsWith('conftest.py')) && snapshot.original(path));

/** The planted files with tests that ran and no canary that failed. */
export function silentFiles({ planted, canaries, report }: TestRun): string[] {
  const failing = new Set(canaries.filter(({ finding }) => finding).flatMap(({ file }) => [file, '']));
  const active = new Set(report?.cases.flatMap(({ file }) => [file, '']));
  const broken = new Set(report?.breakages.flatMap(({ files }) => files));
  return planted.filter((file) => active.has(file) && !failing.has(file) && !broken.has(file));
}

export function baselineOf(run: TestRun, coverage: Coverage | undefined): Baseline {
  const tests = (run.report?.cases ?? []).map(({ id, file, group, status }) => ({ id, file, group, status }));
  const broken = [...new Set(run.report?.breakages.flatMap(({ files }) => files))];
  // A run that ends early says nothing about whether a canary can be heard.
  const endedEarly = ({ finding }: TestCase) => /^panic: |The run ended /m.test(finding?.message ?? '');
  const cutShort = new Set(run.report?.cases.filter(endedEarly).flatMap(({ file }) => [posix.dirname(file), '']));
  const summaries = coverage?.entries().map(([file, lines]) => {
    const { covered = [], missed = [] } = Object.groupBy(lines.keys(), (line) =>
      lines.get(line) ? 'covered' : 'missed',
    );
    return [file, { covered, missed }];
  });
  return {
    tests,
    files: [...new Set([...tests.map(({ file }) => file), ...broken])].filter(Boolean),
    broken,
    deaf: silentFiles(run).filter((file) => !cutShort.has(file && posix.dirname(file))),
    written: run.written,
    coverage: summaries && Object.fromEntries(summaries),
  };
}

/**
 * The baseline gave canaries only to files that are tests by their name. When another file's canary is silent, this
 * finds out whether it is silent in the untouched workspace too.
 */
export async function calibrated(
  baseline: Baseline,
  run: TestRun,
  check: TestsCheck,
  context: Context,
): Promise<Baseline> {
  const isUntried = (file: string) => baseline.files.includes(file) && !runnerOf(check).testFile.test(file);
  if (!silentFiles(run).some(isUntried)) return baseline;
  const base = await context.workbench.snapshots.load(context.snapshot.baseId);
  const control = await runTests(check, base, context, { timeoutMs: context.remainingMs(), canaryIn: baseline.files });
  return { ...baseline, deaf: baselineOf(control, undefined).deaf };
}
