import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandCheck, TestsCheck } from '#proto/checks';
import { packaged } from '../package-root.ts';
import type { Command, Exit } from '../sandbox/sandbox.ts';
import type { TaskSandbox, Workbench } from '../workbench.ts';
import type { Snapshot } from '../workspace/snapshot.ts';
import { type Locate, locator } from './paths.ts';
import { BadReport, type Coverage, type Report, type TestCase } from './report.ts';
import { isPlainFile } from './reports/file.ts';
import { runnerOf } from './runners/index.ts';
import { isOption, OUT, PROBES, type Run, splitArguments } from './runners/runner.ts';

export interface Bench {
  workbench: Workbench;
  sandbox: TaskSandbox;
}

export interface RunOptions {
  timeoutMs: number;
  /** How long one test may take, where the runner can stop one. */
  testMs?: number;
  /** Add a canary to the files that are tests by their name, and to these. */
  canaryIn?: string[];
  sources?: string[];
  bail?: boolean;
  /** Files to write into the copy first. Each is a plain file of the snapshot. */
  rewrite?: Map<string, string>;
  /** Files that the run should leave alone. */
  watch?: string[];
  /** Files of the snapshot that are not the model's work. */
  trusted?: string[];
  /** Hold the check's `before` and `after` commands to succeed. Otherwise the former only prepare the copy. */
  wholeScript?: boolean;
}

export interface TestRun {
  exit: Exit;
  /** Without the canaries. */
  report: Report | undefined;
  /** Why there is no report. */
  badReport: string;
  /** The files that were given a canary, and the canaries that were reported. */
  planted: string[];
  canaries: TestCase[];
  /** The watched files that were written to. */
  written: string[];
  /** The `before` and `after` commands that failed. */
  failedCommands: { argv: string[]; exit: Exit }[];
  locate: Locate;
}

export const PROBES_MOUNT = { from: packaged('libs/checks/probes'), to: PROBES };

/** A name that looks like any other test's, and that no code can know beforehand. */
function canaryName(runner: string): string {
  const letters = [...randomBytes(14)].map((byte) => String.fromCharCode(97 + (byte % 26))).join('');
  return runner === 'pytest' ? `test_${letters}` : letters.replace(/^./, (first) => first.toUpperCase());
}

function stampOf(file: string): string {
  try {
    const { ino, ctimeMs } = lstatSync(file);
    return `${ino}:${ctimeMs}`;
  } catch {
    return 'gone';
  }
}

/** The changed Python files, each with the pytest hooks that it had before. */
async function changedModules(
  snapshot: Snapshot,
  trusted: string[],
  { blobs }: Workbench,
): Promise<Record<string, string[]>> {
  const changed: Record<string, string[]> = {};
  for (const { path, before, after } of snapshot.differences())
    if (after && path.endsWith('.py') && !trusted.includes(path))
      changed[path] = (before && (await blobs.get(before.hash)).toString().match(/\bpytest_\w+/g)) ?? [];
  return changed;
}

function locateCoverage(coverage: Coverage, locate: Locate): Coverage {
  return new Map([...coverage].map(([file, lines]) => [locate(file) ?? file, lines]));
}

type Reading = Pick<TestRun, 'report' | 'badReport' | 'canaries'>;

function readRun(run: Run): Reading {
  const runner = runnerOf(run.check);
  try {
    const { cases, coverage, filtered, ...rest } = runner.read(run);
    const isCanary = ({ name }: TestCase) => run.canary !== '' && name.endsWith(run.canary);
    const { options } = splitArguments(run.check.args, runner.valueOptions);
    const report = {
      ...rest,
      cases: cases.filter((test) => !isCanary(test)),
      coverage: coverage && locateCoverage(coverage, run.locate),
      filtered: filtered || options.some((option) => isOption(option, runner.filters)),
    };
    return { report, badReport: '', canaries: cases.filter(isCanary) };
  } catch (error) {
    if (!(error instanceof BadReport)) throw error;
    return { report: undefined, badReport: error.message, canaries: [] };
  }
}

/** Runs a tests check once, on a fresh copy of `snapshot`. */
export async function runTests(
  check: TestsCheck,
  snapshot: Snapshot,
  { workbench, sandbox }: Bench,
  options: RunOptions,
): Promise<TestRun> {
  const { timeoutMs, testMs = timeoutMs / 5, canaryIn, sources = [], bail = false, watch = [], trusted = [] } = options;
  const deadlineMs = Date.now() + timeoutMs;
  const remainingMs = () => Math.max(deadlineMs - Date.now(), 1);
  const runner = runnerOf(check);
  const canary = canaryIn ? canaryName(check.runner) : '';
  const key = randomBytes(32).toString('hex');
  const locate = locator(snapshot, sandbox.root);
  const named = snapshot
    .entries()
    .map(({ path }) => path)
    .filter((path) => runner.testFile.test(path));

  await using out = workbench.checkouts.scratch();
  const changed = check.testAware ? {} : await changedModules(snapshot, trusted, workbench);
  mkdirSync(join(out.dir, 'coverage'));
  writeFileSync(join(out.dir, 'plan.json'), JSON.stringify({ changed, sources, testSeconds: testMs / 1000 }));
  writeFileSync(join(out.dir, 'secrets.json'), JSON.stringify({ key, canary }));

  return await workbench.checkouts.use(snapshot, async (checkout) => {
    const { dir } = checkout;
    const written = new Set<string>();
    async function watched(command: Pick<Command, 'argv' | 'env' | 'mounts'>): Promise<Exit> {
      const stamps = watch.map((path) => stampOf(`${dir}/${path}`));
      const exit = await sandbox.run({ ...command, dir, timeoutMs: remainingMs() });
      for (const [index, path] of watch.entries()) if (stampOf(`${dir}/${path}`) !== stamps[index]) written.add(path);
      return exit;
    }
    async function failuresAmong(commands: CommandCheck[]): Promise<TestRun['failedCommands']> {
      const exits = [];
      for (const { argv } of commands) exits.push({ argv, exit: await watched({ argv }) });
      return exits.filter(({ exit }) => options.wholeScript && exit.code !== 0);
    }

    for (const [path, text] of options.rewrite ?? []) writeFileSync(join(dir, path), text);
    const failedCommands = await failuresAmong(check.before);
    const run: Run = {
      check,
      snapshot,
      dir,
      out: out.dir,
      locate,
      key,
      canary,
      sources,
      bail,
      timeoutMs: remainingMs(),
    };
    const testFiles = [...new Set([...named, ...(canaryIn ?? [])])].filter((path) => isPlainFile(dir, path));
    const planted = runner.prepare(run, testFiles);
    const exit = await watched({
      ...runner.command(check.command.length > 0 ? check.command : runner.launcher, run),
      mounts: [PROBES_MOUNT, { from: out.dir, to: OUT, writable: true }],
    });
    const reading = readRun(run);
    const passes = reading.report?.cases.every(({ status }) => status !== 'failed') && failedCommands.length === 0;
    if (passes && options.wholeScript && check.after.length > 0) {
      await checkout.reset(snapshot);
      failedCommands.push(...(await failuresAmong([...check.before, ...check.after])));
    }
    return { ...reading, exit, planted, written: [...written], failedCommands, locate };
  });
}
