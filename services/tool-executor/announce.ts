import { z } from 'zod';
import type { BlobStore } from '#libs/blobs';
import type { Config } from '#libs/config/config';
import { estimateTokens } from '#libs/tokens';
import type { ToolSet } from '#proto/tools';
import type { Tool } from './tool.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** A schema in TypeScript's notation, which models read well and which takes a third of the tokens. */
function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join('|');
  if (schema.anyOf) return schema.anyOf.map(typeOf).join('|');
  if (schema.type === 'array') return `${typeOf((schema.items ?? {}) as Schema)}[]`;
  if (!schema.properties) return [schema.type ?? 'any'].flat().join('|').replace('integer', 'int');
  const fields = Object.entries(schema.properties).map(
    ([name, field]) => `${name}${schema.required?.includes(name) ? '' : '?'}: ${typeOf(field as Schema)}`,
  );
  return `{${fields.join(', ')}}`;
}

/** What a prompt says about `tools`: one line each. */
export function definitionsOf(tools: Tool[], config: Config): string {
  const lineOf = ({ name, schema, description }: Tool) =>
    `${name} ${typeOf(z.toJSONSchema(schema, { io: 'input' }))} ${typeof description === 'string' ? description : description(config)}`;
  return tools.map(lineOf).join('\n');
}

/** Describes `tools` for the router, which needs their effects, and stores what the planner needs. */
export async function describeToolSet(name: string, tools: Tool[], config: Config, blobs: BlobStore): Promise<ToolSet> {
  const definitions = definitionsOf(tools, config);
  return {
    name,
    effects: Object.fromEntries(tools.map((tool) => [tool.name, tool.effect])),
    definitions: await blobs.put(definitions),
    tokens: estimateTokens(definitions),
  };
}
