import { isTestPath } from '#libs/checks/protected';
import type { Coverage } from '#libs/checks/report';
import type { TestRun } from '#libs/checks/run-tests';
import { runnerOf } from '#libs/checks/runners/index';
import { plural, someOf } from '#libs/text';
import { matcher } from '#libs/workspace/policy';
import type { Snapshot } from '#libs/workspace/snapshot';
import type { TestsCheck } from '#proto/checks';
import type { Finding } from '#proto/verdict';
import type { Context } from '../context.ts';
import { finding } from '../result.ts';
import { textOf } from '../source/edits.ts';
import { parseSource, statementLines } from '../source/syntax.ts';
import type { Baseline } from './baseline.ts';
import type { Stage, Trial } from './trial.ts';

/** What a project holds beside its product. A new file counts wherever it is put. */
const PERIPHERY =
  /^(docs?|examples?|scripts?|bench(marks?)?|dist|build|coverage)\/|(^|\/)(vendor|third_party|migrations|\.[^/]+)\/|(^|\/)(setup|noxfile|manage|conftest)\.py$|[./](config|setup|min|pb)\.\w+$(?<!\/config\.\w+)|(^|\/)\.[^/]*$/;
const EXCLUSION =
  /pragma[:\s]?\s*no\s*cover|\b(istanbul|[cv]8) ignore|node:coverage (ignore|disable)|LCOV_EXCL|coverage\(off\)|@\w*Generated\b|:nocov:|^\/\/line /i;
/** Lets a small file be rewritten without its few old lines deciding the result. */
const SLACK_LINES = 2;

/** The files that coverage and mutation are about. None, if the check asks for neither. */
export function sourcesOf(check: TestsCheck, snapshot: Snapshot): string[] {
  if (!check.coverage && !check.mutation) return [];
  const isChosen = check.sources.length > 0 ? matcher(check.sources) : (path: string) => !PERIPHERY.test(path);
  const { sourceFile } = runnerOf(check);
  return snapshot
    .entries()
    .filter(({ path, kind }) => kind !== 'symlink' && sourceFile.test(path) && !isTestPath(path))
    .map(({ path }) => path)
    .filter((path) => isChosen(path) || !snapshot.original(path));
}

/** The run's coverage of `sources`, where a file that the report leaves out is not covered at all. */
export async function measure(
  check: TestsCheck,
  { report }: TestRun,
  sources: string[],
  baseline: Baseline,
  { snapshot, workbench }: Context,
): Promise<Coverage | undefined> {
  if (!report?.coverage || sources.length === 0) return undefined;
  const extensionOf = (path: string) => path.slice(path.lastIndexOf('.'));
  const languages = new Set(report.coverage.keys().map(extensionOf));
  // V8 and Go report every line of a block, comments included.
  const isCoarse = ['node', 'vitest', 'go'].includes(check.runner);
  const coverage: Coverage = new Map();
  for (const path of sources) {
    const reported = report.coverage.get(path);
    // Go lists whatever it builds, and another runner measures one language.
    if (!reported && (check.runner === 'go' || (!check.runner && !languages.has(extensionOf(path))))) continue;
    const syntax =
      (isCoarse || !reported) && (await parseSource(path, await textOf(snapshot.get(path), workbench.blobs)));
    const statements = syntax ? statementLines(syntax) : undefined;
    const before = baseline.coverage?.[path];
    const unplaced = Array.from(
      { length: before ? before.covered.length + before.missed : 0 },
      (_, index) => -1 - index,
    );
    const lines = reported
      ? [...reported].filter(([line]) => statements?.has(line) ?? true)
      : [...(statements ?? unplaced)].map((line): [number, boolean] => [line, false]);
    if (lines.length > 0) coverage.set(path, new Map(lines));
  }
  return coverage;
}

const sum = (counts: Iterable<number>) => Iterator.from(counts).reduce((total, count) => total + count, 0);

/** "3, 7-9" */
function ranges(lines: number[]): string[] {
  const runs: number[][] = [];
  for (const line of lines.filter((number) => number > 0).sort((a, b) => a - b)) {
    if (runs.at(-1)?.at(-1) === line - 1) runs.at(-1)?.push(line);
    else runs.push([line]);
  }
  return runs.map((run) => (run.length > 1 ? `${run[0]}-${run.at(-1)}` : `${run[0]}`));
}

function uncovered(missed: Map<string, number[]>): Finding[] {
  return [...missed]
    .filter(([, lines]) => lines.length > 0)
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([file, lines]) => {
      const which = lines.some((line) => line > 0)
        ? `lines ${someOf(ranges(lines), 40)}`
        : plural(lines.length, 'line');
      return finding('Uncovered', `No test runs ${which}.`, { file, line: Math.max(lines[0] ?? 0, 0) });
    });
}

/** Holds coverage to its target, so that only tests can raise it: not exclusions, deletions or padding. */
export function judgeCoverage(coverage: Coverage | undefined, { check, baseline, edits }: Trial): Stage {
  const exclusions = edits
    .filter(({ path, isTest }) => !isTest && runnerOf(check).sourceFile.test(path))
    .flatMap(({ path, added }) =>
      added.filter(({ text }) => EXCLUSION.test(text)).map(({ line }) => ({ file: path, line })),
    )
    .map((place) =>
      finding('Exclusion', 'New code may not be excluded from coverage. Remove this, and test the code.', place),
    );
  if (exclusions.length > 0) return { summary: 'code is excluded from coverage', findings: exclusions };
  const total = sum(coverage?.values().map(({ size }) => size) ?? []);
  if (!coverage || total === 0)
    return {
      summary: 'no coverage was measured',
      findings: [finding('NoCoverage', 'No line of source code was measured.')],
    };

  const missed = new Map(
    coverage.entries().map(([file, lines]) => [file, [...lines.keys().filter((line) => !lines.get(line))]]),
  );
  const covered = total - sum(missed.values().map(({ length }) => length));
  const before = Object.values(baseline.coverage ?? {});
  const missedBefore = sum(before.map((file) => file.missed));
  const totalBefore = missedBefore + sum(before.map((file) => file.covered.length));
  const removed = Math.max(Math.min(totalBefore - total, missedBefore), 0);
  const percent = (100 * covered) / (total + removed);
  const summary = `coverage ${Math.floor(percent * 10) / 10}% of ${plural(total + removed, 'line')}`;
  if (percent < check.coverage) {
    const note = finding(
      'Removed',
      `${plural(removed, 'line')} fewer than at the start. Removing untested code does not cover it.`,
    );
    return {
      summary: `${summary}, below ${check.coverage}%`,
      findings: [...(removed > 0 ? [note] : []), ...uncovered(missed)],
    };
  }

  const added = new Map(edits.map((edit) => [edit.path, new Set(edit.added.map(({ line }) => line))]));
  const old = new Map(
    missed.entries().map(([file, lines]) => [file, lines.filter((line) => line > 0 && !added.get(file)?.has(line))]),
  );
  const allowed = (totalBefore * (100 - check.coverage)) / 100 + SLACK_LINES;
  if (totalBefore === 0 || sum(old.values().map(({ length }) => length)) <= allowed) return { summary, findings: [] };
  return {
    summary: `${summary}, but below ${check.coverage}% of the lines that were there at the start`,
    findings: uncovered(old),
  };
}
