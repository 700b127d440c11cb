import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stateTask } from '../../cli/task-file.ts';
import { folder } from '../support/folders.ts';

const taskIn = (text) => stateTask(`${folder({ 'task.yaml': text })}/task.yaml`, {}).task;

test('text that looks like a number or a truth stays as it was written', () => {
  const { goal, accept, limits } = taskIn(
    'goal: 007\nlimits: { usd: 0.50 }\naccept:\n  - file: { path: 1.10, contains: [1.50, 1e3] }\n  - command: [true, 0x10]',
  );
  assert.deepEqual([goal, limits.usd], ['007', 0.5]);
  assert.deepEqual(
    accept.map(({ check }) => check.value),
    [{ path: '1.10', contains: ['1.50', '1e3'] }, { argv: ['true', '0x10'] }],
  );
});

test('a file from Windows, with keys left empty and lists of one, reads like a clean one', () => {
  assert.deepEqual(
    taskIn('\uFEFFgoal: x\r\nrole:\r\nscope: ./src/\r\naccept:\r\n  command: ruff check "a b"\r\n'),
    taskIn('goal: x\nscope: [src]\naccept: [{ command: [ruff, check, a b] }]'),
  );
});

test('what would be misread is refused with its cause', () => {
  assert.throws(
    () => taskIn('goal: x\nconstraints:\n  - Note: no floats'),
    /constraints\[0\]: expected text. Put quotes/,
  );
  assert.throws(() => taskIn('goal: x\naccept: [{ command: make && make test }]'), /"&&" needs a shell/);
  assert.throws(() => taskIn('goal: x\nscope: [../other]'), /not inside the workspace/);
  assert.throws(() => taskIn('goal: x\ngoal: y'), /unique/);
  assert.throws(() => taskIn('goal:\u00A0x\nrole: y'), /no-break spaces/);
});

test('a command line keeps its dollars and quoted lines, and is never two commands', () => {
  const argvOf = (command) => taskIn(JSON.stringify({ goal: 'x', accept: [{ command }] })).accept[0].check.value.argv;
  assert.deepEqual(argvOf('sh -c "test -z $X\necho ${" \\\n  $1\n'), ['sh', '-c', 'test -z $X\necho ${', '$1']);
  assert.throws(() => argvOf('python3 ok.py\npython3 bad.py\n'), /second line needs a shell/);
});
