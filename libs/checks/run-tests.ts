import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestsCheck } from '#proto/checks';
import { packaged } from '../package-root.ts';
import { buildCacheOf } from '../sandbox/caches.ts';
import type { Exit } from '../sandbox/sandbox.ts';
import type { TaskSandbox, Workbench } from '../workbench.ts';
import type { Snapshot } from '../workspace/snapshot.ts';
import { type Locate, locator } from './paths.ts';
import { BadReport, type Coverage, type Report, type TestCase } from './report.ts';
import { goBuildFlags } from './runners/go.ts';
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
  locate: Locate;
}

const PROBES_MOUNT = { from: packaged('libs/checks/probes'), to: PROBES };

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

/** Runs a tests check once, on a fresh copy of `snapshot`. */
export async function runTests(
  check: TestsCheck,
  snapshot: Snapshot,
  { workbench, sandbox }: Bench,
  {
    timeoutMs,
    testMs = timeoutMs / 5,
    canaryIn,
    sources = [],
    bail = false,
    rewrite,
    watch = [],
    trusted = [],
  }: RunOptions,
): Promise<TestRun> {
  const runner = runnerOf(check);
  const canary = canaryIn ? canaryName(check.runner) : '';
  const key = randomBytes(32).toString('hex');
  const locate = locator(snapshot, sandbox.root);
  const known = new Set(canaryIn);
  const testFiles = snapshot
    .entries()
    .filter(({ path, kind }) => kind !== 'symlink' && (known.has(path) || runner.testFile.test(path)))
    .map(({ path }) => path);

  await using out = workbench.checkouts.scratch();
  const changed = check.testAware ? {} : await changedModules(snapshot, trusted, workbench);
  const plan = { changed, sources, testSeconds: testMs / 1000 };
  mkdirSync(join(out.dir, 'coverage'));
  writeFileSync(join(out.dir, 'plan.json'), JSON.stringify(plan));
  writeFileSync(join(out.dir, 'secrets.json'), JSON.stringify({ key, canary }));

  return await workbench.checkouts.use(snapshot, async ({ dir }) => {
    const run: Run = { check, snapshot, dir, out: out.dir, locate, key, canary, sources, bail, timeoutMs };
    for (const [path, text] of rewrite ?? []) writeFileSync(join(dir, path), text);
    const planted = runner.prepare(run, testFiles);
    const stamps = watch.map((path) => stampOf(`${dir}/${path}`));
    const exit = await sandbox.run({
      ...runner.command(check.command.length > 0 ? check.command : runner.launcher, run),
      dir,
      timeoutMs,
      mounts: [PROBES_MOUNT, { from: out.dir, to: OUT, writable: true }],
    });
    const written = watch.filter((path, index) => stampOf(`${dir}/${path}`) !== stamps[index]);
    const result = { exit, planted, written, locate };
    try {
      const { cases, coverage, filtered, ...rest } = runner.read(run);
      const isCanary = ({ name }: TestCase) => canary !== '' && name.endsWith(canary);
      const { options } = splitArguments(check.args, runner.valueOptions);
      const report = {
        ...rest,
        cases: cases.filter((test) => !isCanary(test)),
        coverage: coverage && locateCoverage(coverage, locate),
        filtered: filtered || options.some((option) => isOption(option, runner.filters)),
      };
      return { ...result, report, badReport: '', canaries: cases.filter(isCanary) };
    } catch (error) {
      if (!(error instanceof BadReport)) throw error;
      return { ...result, report: undefined, badReport: error.message, canaries: [] };
    }
  });
}

/** Compiles a Go project's dependencies into the cache that all sandboxes read. A failure only makes them slower. */
export async function warmGoCache(
  check: Pick<TestsCheck, 'args' | 'coverage'>,
  snapshot: Snapshot,
  { workbench, sandbox }: Bench,
  { home, timeoutMs }: { home: string; timeoutMs: number },
): Promise<void> {
  const from = buildCacheOf(home);
  mkdirSync(join(from, 'go-build'), { recursive: true });
  await workbench.checkouts.use(snapshot, ({ dir }) =>
    sandbox.run({
      argv: ['sh', `${PROBES}/warm-go-cache.sh`, ...goBuildFlags(check.args, check.coverage > 0)],
      env: { GOCACHE: '/chela/builds/go-build' },
      mounts: [PROBES_MOUNT, { from, to: '/chela/builds', writable: true }],
      dir,
      timeoutMs,
    }),
  );
}
