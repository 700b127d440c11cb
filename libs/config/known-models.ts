import type { Provider } from './providers.ts';

type Row = [window: number, input: number, cachedInput: number, output: number];

/**
 * From the data of Pydantic's genai-prices 0.4.2, in USD per million tokens. Where a price rises with the length of the
 * prompt, the window ends at that length. Where it varies with the hour, this is the highest.
 */
const KNOWN: Partial<Record<Provider, Record<string, Row>>> = {
  openai: {
    'gpt-4o': [128_000, 2.5, 1.25, 10],
    'gpt-4o-mini': [128_000, 0.15, 0.075, 0.6],
    'gpt-4.1': [1_000_000, 2, 0.5, 8],
    'gpt-4.1-mini': [1_000_000, 0.4, 0.1, 1.6],
    'gpt-5': [400_000, 1.25, 0.125, 10],
    'gpt-5-mini': [400_000, 0.25, 0.025, 2],
    'gpt-5.4': [272_000, 2.5, 0.25, 15],
    'gpt-5.4-mini': [400_000, 0.75, 0.075, 4.5],
    'gpt-5.5': [272_000, 5, 0.5, 30],
    'gpt-5.6-luna': [272_000, 0.2, 0.02, 1.2],
    'gpt-5.6-terra': [272_000, 2, 0.2, 12],
    'gpt-5.6-sol': [272_000, 5, 0.5, 30],
    'gpt-6-luna': [272_000, 0.1, 0.01, 0.5],
    'gpt-6-sol': [272_000, 2, 0.2, 10],
    'gpt-6.1-terra': [272_000, 1, 0.05, 5],
    'gpt-6.2-sol': [272_000, 2, 0.1, 10],
  },
  anthropic: {
    'claude-haiku-4-5': [200_000, 1, 0.1, 5],
    'claude-haiku-5-5': [100_000, 0.1, 0.01, 0.5],
    'claude-sonnet-4-5': [200_000, 3, 0.3, 15],
    'claude-sonnet-4-6': [1_000_000, 3, 0.3, 15],
    'claude-sonnet-5': [1_000_000, 2, 0.2, 10],
    'claude-sonnet-5-5': [1_000_000, 2, 0.1, 10],
    'claude-sonnet-5-6': [1_000_000, 2, 0.1, 10],
    'claude-opus-5': [1_000_000, 5, 0.5, 25],
    'claude-opus-5-5': [1_000_000, 4, 0.2, 20],
    'claude-opus-5-6': [1_000_000, 4, 0.2, 20],
  },
  gemini: {
    'gemini-2.5-flash': [1_048_576, 0.3, 0.03, 2.5],
    'gemini-3.5-flash': [1_000_000, 1.5, 0.15, 9],
    'gemini-3.5-flash-lite': [1_000_000, 0.3, 0.03, 2.5],
    'gemini-3.8-flash': [1_000_000, 1.5, 0.15, 7.5],
  },
  deepseek: {
    'deepseek-flash': [1_000_000, 0.3, 0.006, 1.2],
    'deepseek-v4-flash': [1_000_000, 0.3, 0.006, 1.2],
    'deepseek-v4-pro': [1_000_000, 1.32, 0.044, 3.96],
  },
};

/** Only an exact name counts: a money limit must not rest on the price of a similar model. */
export function knownModel(provider: Provider, id: string) {
  const rows = KNOWN[provider] ?? {};
  if (!Object.hasOwn(rows, id)) return undefined;
  const [window, input, cachedInput, output] = rows[id] as Row;
  return { window, price: { input, cachedInput, output } };
}
