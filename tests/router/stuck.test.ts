import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHECKED, given, step } from './story.ts';

/** Plays turns until the task ends, or 30 have passed. Each is the steps with their results, and perhaps a verdict. */
function play(turnAt) {
  const story = given({ ...CHECKED, limits: { rounds: 100 } });
  story.verifierSays('failed');
  let turns = 0;
  for (; turns < 30 && story.task.state === 'running'; turns++) {
    const { steps, problems } = turnAt(turns);
    story.modelPlans(
      steps.map(([planned]) => planned),
      problems !== undefined,
    );
    for (const [, result] of steps) story.stepEnds(story.awaited[0], result);
    if (problems !== undefined) story.verifierSays('failed', problems);
  }
  return {
    turns,
    kind: story.task.failure?.kind,
    nudges: story.state.attempts[0].turns.filter(({ nudge }) => nudge).length,
  };
}

const write = (snapshot) => [step('write', '', { snapshot }), { snapshot }];

const LOOPS = {
  'the same call, succeeding': () => ({ steps: [[step('read'), { text: 'same' }]] }),
  'the same call, failing, with only its timing different': (turn) => ({
    steps: [[step('write'), { text: `took 0.${turn}s`, failure: { kind: 'tool_failed' } }]],
  }),
  'the same call beside a new one each time': (turn) => ({
    steps: [
      [step('read'), { text: 'same' }],
      [step('read', '', { turn }), {}],
    ],
  }),
  'two edits alternating': (turn) => ({ steps: [write(turn % 2 ? 'base' : 'other')] }),
  'two edits alternating, each verified': (turn) => ({
    steps: [write(turn % 2 ? 'a' : 'b')],
    problems: 1 + (turn % 2),
  }),
  'new edits with the same failures': (turn) => ({ steps: [write(`s${turn}`)], problems: 2 }),
  'claiming success': () => ({ steps: [], problems: 2 }),
};

for (const [name, turnAt] of Object.entries(LOOPS)) {
  test(`one nudge, then stuck: ${name}`, () => {
    const { turns, ...ending } = play(turnAt);
    assert.deepEqual(ending, { kind: 'stuck', nudges: 1 });
    assert.ok(turns <= 8, `${turns} turns`);
  });
}

test('the same call on a changed tree, or with a new result, is progress', () => {
  const editThenTest = (turn) => ({ steps: [write(`s${turn}`), [step('read'), { text: 'still failing' }]] });
  const fewerFailures = (turn) => ({ steps: [write(`s${turn}`)], problems: 50 - turn });
  const newResults = (turn) => ({ steps: [[step('read'), { text: `line ${turn}` }]] });
  for (const turnAt of [editThenTest, fewerFailures, newResults])
    assert.deepEqual(play(turnAt), { turns: 30, kind: undefined, nudges: 0 });
});

test('a model that heeds the nudge goes on', () => {
  assert.deepEqual(
    play((turn) => ({ steps: [[step('read', '', { turn: Math.max(turn, 2) }), {}]] })),
    { turns: 30, kind: undefined, nudges: 1 },
  );
});
