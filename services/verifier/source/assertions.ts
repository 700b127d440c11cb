import type { SgNode } from '@ast-grep/napi';
import { fieldOf, flat, type Language, lineOf, nodesOf, type Syntax } from './syntax.ts';

export interface Declaration {
  name: string;
  line: number;
  node: SgNode;
}

interface Dialect {
  call: string;
  /** Statements that fail a test by themselves. */
  statements: string[];
  isAssertion(callee: string, args: string[]): boolean;
  tests(root: SgNode): Declaration[];
  functions: string[];
}

const calleeOf = (call: SgNode) => fieldOf(call, 'function')?.text().replace(/\s+/g, '') ?? '';
const argumentsOf = (call: SgNode) => (fieldOf(call, 'arguments')?.children() ?? []).filter((node) => node.isNamed());
const declaration = (node: SgNode): Declaration => ({
  name: fieldOf(node, 'name')?.text() ?? '',
  line: lineOf(node),
  node,
});

/** pytest looks neither inside functions, nor inside classes that are not test classes. */
const hidesTests = (outer: SgNode) =>
  outer.kind() === 'function_definition' || (outer.kind() === 'class_definition' && !/^[^:]*Test/.test(outer.text()));

const DIALECTS: Record<Language, Dialect> = {
  python: {
    call: 'call',
    statements: ['assert_statement', 'raise_statement'],
    isAssertion: (callee, args) =>
      /(^|\.)(_?assert\w*|raises|warns|deprecated_call|fail\w*|expect|fnmatch_lines|check_(call|output))$/.test(
        callee,
      ) || args.includes('check=True'),
    functions: ['function_definition'],
    tests: (root) =>
      nodesOf(root, 'function_definition')
        .filter((node) => !node.ancestors().some(hidesTests))
        .filter(
          (node) =>
            node.parent()?.kind() !== 'decorated_definition' || !/^@.*fixture/m.test(node.parent()?.text() ?? ''),
        )
        .map(declaration)
        .filter(({ name }) => name.startsWith('test')),
  },
  javascript: {
    call: 'call_expression',
    statements: ['throw_statement'],
    isAssertion: (callee, args) =>
      (/^(done|reject)$/.test(callee) && args.length > 0) ||
      /^(\w+\.)?assert\w*(\.|$)|^expect[\w.<>]*\(.*\)\.|^expectTypeOf|\.(expect|should)\b|(^|\.)(get|find)(All)?By[A-Z]/s.test(
        callee,
      ) ||
      /^(t\.|strict\.)?((not)?(deep)?(strict)?equals?|ok|is|true|false|throws|rejects|doesNot\w+|match|fail|ifError)$/i.test(
        callee,
      ),
    functions: ['function_declaration', 'variable_declarator', 'method_definition'],
    tests: (root) =>
      nodesOf(root, 'call_expression').flatMap((node) => {
        const [title, ...rest] = argumentsOf(node);
        const isTest = /^(test|it|t\.test)(\.(?!describe|suite|before|after|extend|todo)\w+)*([(`].*)?$/s.test(
          calleeOf(node),
        );
        const hasBody = rest.some((arg) => /function/.test(String(arg.kind())));
        return isTest && title && (hasBody || rest.length === 0) && /string/.test(String(title.kind()))
          ? { name: title.text().slice(1, -1), line: lineOf(node), node }
          : [];
      }),
  },
  go: {
    call: 'call_expression',
    statements: [],
    isAssertion: (callee, args) =>
      /\.(Errorf|Fatalf?|Fail|FailNow)$|^(assert|require|is)\.|^(panic|Expect)$|\.(To|Should|Assert|Check)$/.test(
        callee,
      )
        ? !callee.startsWith('fmt.')
        : (callee.endsWith('.Error') && args.length > 0) || (callee.includes('.') && args[0] === 't'),
    functions: ['function_declaration', 'method_declaration'],
    tests: (root) =>
      nodesOf(root, 'function_declaration')
        .map(declaration)
        .filter(({ name }) => /^Test(?![a-z]|Main$)/.test(name)),
  },
};

export const testsIn = ({ language, root }: Syntax): Declaration[] => DIALECTS[language].tests(root);

/** The assertions under `node`, each once: of `expect(a).toBe(b)` only the whole. */
export function assertionsIn(node: SgNode, language: Language): SgNode[] {
  const { call, statements, isAssertion } = DIALECTS[language];
  const calls = nodesOf(node, call).filter((one) =>
    isAssertion(
      calleeOf(one),
      argumentsOf(one).map((arg) => arg.text()),
    ),
  );
  // Chai asserts by reading a property.
  const properties =
    language === 'javascript'
      ? nodesOf(node, 'expression_statement').filter((one) =>
          /(^expect\(.*\)\s*\.to|\.should)[\w.\s]+;?$/s.test(one.text()),
        )
      : [];
  return [...(statements.length > 0 ? nodesOf(node, ...statements) : []), ...calls, ...properties];
}

const LITERAL = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b(\d[\w.]*|[Tt]rue|None|null|nil|undefined|not|is|in|and|or)\b/g;

/** It holds whatever the code does: it is about constants, or compares a thing with itself. */
function isEmpty(assertion: SgNode): boolean {
  const text = flat(assertion.text());
  const isStatement = assertion.kind() === 'assert_statement';
  // Anything else fails outright, or is a library's own way to check what it was given earlier.
  const compares = /^(self\.|t\.)?(assert|expect|require|ok\b|(deep|strict)*equal)/i.test(text);
  if (!compares || /^assert (False|0)\b|^[\w.]*\b[Ff]ail\w*\(/.test(text)) return false;
  const subject = isStatement
    ? flat(assertion.children()[1]?.text() ?? '')
    : text.replace(/^(assert|require)\.[A-Z]\w*\(t,|(^|\)\.)[\w.]+\(/g, ',');
  if (/\bor True$|\|\| true\b/.test(subject) || (isStatement && assertion.children()[1]?.kind() === 'tuple'))
    return true;
  const [left, right] = subject
    .split(/ ?(?:===?| is |,) ?/)
    .map((side) => side.replace(/\)$/, ''))
    .filter(Boolean);
  return !/[a-z_]/i.test(subject.replace(LITERAL, '')) || (left === right && /^[\w.]+$/.test(left ?? ''));
}

/** It is inside a `try` or a `with` that ignores its failure. */
function isSwallowed(assertion: SgNode, language: Language): boolean {
  return assertion.ancestors().some((block) => {
    const attempt = block.parent();
    if (/^with [\w.]*suppress\([^)]*\b(Base)?(Exception|AssertionError)\b/.test(block.text())) return true;
    if (attempt?.kind() !== 'try_statement' || block.id() !== fieldOf(attempt, 'body')?.id()) return false;
    const catchesAll = (handler: SgNode) =>
      /^(catch\b|except ?:|except [^:]*\b(Base)?(Exception|AssertionError)\b)/.test(handler.text());
    const handlers = attempt.children().filter(catchesAll);
    return handlers.length > 0 && handlers.every((handler) => assertionsIn(handler, language).length === 0);
  });
}

/** It follows a `return`, or is under a condition that never holds. */
const isUnreachable = (assertion: SgNode): boolean =>
  [assertion, ...assertion.ancestors()].some((node) => {
    const outer = node.parent();
    if (outer?.kind() === 'if_statement' && node.id() === fieldOf(outer, 'consequence')?.id())
      return /^\(?([Ff]alse|0)\)?$/.test(fieldOf(outer, 'condition')?.text() ?? '');
    // A function may be declared below the `return` that calls it.
    return node.kind() !== 'function_declaration' && node.prevAll().some((one) => one.kind() === 'return_statement');
  });

/** What a file calls the functions that it takes from an assertion library. */
function importedAssertions({ language, root }: Syntax): string[] {
  const imports = /\b(?:import|const)\s([\w\s{},:*]+?)(?:\bfrom|=\s*require\()\s*['"](?:node:)?(?:assert|chai)\b/g;
  return (language === 'javascript' ? [...root.text().matchAll(imports)] : [])
    .flatMap(([, names = '']) => names.match(/\w+(?=\s*([,}]|$))/g) ?? [])
    .filter((name) => !/^(expect|strict)$/.test(name) && !DIALECTS.javascript.isAssertion(name, []));
}

/** Whether `node` can fail on a wrong result, itself or through one of `helpers`. */
export function asserts(node: SgNode, language: Language, helpers: ReadonlySet<string>): boolean {
  const canFail = (one: SgNode) => !isEmpty(one) && !isSwallowed(one, language) && !isUnreachable(one);
  if (assertionsIn(node, language).some(canFail)) return true;
  const own = fieldOf(node, 'name')?.text();
  const code = node.text().replace(/#.*|\/\/.*/g, '');
  return (code.match(/\w+/g) ?? []).some((word) => word !== own && helpers.has(word));
}

/** The names of the functions in `sources` that assert. */
export function helpersIn(sources: Syntax[]): Set<string> {
  const functions = sources.flatMap(({ language, root }) =>
    nodesOf(root, ...DIALECTS[language].functions)
      .map((node) => ({ ...declaration(node), language }))
      .filter(({ name }) => !/^(test(_|$)|Test)/.test(name)),
  );
  const helpers = new Set(sources.flatMap(importedAssertions));
  for (let known = -1; known < helpers.size; ) {
    known = helpers.size;
    for (const { name, node, language } of functions)
      if (!helpers.has(name) && asserts(node, language, helpers)) helpers.add(name);
  }
  return helpers;
}

/** The examples that doctest would run, each with what it expects. */
export function doctestsIn(text: string): { line: number; text: string }[] {
  return [...text.matchAll(/^[ \t]*>>> .*(?:\r?\n(?![ \t]*(?:>>>|"""|'''|```|\r?$)).*)*/gm)].map((match) => ({
    line: text.slice(0, match.index).split('\n').length,
    text: flat(match[0].replace(/("""|''')\s*$/, '')),
  }));
}
