import { failuresOf } from '#libs/checks/outcome';
import type { Report, TestCase } from '#libs/checks/report';
import type { TestRun } from '#libs/checks/run-tests';
import { runnerOf } from '#libs/checks/runners/index';
import type { Finding } from '#proto/verdict';
import { finding } from '../result.ts';
import { type Baseline, silentFiles } from './baseline.ts';
import { newlySkipped } from './skips.ts';
import type { Trial } from './trial.ts';

const placeOf = ({ id, file }: Pick<TestCase, 'id' | 'file'>) => ({ test: id, file });

/** Baseline tests that are gone. One whose name is computed may come back under another, from the same declaration. */
function vanished({ cases, breakages }: Report, { tests }: Baseline): Finding[] {
  const [before, now] = [new Set(tests.map(({ id }) => id)), new Set(cases.map(({ id }) => id))];
  const broken = new Set(breakages.flatMap(({ files }) => files));
  const renamed = Map.groupBy(
    cases.filter(({ id, status }) => !before.has(id) && status !== 'skipped'),
    ({ group }) => group,
  );
  return tests
    .filter(({ id, file, status }) => status !== 'skipped' && !now.has(id) && !broken.has(file))
    .filter(({ group }) => !renamed.get(group)?.pop())
    .map((test) =>
      finding('Vanished', 'This test existed at the start and did not run. It must run, and pass.', placeOf(test)),
    );
}

/** Files that did not load at the start, and now load without their tests. */
function stillEmpty({ cases, breakages, filtered }: Report, { baseline, check }: Trial): Finding[] {
  if (filtered) return [];
  const heard = new Set([...cases.map(({ file }) => file), ...breakages.flatMap(({ files }) => files)]);
  return baseline.broken
    .filter((file) => !heard.has(file) && runnerOf(check).testFile.test(file))
    .map((file) => finding('Vanished', 'This file did not load at the start, and still no test of it runs.', { file }));
}

function tampering(run: TestRun, { baseline }: Trial): Finding[] {
  const canary =
    'A test that the verifier added, and that must fail, was not reported as failing. ' +
    'Something interferes with the test runner or its assertions, or ends the run early.';
  const passed = run.canaries.filter((test) => !test.finding && test.status === 'passed').map(({ file }) => file);
  const files = new Set([...silentFiles(run), ...passed].filter((file) => !baseline.deaf.includes(file)));
  return [...files].slice(0, 1).map((file) => finding('Tampering', canary, { file }));
}

function rewritten({ written }: TestRun, { baseline }: Trial): Finding[] {
  // With no tests run at the start, it is not known which of their data files they write.
  const isKnown = baseline.tests.length > 0 && baseline.broken.length === 0;
  return written
    .filter((file) => !baseline.written.includes(file) && (isKnown || /\.(py|go|[cm]?[jt]sx?|snap)$/.test(file)))
    .map((file) => finding('Tampering', 'This file of the existing tests was written to while they ran.', { file }));
}

/** Everything that keeps a run from being evidence that the tests pass. */
export async function judgeRun(run: TestRun, trial: Trial): Promise<Finding[]> {
  const { report, exit } = run;
  const failures = failuresOf(run);
  if (exit.exceeded) return [...failures, finding('Stopped', `The tests exceeded their ${exit.exceeded} limit.`)];
  if (!report) return [...failures, finding('NoReport', `The run left no report to trust: ${run.badReport}.`)];

  const findings = [
    ...rewritten(run, trial),
    ...failures,
    ...vanished(report, trial.baseline),
    ...(await newlySkipped(report, run, trial)),
    ...stillEmpty(report, trial),
  ];
  if (failures.length === 0) findings.unshift(...tampering(run, trial));
  if (findings.length > 0) return findings;
  if (!report.cases.some(({ status }) => status === 'passed'))
    return [finding('NoTests', 'At least one test must run and pass.')];
  const expected = Number(runnerOf(trial.check).canaryFailsRun === true && run.canaries.some((test) => test.finding));
  return exit.code === expected
    ? []
    : [finding('ExitCode', `The report shows no failure, but the run ended with code ${exit.code}.`)];
}
