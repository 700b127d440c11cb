import OpenAI, { APIConnectionError, APIError } from 'openai';
import type { ModelSettings } from '#libs/config/models';
import { messageOf } from '#libs/errors';
import { ellipsis } from '#libs/text';
import type { FailureKind } from '#proto/failure';
import { CallFailure } from '#proto/planner';
import type { Message } from './prompt.ts';

const CALL_MS = 10 * 60_000;

export type Completion =
  { text: string; cutOff: boolean; inputTokens?: number; outputTokens?: number } | { failed: CallFailure };

const failed = (kind: FailureKind, message: string, transient = false) => ({
  failed: CallFailure.create({ failure: { kind, message }, transient }),
});

export function connectModel({ name, baseUrl, apiKey }: ModelSettings) {
  const client = new OpenAI({ baseURL: baseUrl, apiKey: apiKey ?? 'none', maxRetries: 0, timeout: CALL_MS });

  function explain(error: unknown): Completion {
    const said = ellipsis(apiKey ? messageOf(error).replaceAll(apiKey, '[key]') : messageOf(error), 400);
    if (error instanceof APIConnectionError)
      return failed(
        'model_error',
        `Cannot reach the model at ${baseUrl}. Check OPENAI_BASE_URL and that the server runs.`,
        true,
      );
    const status = error instanceof APIError ? error.status : 500;
    if (status === 401 || status === 403)
      return failed('model_error', `The model's provider refused the key (${said}). Check OPENAI_API_KEY.`);
    if (status === 429) return failed('rate_limited', `The model's provider is limiting requests (${said}).`, true);
    return failed('model_error', `The model call failed (${said}).`, status >= 500);
  }

  return async (messages: Message[], maxTokens: number, signal: AbortSignal): Promise<Completion> => {
    if (!name)
      return failed(
        'setup_failed',
        'No model is connected. Set CHELA_MODEL, OPENAI_BASE_URL and OPENAI_API_KEY where Chela starts.',
      );
    try {
      const { choices, usage } = await client.chat.completions.create(
        { model: name, messages, max_tokens: maxTokens },
        { signal },
      );
      const [choice] = choices;
      return {
        text: choice?.message.content ?? '',
        cutOff: choice?.finish_reason === 'length',
        inputTokens: usage?.prompt_tokens,
        outputTokens: usage?.completion_tokens,
      };
    } catch (error) {
      signal.throwIfAborted();
      return explain(error);
    }
  };
}
