import assert from 'node:assert/strict';
import { test } from 'node:test';
import { z } from 'zod';
import { modelsFile, resolveModels } from '#libs/config/models';
import { parse } from '#libs/input/parse';

const resolve = (file, env = {}) => resolveModels(parse(z.strictObject(modelsFile), file, 'config.yaml'), env);
const keysOf = (file, env) => Object.values(resolve(file, env)).map((model) => model?.apiKey);
const OWN = 'https://own.invalid/v1';
const KEYS = { OPENAI_API_KEY: 'openai', DEEPSEEK_API_KEY: 'deepseek', OTHER_KEY: 'other' };

test('a provider is recognised by its address, however that is written', () => {
  for (const [address, provider, baseUrl = address] of [
    ['https://api.anthropic.com', 'anthropic', 'https://api.anthropic.com/v1'],
    ['https://openrouter.ai/api/v1/chat/completions', 'openrouter', 'https://openrouter.ai/api/v1'],
    ['https://dashscope.aliyuncs.com/compatible-mode/v1', 'qwen'],
    ['http://gpu.invalid:11434/', 'ollama', 'http://gpu.invalid:11434/v1'],
    ['https://api.openai.com.own.invalid/v1', 'compatible'],
    ['http://127.0.0.1:8080/v1', 'compatible'],
  ]) {
    const { primary } = resolve({ model: 'a' }, { OPENAI_BASE_URL: address });
    assert.deepEqual([primary.provider, primary.baseUrl], [provider, baseUrl]);
  }
});

test('the environment wins over the file', () => {
  const file = { model: 'a', models: { b: { provider: 'vllm', window: 9000, price: { input: 1, output: 2 } } } };
  const env = { CHELA_MODEL: 'b', OPENAI_BASE_URL: OWN, OPENAI_API_KEY: ' k\n', CHELA_MODEL_WINDOW: '4000' };
  assert.partialDeepStrictEqual(resolve(file, env).primary, {
    name: 'b',
    provider: 'vllm',
    baseUrl: OWN,
    apiKey: 'k',
    windowTokens: 4000,
    maxOutputTokens: 1000,
    price: { input: 1, cachedInput: 1, output: 2 },
  });
});

test("a fallback shares the default endpoint unless it has its own, and never the primary's window", () => {
  const env = { CHELA_MODEL: 'a', OPENAI_BASE_URL: OWN, CHELA_MODEL_WINDOW: '4000', ...KEYS };
  assert.partialDeepStrictEqual(resolve({ fallback: 'b' }, env).fallback, {
    baseUrl: OWN,
    apiKey: 'openai',
    windowTokens: 128_000,
  });
  assert.partialDeepStrictEqual(resolve({ fallback: 'b', models: { b: { provider: 'deepseek' } } }, env).fallback, {
    baseUrl: 'https://api.deepseek.com/v1',
    apiKey: 'deepseek',
  });
});

test('a key goes only where it was given for', () => {
  const withEntry = (a, env) => keysOf({ model: 'a', models: { a } }, { ...KEYS, ...env })[0];
  const moved = { OPENAI_BASE_URL: OWN, OPENAI_API_KEY: undefined };
  assert.equal(withEntry({}), 'openai');
  assert.equal(withEntry({ provider: 'deepseek' }), 'deepseek');
  assert.equal(withEntry({ baseUrl: OWN, keyVariable: 'OTHER_KEY' }), 'other');
  assert.equal(withEntry({ provider: 'anthropic' }), undefined);
  assert.equal(withEntry({ provider: 'ollama' }), undefined);
  assert.equal(withEntry({ baseUrl: OWN }), undefined);
  assert.equal(withEntry({ provider: 'openai', baseUrl: OWN }), undefined);
  assert.equal(withEntry({ provider: 'deepseek' }, moved), undefined);
  assert.equal(withEntry({ provider: 'deepseek', keyVariable: 'OTHER_KEY' }, moved), undefined);
  assert.equal(withEntry({ provider: 'deepseek', keyVariable: 'UNSET' }), undefined);
  assert.equal(withEntry({ provider: 'vllm' }, { ...moved, VLLM_API_KEY: 'vllm' }), undefined);
  const file = { model: 'a', fallback: 'b', models: { b: { provider: 'openai' } } };
  assert.deepEqual(keysOf(file, { ...KEYS, OPENAI_BASE_URL: OWN }), ['openai', undefined]);
});

test("a listed price holds only on the provider's own host, and within the listed window", () => {
  const priceOf = (model, env) => resolve({ model }, env).primary.price;
  assert.deepEqual(priceOf('gpt-5.4'), { input: 2.5, cachedInput: 0.25, output: 15 });
  assert.equal(priceOf('gpt-5.4', { CHELA_MODEL_WINDOW: '1000000' }), undefined);
  assert.equal(priceOf('gpt-5.4', { OPENAI_BASE_URL: OWN, CHELA_PROVIDER: 'openai' }), undefined);
  assert.equal(priceOf('gpt-5.4-pro'), undefined);
});

test('a key or an address with no model name says what is missing', () => {
  for (const [name, value] of Object.entries({ OPENAI_API_KEY: 'k', OPENAI_BASE_URL: OWN })) {
    const { primary, missing } = resolve({}, { [name]: value });
    assert.equal(primary, undefined);
    assert.match(missing, new RegExp(`${name} is set.*CHELA_MODEL`));
  }
});

test('a mistake in the file is named', () => {
  for (const [file, words] of [
    [{ provider: 'llamacpp' }, /Did you mean "llama.cpp"/],
    [{ models: { a: { windw: 1 } } }, /Did you mean "window"/],
    [{ models: { a: { keyVariable: 'sk-abc' } } }, /not the key itself/],
    [{ models: { a: { parameters: { max_tokens: 1 } } } }, /maxOutput/],
    [{ model: 'a', provider: 'compatible' }, /no address/],
  ])
    assert.throws(() => resolve(file), words);
});
