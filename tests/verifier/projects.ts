import { type Project, WITH_NODE_MODULES } from './rig.ts';

/** Each project has an `add` that subtracts, one test that notices, and one that does not. */

export const PYTHON_BUG = 'def add(a, b):\n    return a - b\n';
export const PYTHON_FIX = PYTHON_BUG.replace('-', '+');
export const PYTHON_TESTS = `from calc import add

def test_add():
    assert add(2, 3) == 5

def test_zero():
    assert add(0, 0) == 0
`;
export const python: Project = {
  files: {
    'calc.py': PYTHON_BUG,
    'tests/test_calc.py': PYTHON_TESTS,
    'pyproject.toml': '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-x"\n',
  },
  accept: [{ tests: { runner: 'pytest' } }],
};

export const JS_BUG = 'export const add = (a, b) => a - b;\n';
export const JS_FIX = JS_BUG.replace('- b', '+ b');
export const NODE_IMPORTS = `import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { add } from '../calc.js';
`;
export const MANIFEST = '{ "type": "module", "scripts": { "test": "node --test" } }';
export const node: Project = {
  files: {
    'package.json': MANIFEST,
    'calc.js': JS_BUG,
    'test/calc.test.js': `${NODE_IMPORTS}test('adds', () => assert.equal(add(2, 3), 5));
describe('zero', () => { test('stays', () => assert.equal(add(0, 0), 0)); });
`,
  },
  accept: [{ tests: { runner: 'node' } }],
};

const EXPECTS = `test('adds', () => { expect(add(2, 3)).toBe(5); });
test('zero', () => { expect(add(0, 0)).toEqual(0); });
`;
export const VITEST_IMPORTS = "import { expect, test } from 'vitest';\nimport { add } from './calc';\n";
export const vitest: Project = {
  files: {
    'package.json': '{ "type": "module" }',
    'vitest.config.ts': 'export default { test: { globals: true, bail: 1 } };\n',
    'calc.ts': JS_BUG,
    'calc.test.ts': VITEST_IMPORTS + EXPECTS,
  },
  accept: [{ tests: { runner: 'vitest' } }],
  host: WITH_NODE_MODULES,
};

export const CJS_BUG = 'exports.add = (a, b) => a - b;\n';
export const CJS_FIX = CJS_BUG.replace('- b', '+ b');
export const jest: Project = {
  files: {
    'package.json': '{ "jest": { "transform": {} } }',
    'calc.js': CJS_BUG,
    '__tests__/calc.js': `const { add } = require('../calc');\n${EXPECTS}`,
  },
  accept: [{ tests: { runner: 'jest' } }],
  host: WITH_NODE_MODULES,
};

export const goCode = (body: string, imports = '', rest = '') =>
  `package calc\n\n${imports}\n\nfunc Add(a, b int) int {\n\treturn ${body}\n}\n\n${rest}\n`;
export const goTests = (tests: string, imports = '') => `package calc\n\nimport "testing"\n${imports}\n\n${tests}\n`;
export const go: Project = {
  files: {
    'go.mod': 'module example.com/calc\n\ngo 1.19\n',
    'calc.go': goCode('a - b'),
    'calc_test.go': goTests(`func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("Add(2, 3) = %d, want 5", got)
	}
}

func TestZero(t *testing.T) {
	if Add(0, 0) != 0 {
		t.Fatal("not zero")
	}
}`),
  },
  accept: [{ tests: { runner: 'go' } }],
};
