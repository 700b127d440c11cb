import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readPlan } from '../../services/planner/read-plan.ts';
import { seeded } from '../support/random.ts';

const CONTENT = 'def f():\n    return {"reply": "\\d+ }"}\n```json\n{"give_up": "no"}\n```\n';
const STEPS = [
  { tool: 'write_file', arguments: { path: 'a.py', content: CONTENT } },
  { tool: 'render_report', arguments: { data: { reply: 'nested' }, rows: [{ done: true }, { give_up: 'nested' }] } },
];
const PLAN = JSON.stringify({ tool_calls: true, done: true, steps: STEPS });
const PRETTY = JSON.stringify(JSON.parse(PLAN), null, 2);
const EXAMPLE = '{"tool_calls": false, "reply": "example"}';
const fenced = (text) => `\`\`\`json\n${text}\n\`\`\``;

const ACCEPTED = {
  alone: PLAN,
  'in a fence': fenced(PRETTY),
  'in a fence on one line': `\`\`\`json ${PLAN}\`\`\``,
  'with Windows line endings': `Plan:\n${fenced(PRETTY)}\nDone.`.replaceAll('\n', '\r\n'),
  'within a sentence': `I suggest ${PLAN} as the next move.`,
  'between prose with braces': `Use \${x}, {a, b} and one { alone.\n${PLAN}\nThen } or {"a": 1} is fine.`,
  'after prose with an odd quote': `A 5" disk {holds "this.\n${PLAN}`,
  'after code': `\`\`\`js\nconst a = {"b": f({ c: 1 })};\nif (a) {\n\`\`\`\n${fenced(PLAN)}`,
  'after an example in a sentence': `I could say ${EXAMPLE}, but no: ${PLAN}`,
  'after a fenced example': `The form is\n${fenced(EXAMPLE)}\nso:\n${fenced(PLAN)}\nThat is all.`,
  'before an example in a sentence': `Here:\n${fenced(PLAN)}\nLater I will say ${EXAMPLE} to end.`,
  'before an example at the end': `${PLAN}\nLater I will say ${EXAMPLE}`,
  'after a sketch': `The form is {"tool_calls": true, "steps": [...]} so here it is: ${PLAN}`,
  'before a sketch': `Here:\n${PLAN}\nIt has the form {"steps": [...]} as asked.`,
  'after a broken draft': `${fenced('{"steps": [{"tool": "x"')}\nOops. Again:\n${fenced(PLAN)}`,
  'before other data': `${fenced(PLAN)}\nThe file will hold:\n${fenced('{"a": {"reply": 1}}')}`,
  'given twice': `${PLAN}\n${PLAN}`,
};

for (const [name, answer] of Object.entries(ACCEPTED)) {
  test(`a plan is read ${name}`, () => {
    const read = readPlan(answer);
    assert.deepEqual(
      read.value?.steps.map(({ tool, arguments: given }) => ({ tool, arguments: given })) ?? read,
      STEPS,
    );
  });
}

const REFUSED = {
  'prose alone': ['I will fix {it}.', /no JSON object/],
  'a plan that stops short': [PLAN.slice(0, -2), /never closed/],
  'a raw line break': ['{"reply": "a\nb"}', /line break as \\n.*"a<HERE>\nb/],
  'a bare backslash': ['{"reply": "\\d+"}', /backslash/],
  'a bare quote': ['{"reply": "say "hi" now"}', /quote inside a string.*"say "<HERE>hi/],
  'a final comma': ['{"reply": "a",}', /no comma/],
  'single quotes': ["{'reply': 'a'}", /double quotes/],
  'a comment': [`{ // plan\n"reply": "a"}`, /no comments/],
  "Python's True": ['{"done": True}', /true, false, null/],
  'a bare step': [JSON.stringify(STEPS[1]), /a step, not a plan/],
  'a wrapped plan': [`{"plan": ${PLAN}}`, /unknown key "plan"/],
  'a list of plans': [`[${PLAN}]`, /not one JSON object/],
  'a plan closed too early': ['{"steps": [{"tool": "a"}]}, {"tool": "b"}]}', /brackets match/],
  'a broken plan after a good example': [`Like ${EXAMPLE}\n${fenced(PLAN.slice(0, -1))}`, /never closed/],
  'a plan inside a broken string': [`{"steps": [{"arguments": {"a": "\n${fenced(EXAMPLE)}\n"}}]}`, /not valid|never/],
  'two different plans': [`${PLAN}\n${EXAMPLE}`, /more than one plan/],
  'a misspelt key': ['{"tool_calls": true, "step": []}', /Did you mean "steps"/],
  'endless nesting': [`{"steps": ${'['.repeat(50_000)}${']'.repeat(50_000)}}`, /nested more than/],
};

for (const [name, [answer, problem]] of Object.entries(REFUSED)) {
  test(`${name} is refused, with a way to mend it`, () => assert.match(readPlan(answer).problems?.join(' '), problem));
}

test('no part of a cut plan is taken for a plan', () => {
  for (const text of [PLAN, PRETTY]) {
    for (let length = 0; length < text.length; length++)
      assert.ok('problems' in readPlan(text.slice(0, length)), text.slice(0, length));
  }
});

test('a damaged plan is read only if it is still JSON as a whole', () => {
  const random = seeded(7);
  for (let round = 0; round < 5000; round++) {
    const text = random.pick([PLAN, PRETTY]);
    // Damage at either end could leave a whole plan beside a stray character.
    const at = 1 + random.below(text.length - 2);
    const damaged = text.slice(0, at) + random.pick(['', '"', '}', ']', '{', '\\', '\n']) + text.slice(at + 1);
    if ('value' in readPlan(damaged)) assert.doesNotThrow(() => JSON.parse(damaged), damaged);
  }
});

test('a long and awkward answer takes linear time', { timeout: 60_000 }, () => {
  for (const unit of ['{', '{"', '{ ', '{"a":', '{"a":1} ', '{"reply":"a"} x ', '{"reply":"\n```', '} ', ' ', '"']) {
    const started = process.cpuUsage();
    readPlan(`{"reply":x}${unit.repeat(300_000 / unit.length)}`);
    assert.ok(process.cpuUsage(started).user < 5_000_000, unit);
  }
});
