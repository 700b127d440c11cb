import { z } from 'zod';
import { parse } from '../input/parse.ts';

/** The keys of the configuration file that concern models. */
export const modelsFile = {
  model: z.string().optional(),
};

const environment = z.object({
  OPENAI_BASE_URL: z.url({ protocol: /^https?$/, error: 'expected a URL such as http://127.0.0.1:8080/v1' }).optional(),
  OPENAI_API_KEY: z.string().optional(),
  CHELA_MODEL: z.string().optional(),
  CHELA_MODEL_WINDOW: z.coerce.number().int().min(1024).default(128_000),
});

export interface ModelSettings {
  /** Unset when no model is connected. */
  name: string | undefined;
  baseUrl: string;
  apiKey: string | undefined;
  windowTokens: number;
}

export function resolveModels(
  file: z.output<z.ZodObject<typeof modelsFile>>,
  variables: NodeJS.ProcessEnv,
): ModelSettings {
  const env = parse(environment, variables, 'The environment');
  return {
    name: env.CHELA_MODEL ?? file.model,
    baseUrl: env.OPENAI_BASE_URL ?? 'https://api.openai.com/v1',
    apiKey: env.OPENAI_API_KEY,
    windowTokens: env.CHELA_MODEL_WINDOW,
  };
}
