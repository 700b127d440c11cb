import assert from 'node:assert/strict';
import { test } from 'node:test';
import { retryAfterMs } from '../../services/planner/model/complaint.ts';
import { completionOf, endpoint, FREE, KEY, outcomeOf, refuse, send } from './endpoint.ts';

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const LIMITED = ['rate_limited, transient', /limiting requests/];
const OVERFLOW = ['context_overflow', /CHELA_MODEL_WINDOW/];
const CREDIT = ['model_error', /exhausted credit/];
const BAD_KEY = ['model_error', /Check OPENAI_API_KEY/];

const ERRORS = {
  'a 429 for exhausted credit': [refuse(429, QUOTA, { code: 'insufficient_quota' }), ...CREDIT],
  'a 400 for exhausted credit': [refuse(400, 'Your credit balance is too low to access the API.'), ...CREDIT],
  "DashScope's quota for a minute": [
    refuse(429, 'Allocated quota exceeded, please increase your quota limit.', { code: 'insufficient_quota' }),
    ...LIMITED,
  ],
  "Gemini's quota for a minute": [send([{ error: { message: QUOTA, status: 'RESOURCE_EXHAUSTED' } }], 429), ...LIMITED],
  'a limit of tokens a minute': [refuse(429, 'Too many tokens, please wait before trying again.'), ...LIMITED],
  'a rate limit that advertises credits': [
    refuse(429, 'Rate limit exceeded. Purchase credits to raise it.'),
    ...LIMITED,
  ],
  'a 400 for a bad key': [send([{ error: { message: 'API key not valid.' } }], 400), ...BAD_KEY],
  'a 403': [send('Forbidden', 403), ...BAD_KEY],
  'a 400 for an unknown model': [refuse(400, 'Model Not Exist'), 'model_error', /CHELA_MODEL/],
  'a wrong path': [send('404 page not found', 404), 'model_error', /OPENAI_BASE_URL.*\/v1/],
  'a redirect': [
    send('', 308, { location: 'https://a.invalid/v1?k=1' }),
    'model_error',
    /to https:\/\/a.invalid\/v1\)/,
  ],
  'a filtered prompt': [refuse(400, 'Filtered.', { code: 'content_filter' }), 'model_error', /refused to answer/],
  'an overloaded server': [refuse(529, 'Overloaded'), 'model_error, transient', /HTTP 529: Overloaded/],
  'a 503 that mentions moderation': [refuse(503, 'Moderation is unavailable'), 'model_error, transient', /failed/],
  'an overflow as a 500': [refuse(500, 'the request exceeds the available context size'), ...OVERFLOW],
  'an overflow at Anthropic': [refuse(400, 'prompt is too long: 213462 tokens > 200000 maximum'), ...OVERFLOW],
  'an overflow at Gemini': [refuse(400, 'The input token count (1196265) exceeds the maximum'), ...OVERFLOW],
  'an overflow at xAI': [send({ error: "This model's maximum prompt length is 131072" }, 400), ...OVERFLOW],
  'an overflow at DashScope': [refuse(400, 'Range of input length should be [1, 30720]'), ...OVERFLOW],
  'an overflow at Moonshot': [refuse(400, 'Your request exceeded model token limit: 262144'), ...OVERFLOW],
  'an overflow that OpenRouter relays': [
    refuse(400, 'Provider returned error', { metadata: { raw: '{"message":"Input is too long"}' } }),
    ...OVERFLOW,
  ],
  'a 413 with no body': [send('', 413), ...OVERFLOW],
  'an error that echoes the prompt': [
    send({ detail: [{ loc: ['body', 'seed'], msg: 'Not an integer', input: 'context length' }] }, 422),
    'model_error',
    /rejected the request.*body.seed: Not an integer/,
  ],
};

for (const [name, [handle, outcome, words]] of Object.entries(ERRORS)) {
  test(`${name} is ${outcome}, and costs one request and no tokens`, async (t) => {
    const { complete, requests } = await endpoint(t, handle);
    const completion = await complete();
    assert.deepEqual([outcomeOf(completion), completion.tokens, requests.length], [outcome, FREE, 1]);
    assert.match(completion.failed.failure.message, words);
  });
}

test("the cost of a gateway's timeout is unknown", async (t) => {
  const completion = await completionOf(t, send('<html><title>Timeout</title></html>', 504));
  assert.deepEqual([outcomeOf(completion), completion.tokens], ['model_error, transient', undefined]);
});

test('the wait that a provider asks for is passed on', async (t) => {
  for (const status of [429, 503])
    assert.equal((await completionOf(t, send('', status, { 'retry-after': '7' }))).failed.retryAfterMs, 7000);
  const nowMs = Date.parse('2027-01-01T00:00:00Z');
  for (const [headers, said, waitMs] of [
    [{ 'retry-after': '1.5' }, '', 1500],
    [{ 'retry-after': 'Fri, 01 Jan 2027 00:00:30 GMT' }, '', 30_000],
    [{ 'retry-after': 'Thu, 31 Dec 2026 00:00:00 GMT' }, '', 0],
    [{ 'retry-after': '9', 'retry-after-ms': '250' }, '', 250],
    [{ 'retry-after': 'soon' }, '', 0],
    [{}, 'Please try again in 1m2.5s.', 62_500],
    [{}, 'Please retry in 120ms', 120],
    [{}, 'Please retry after 6 seconds.', 6000],
  ])
    assert.equal(retryAfterMs(headers, said, nowMs), waitMs, JSON.stringify([headers, said]));
});

test('no message holds the key, even where the quotation is cut', async (t) => {
  for (const padding of ['', 'x'.repeat(375), ' '.repeat(3990)]) {
    const { failed } = await completionOf(t, refuse(401, `${padding}${KEY}`));
    assert.ok(!failed.failure.message.includes(KEY.slice(0, 9)), failed.failure.message);
  }
});

test("a URL's credentials and query are sent, and appear in no message", async (t) => {
  const echo = (response) =>
    refuse(404, `${response.req.url} ${response.req.headers.authorization} p@ssword`)(response);
  const { complete, requests } = await endpoint(t, echo, {}, (host) => ({
    OPENAI_BASE_URL: `http://ann:p%40ssword@${host}/v1/?code=hush-hush`,
  }));
  const { message } = (await complete()).failed.failure;
  assert.equal(requests[0].url, '/v1/chat/completions?code=hush-hush');
  assert.equal(requests[0].headers.authorization, `Basic ${btoa('ann:p@ssword')}`);
  assert.doesNotMatch(message, new RegExp(`ssword|hush|${btoa('ann:p@ssword')}`));
});

test('a key that no header can hold fails at once', async (t) => {
  const { complete, requests } = await endpoint(t, send(''), {}, () => ({ OPENAI_API_KEY: `“${KEY}”` }));
  const completion = await complete();
  assert.deepEqual([outcomeOf(completion), requests.length], ['model_error', 0]);
  assert.match(completion.failed.failure.message, /^The key holds.*OPENAI_API_KEY/);
});
