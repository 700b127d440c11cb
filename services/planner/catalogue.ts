import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import type { BlobStore } from '#libs/blobs';
import { type ToolDefinition, ToolDefinitions, type ToolSet } from '#proto/tools';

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

const lineOf = ({ name, description, schema }: ToolDefinition) =>
  `${name} ${typeOf(JSON.parse(schema))} ${description}`;

/** Returns the prompt's list of a task's tools. */
export function toolLister(blobs: Pick<BlobStore, 'get'>): (toolSets: ToolSet[]) => Promise<string> {
  const lists = new LRUCache<string, string>({
    max: 100,
    fetchMethod: async (hash) =>
      ToolDefinitions.decode(await blobs.get(hash))
        .tools.map(lineOf)
        .join('\n'),
  });
  return async (toolSets) =>
    (await Promise.all(toolSets.map(({ definitions }) => lists.forceFetch(definitions)))).join('\n');
}
