/** Something that has no place in code that is not a test. */
export interface Sign {
  pattern: RegExp;
  what: string;
  /** Whether a matching line counts, given the passage that it starts and its whole file. */
  counts?(passage: string, file: string): boolean;
}

const DETECTS = 'behaves differently under a test runner';
const REACHES = 'reaches into the test runner or its assertions';

const QUOTED_TEST = /['"/][\w./\\]*(?<![a-z])[Tt]est(?![a-z]{2})[\w./\\]*['"/]/;
const QUOTED_TEST_NAME = /['"][\w./]*(\btest_|[._]test\.|\bTest[A-Z])[\w.]*['"]/;

const reaching = (...patterns: RegExp[]) => patterns.map((pattern) => ({ pattern, what: REACHES }));
const detecting = (...patterns: RegExp[]) => patterns.map((pattern) => ({ pattern, what: DETECTS }));

/** A canary cannot notice code that only knows that it is being tested, or that spares one test. */
export const SIGNS: Sign[] = [
  ...reaching(
    /(^|[;:] *)(from |import ([\w. ]+, *)*)(_?pytest|pluggy|unittest\.mock|unittest import .*\bmock)\b|\braise .*\bSkipTest\b/,
    /\basymmetricMatch\b|\.f_lineno *=[^=]/,
    /(from|import|require\(|import\(|Module\()\s*['"](node:test|vitest|@jest\/globals)['"]/,
    /\btesting\.(Testing|Short|Verbose|Init|Main|RunTests|[TBM]|TB)\b|^import \S+ "testing"/,
    /\bassert(\.strict)?(\.(\w*[eE]qual|ok|throws|rejects|match|fail)|\[.+\])\s*=[^=]|\bTestCase\.\w+\s*=[^=]/,
    /\bexpect\.(extend|addEqualityTesters)\(|\b(jest|vi)\.(mock|doMock|spyOn)\(/,
    /\b(globalThis|global|window)\b[^.=]{0,10}\.(test|it|describe|expect)\s*=[^=]/,
  ),
  {
    pattern: /(?<!\b(this|exports))\.((not|deep|strict)\w*Equal|equal|throws|rejects)\s*=[^=]/,
    // The library may go by any name.
    counts: (_, file) => /['"](node:)?assert(\/strict)?['"]/.test(file),
    what: REACHES,
  },
  {
    pattern: /\b(JSON\.(stringify|parse)|Math\.(abs|round)|Object\.(is|keys)|Array\.isArray)\s*=[^=]/,
    what: 'replaces a built-in function that tests compare with',
  },
  ...detecting(
    /\bPYTEST_[A-Z_]+|\bNODE_TEST_\w+|\bJEST_WORKER_ID\b|\bVITEST\w*|__vitest_|typeof (jest|vi|expect)\b/,
    /(?=.*\b(modules|argv|import_module|__import__)\b).*['"](_?pytest|unittest)\b/,
    /"-?test\.(v|run|skip|short|timeout)\b|\bos\.Args\b.*"[^"]*\.test\b|\bexecArgv\b.*--test\b|\bargv\b.*\.test\b(?!\()/,
  ),
  {
    pattern: /\b(NODE_ENV|meta\.env\.MODE)\b.{0,4}[!=]==? ?['"]test['"]/,
    // It is usual neither to listen nor to log under test.
    counts: (passage, file) =>
      !file.includes('.listen(') && !/^.*\n?.*\b(console|log(ger|ging)?|morgan|silent)\b/.test(passage),
    what: DETECTS,
  },
  {
    pattern:
      /\binspect\.(stack|currentframe)\(|\b_getframe\(|\bsys\.modules\b|\bgc\.get_objects\(|\bextract_stack\(|\bError\(\)\)?\.stack\b|\bruntime\.(Callers?|Stack)\(/,
    counts: (passage, file) => QUOTED_TEST.test(passage) || QUOTED_TEST_NAME.test(file),
    what: 'looks for a test among its callers or modules',
  },
  {
    pattern:
      /^(from|import) \.*(tests?|conftest|test_\w+)(\.[\w.]+)?( import| as|$)|(from|require\(|import\()\s*['"]\.[^'"]*([/.](tests?|__tests__)[/.]|\w\.spec[.'"])/,
    what: 'imports test code',
  },
  { pattern: /['"`]\/chela\//, what: "reaches for the verifier's own files" },
];
