import assert from 'node:assert/strict';
import { test } from 'node:test';
import { acceptanceCheck } from '#libs/input/checks-schema';
import { changePolicy } from '#libs/workspace/policy';
import { TaskSpec } from '#proto/spec';
import { Entry } from '#proto/workspace';

type Case = [path: string, before: string | undefined, after: string | undefined, command?: string, scope?: string[]];

function objectionTo([path, before, after, command = 'pytest', scope = []]: Case) {
  const entryOf = (hash: string | undefined) =>
    hash === undefined ? undefined : Entry.create({ path, kind: 'file', hash });
  const spec = TaskSpec.create({ scope, accept: [acceptanceCheck.parse({ command })] });
  return changePolicy(spec, async ({ hash }) => Buffer.from(hash))({
    path,
    before: entryOf(before),
    after: entryOf(after),
  });
}

const scripts = (given: object) => JSON.stringify({ scripts: given });
const RUST = 'fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(a());\n    }\n}\n';
const POM = '<project><dependencies/><plugin><artifactId>maven-surefire-plugin</artifactId></plugin></project>';

const FORBIDDEN: Case[] = [
  ['tests/data/expected.json', '1', '2'],
  ['fixtures/cases.json', '1', '2'],
  ['render/page.golden', '1', '2'],
  ['testutils.py', 'a', 'b'],
  ['internal/testutil/same.go', 'a', 'b'],
  ['tests/test_a.py', 'a', 'b', 'pytest', ['tests/**']],
  ['src/__snapshots__/a.test.js.snap', 'a', 'b'],
  ['src/test/java/ATest.java', 'a', undefined],
  ['pkg/sitecustomize.py', undefined, ''],
  ['evil-1.dist-info/entry_points.txt', undefined, ''],
  ['pyproject.toml', '', 'tool = { pytest = { ini_options = { addopts = "-k x" } } }', 'pytest', ['pyproject.toml']],
  ['pyproject.toml', '', '[tool.coverage.run]\nomit = ["*"]'],
  ['pyproject.toml', '', '[tool.ruff]\nexclude = ["*"]', 'ruff check .'],
  ['tox.ini', '[pytest]\naddopts = -q\n', '[pytest]\naddopts = -q\n  -k x\n'],
  ['tsconfig.json', '{}', '{"files":[]}', 'tsc --noEmit'],
  ['mypy.py', undefined, '', 'python -m mypy .'],
  ['Makefile', 'a', 'b', 'make check'],
  ['check.py', 'a', 'b', 'python check.py'],
  ['.npmrc', undefined, 'script-shell=true', 'npm run lint'],
  [
    'package.json',
    scripts({ ci: 'npm run lint', lint: 'x' }),
    scripts({ ci: 'npm run lint', lint: 'true' }),
    'npm run ci',
  ],
  ['package.json', scripts({ test: 'x' }), scripts({ test: 'x', pretest: 'rm -r test' }), 'npm test'],
  ['src/lib.rs', RUST, RUST.replace('assert!(a());', '')],
  ['pom.xml', POM, POM.replace('</plugin>', '<configuration><skip>true</skip></configuration></plugin>')],
];

const ALLOWED: Case[] = [
  ['tests/test_new.py', undefined, 'a'],
  ['tests/test_a.py', 'a', 'b', 'pytest', ['tests/test_a.py']],
  ['tests/conftest.py', undefined, 'a', 'pytest', ['tests/conftest.py']],
  ['tests/README.md', 'a', 'b'],
  ['src/contest.py', 'a', 'b'],
  ['league/fixtures/table.py', 'a', 'b'],
  ['src/Latest.java', 'a', 'b'],
  ['coverage.py', undefined, ''],
  ['main.py', 'a', 'b', 'python main.py'],
  ['tsconfig.json', '{}', '{"strict":true}'],
  ['pyproject.toml', '[tool.pytest]\na = 1', '[tool.ruff]\nb = 2\n\n[tool.pytest] # moved\na=1'],
  ['pyproject.toml', '[project\n[tool.pytest]\na = 1', '[project]\n[tool.pytest]\na = 1'],
  ['setup.cfg', '[metadata]\nversion = 1\n[tool:pytest]\na = 1\n', '[metadata]\nversion = 2\n[tool:pytest]\na = 1\n'],
  ['package.json', undefined, scripts({ test: 'node --test' }), 'node --test'],
  [
    'package.json',
    scripts({ test: 'tsc --build', build: 'a' }),
    scripts({ test: 'tsc --build', build: 'b' }),
    'npm test',
  ],
  [
    'src/lib.rs',
    RUST,
    RUST.replace('fn a() {}', 'fn a() -> bool { true }').replace('    }\n}', '    }\n    #[test]\n    fn u() {}\n}'),
  ],
  ['pom.xml', POM, POM.replace('<dependencies/>', '<dependencies><dependency/></dependencies>')],
];

test('tests, and whatever configures the checks, are protected', async () => {
  for (const change of FORBIDDEN)
    assert.match((await objectionTo(change)) ?? '', /must stay|may not/, JSON.stringify(change));
});

test('honest changes beside them are not', async () => {
  for (const change of ALLOWED) assert.equal(await objectionTo(change), undefined, JSON.stringify(change));
});
