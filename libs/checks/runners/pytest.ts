import { readProbed } from '../reports/probe.ts';
import { PROBES, type Runner } from './runner.ts';

export const pytest: Runner = {
  launcher: ['sh', '-c', 'command -v pytest >/dev/null && exec pytest "$@"; exec python3 -m pytest "$@"', 'sh'],
  testFile: /(^|\/)(test_[^/]*|[^/]*_test|tests?)\.py$/,
  sourceFile: /\.py$/,
  valueOptions: [
    ...['-k', '-m', '-c', '-o', '-p', '-W', '-n', '-r', '--deselect', '--ignore', '--ignore-glob', '--rootdir', '--tb'],
    ...['--maxfail', '--import-mode', '--dist', '--timeout', '--cov-report', '--durations', '--doctest-glob'],
  ],
  filters: ['-k', '-m', '--deselect'],
  unusable: /No module named '?pytest'?$|^pyenv: .*|error: unrecognized arguments: .*|Missing required plugins: .*/m,
  command: (launcher, { check, bail }) => ({
    argv: [
      ...launcher.map((word) => word.replace(/\bPYTHONPATH=/, `PYTHONPATH=${PROBES}:`)),
      ...['-p', 'chela_probe', '-o', 'cache_dir=/tmp/pytest-cache', ...check.args],
      // These come last to overrule `-x`: every test must be heard from.
      ...[`--maxfail=${bail ? 1 : 0}`, '--continue-on-collection-errors', '--tb=short', '--color=no'],
    ],
    // No file of the project may stand in for a module that pytest or the probe imports.
    env: { PYTHONPATH: PROBES, PYTHONSAFEPATH: '1' },
  }),
  prepare: ({ canary }) => (canary ? [''] : []),
  select: (files) => files,
  read: readProbed,
};
