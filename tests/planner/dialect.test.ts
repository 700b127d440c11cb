import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answer, endpoint, FREE, MESSAGES, outcomeOf, refuse, send } from './endpoint.ts';

const schema = { type: 'object', properties: { reply: { type: 'string' } } };

async function requestTo(t, entry, call) {
  const { complete, requests } = await endpoint(t, answer('ok'), entry);
  await complete(call);
  return requests[0].body;
}

test('an unknown endpoint gets the most portable request', async (t) => {
  assert.deepEqual(await requestTo(t, {}, { schema, maxOutputTokens: 500 }), {
    model: 'tiny',
    messages: MESSAGES,
    max_tokens: 500,
    stream: true,
    stream_options: { include_usage: true },
  });
});

test('each provider is asked for JSON in the way that it has', async (t) => {
  const format = async (provider, call) => (await requestTo(t, { provider }, { schema, ...call })).response_format;
  for (const provider of ['llama.cpp', 'vllm', 'ollama'])
    assert.deepEqual(await format(provider), { type: 'json_schema', json_schema: { name: 'answer', schema } });
  for (const provider of ['openai', 'deepseek']) assert.deepEqual(await format(provider), { type: 'json_object' });
  assert.equal(await format('anthropic'), undefined);
  assert.equal(await format('vllm', { schema: undefined }), undefined);
  assert.equal(await format('openai', { schema: { type: 'array' } }), undefined);
  assert.equal(await format('openai', { messages: MESSAGES.slice(1) }), undefined);
});

test("OpenAI's reasoning models get neither max_tokens nor a temperature", async (t) => {
  const body = await requestTo(t, { provider: 'openai', id: 'o3', maxOutput: 900, parameters: { seed: 1 } });
  assert.deepEqual([body.model, body.max_completion_tokens, body.seed], ['o3', 900, 1]);
  assert.ok(!('max_tokens' in body) && !('temperature' in body));
});

const limitOf = (body) => body.max_tokens ?? body.max_completion_tokens;
const extra = (name) => send({ detail: [{ loc: ['body', name], msg: 'Extra inputs are not permitted' }] }, 422);
const over = (limit, message) => [(body) => limitOf(body) > limit, refuse(400, message)];

const OBJECTIONS = {
  max_tokens: [
    (body) => body.max_tokens,
    refuse(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
  ],
  max_completion_tokens: [(body) => body.max_completion_tokens, extra('max_completion_tokens'), { provider: 'openai' }],
  'a large limit at OpenAI': over(4096, 'max_tokens is too large: 16000. This model supports at most 4096 tokens'),
  'a large limit at DashScope': over(8192, '<400> InvalidParameter: Range of max_tokens should be [1, 8192]'),
  'a large limit at Groq': over(8192, '`max_tokens` must be less than or equal to `8192`, less than `context_window`'),
  'a large limit, naming no other': over(8000, 'max_tokens is too large'),
  'a limit that fills the window': over(7000, "This model's maximum context length is 8192 tokens. You asked 16020."),
  stream_options: [(body) => body.stream_options, extra('stream_options')],
  streaming: [(body) => body.stream, refuse(400, 'Your organization must be verified to stream this model.')],
  json_schema: [
    (body) => body.response_format?.type === 'json_schema',
    refuse(400, 'This response_format type is unavailable now'),
    { json: 'schema' },
  ],
  json_object: [(body) => body.response_format, refuse(400, 'Json mode is not supported'), { json: 'object' }],
  'the system role': [
    (body) => body.messages[0].role === 'system',
    refuse(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
  ],
};

for (const [name, [isRefused, object, entry]] of Object.entries(OBJECTIONS)) {
  test(`an endpoint that rejects ${name} is asked again, and that is remembered`, async (t) => {
    const handle = (response, body) => (isRefused(body) ? object : answer('ok'))(response);
    const { complete, requests } = await endpoint(t, handle, entry);
    assert.deepEqual([(await complete({ schema })).text, (await complete({ schema })).text], ['ok', 'ok']);
    assert.equal(requests.length, 3);
    assert.ok(limitOf(requests[2].body) >= 2048);
    assert.match(JSON.stringify(requests[2].body.messages), /Answer in JSON.*Go/);
  });
}

test('calls made together each get past several objections', async (t) => {
  const names = ['max_tokens', 'a large limit at OpenAI', 'stream_options', 'json_object', 'the system role'];
  const objections = names.map((name) => OBJECTIONS[name]);
  const handle = (response, body) => (objections.find(([isRefused]) => isRefused(body))?.[1] ?? answer('ok'))(response);
  const { complete } = await endpoint(t, handle, { json: 'schema' });
  const completions = await Promise.all(Array.from({ length: 5 }, () => complete({ schema })));
  assert.deepEqual(completions.map(outcomeOf), Array(5).fill('text'));
});

test('a change that does not help ends in the error, and is forgotten', async (t) => {
  const { complete, requests } = await endpoint(t, OBJECTIONS.max_tokens[1]);
  const completion = await complete();
  assert.deepEqual([outcomeOf(completion), completion.tokens, requests.length], ['model_error', FREE, 2]);
  await complete();
  assert.deepEqual(requests[2].body, requests[0].body);
});

test("an objection to the user's own parameter is reported at once", async (t) => {
  const parameters = { response_format: { type: 'json_object' } };
  const { complete, requests } = await endpoint(t, extra('response_format'), { parameters });
  assert.match((await complete()).failed.failure.message, /response_format.*models.tiny in config.yaml/);
  assert.equal(requests.length, 1);
});

test('a 400 that follows a generation is never asked again', async (t) => {
  for (const handle of [
    refuse(400, 'Could not finish the message because max_tokens or model output limit was reached.'),
    refuse(400, 'Failed to generate JSON in JSON mode.', { code: 'json_validate_failed', failed_generation: '{"a' }),
  ]) {
    const { complete, requests } = await endpoint(t, handle, { json: 'object' });
    assert.notDeepEqual((await complete({ schema })).tokens, FREE);
    assert.equal(requests.length, 1);
  }
});
