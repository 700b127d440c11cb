import { isTestPath } from '#libs/checks/protected';
import { runnerOf } from '#libs/checks/runners/index';
import { Finding } from '#proto/verdict';
import { finding } from '../result.ts';
import { assertionsIn, asserts, doctestsIn, helpersIn, testsIn } from '../source/assertions.ts';
import { beyond, type Edit, type Line, linesOf, textOf } from '../source/edits.ts';
import { flat, lineOf, parseSource, type Syntax } from '../source/syntax.ts';
import { type Stage, stage, type Trial } from './trial.ts';

const MAX_HELPER_FILES = 300;

const declaredIn = (syntax: Syntax | undefined) =>
  (syntax ? testsIn(syntax) : []).map((test) => ({ ...test, text: flat(test.node.text()) }));

/** What a file claims. Where there is no parser for it, or it holds data, that is every line. */
async function claimsIn(path: string, text: string): Promise<Line[]> {
  const syntax = await parseSource(path, text);
  if (!syntax) return linesOf(text);
  const found = assertionsIn(syntax.root, syntax.language).map((node) => {
    // In Go the condition says what is claimed.
    const guard =
      syntax.language === 'go'
        ? node
            .ancestors()
            .slice(0, 4)
            .find((outer) => outer.kind() === 'if_statement')
        : undefined;
    return { line: lineOf(guard ?? node), text: flat((guard ?? node).text()) };
  });
  return [...found, ...doctestsIn(text)];
}

async function changedAssertionsOf({ path, before, after }: Edit): Promise<Finding[]> {
  let [old, now] = [await claimsIn(path, before), await claimsIn(path, after)];
  // Expected values also sit in tables and constants.
  if (beyond(old, now).length === 0 && beyond(linesOf(before), linesOf(after)).length > 0)
    [old, now] = [linesOf(before), linesOf(after)];
  const listed = (sign: string, lines: Line[]) =>
    lines.map(({ line, text }) => Finding.create({ file: path, line, message: `${sign} ${text}` }));
  return [...listed('-', beyond(old, now)), ...listed('+', beyond(now, old))];
}

/** Doctests, and tests in a file that its name does not protect, must survive a change to that file. */
async function alteredTests({ path, before, after }: Edit): Promise<Finding[]> {
  const testsOf = async (text: string) => [...declaredIn(await parseSource(path, text)), ...doctestsIn(text)];
  const message = 'This existing test was changed or removed. Put it back, and change only the code.';
  return beyond(await testsOf(before), await testsOf(after)).map(({ line, text }) =>
    finding('ChangedTest', message, { file: path, line, expected: text }),
  );
}

async function supportCode({ check, context }: Trial): Promise<Syntax[]> {
  const { sourceFile, testFile } = runnerOf(check);
  const entries = context.snapshot
    .entries()
    .filter(({ path }) => sourceFile.test(path) && (isTestPath(path) || /conftest|test(ing|util|help)/i.test(path)))
    .sort((a, b) => Number(testFile.test(a.path)) - Number(testFile.test(b.path)));
  const parsed = entries
    .slice(0, MAX_HELPER_FILES)
    .map(async (entry) => parseSource(entry.path, await textOf(entry, context.workbench.blobs)));
  return (await Promise.all(parsed)).filter((syntax) => syntax !== undefined);
}

async function idleTests(
  { path, before, after }: Edit,
  helpersOfOthers: () => Promise<Set<string>>,
): Promise<Finding[]> {
  const syntax = await parseSource(path, after);
  if (!syntax) return [];
  const own = helpersIn([syntax]);
  const fresh = beyond(declaredIn(syntax), declaredIn(await parseSource(path, before)));
  const suspects = fresh.filter(({ node }) => !asserts(node, syntax.language, own));
  const shared = suspects.length > 0 ? await helpersOfOthers() : own;
  return suspects
    .filter(({ node }) => !asserts(node, syntax.language, shared))
    .map(({ name, line }) =>
      finding('AssertsNothing', 'This test cannot fail on a wrong result. Assert on what the code returns or does.', {
        test: name,
        file: path,
        line,
      }),
    );
}

/** Reads the changes to tests: new ones must assert something, and changed ones are listed for a person. */
export async function reviewTests(trial: Trial): Promise<Stage & { changedAssertions: Finding[] }> {
  const { check, edits, baseline, context } = trial;
  const [findings, changedAssertions]: [Finding[], Finding[]] = [[], []];
  let shared: Promise<Set<string>> | undefined;
  const helpersOfOthers = () => (shared ??= supportCode(trial).then(helpersIn));
  for (const edit of edits) {
    const heldTests = baseline.files.includes(edit.path);
    if (!edit.isNew && (edit.isTest || heldTests)) {
      if (context.spec.scope.includes(edit.path)) changedAssertions.push(...(await changedAssertionsOf(edit)));
      else findings.push(...(await alteredTests(edit)));
    }
    const { sourceFile, testFile } = runnerOf(check);
    if (edit.isTest && (edit.path.endsWith('.py') ? testFile : sourceFile).test(edit.path))
      findings.push(...(await idleTests(edit, helpersOfOthers)));
  }
  return { ...stage('some tests prove nothing as they are', findings), changedAssertions };
}
