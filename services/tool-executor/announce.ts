import type { BlobStore } from '#libs/blobs';
import type { Config } from '#libs/config/config';
import { estimateTokens } from '#libs/tokens';
import { type ToolDefinition, ToolDefinitions, type ToolSet } from '#proto/tools';
import { shapeOf, signatureOf } from './signature.ts';
import type { Tool } from './tool.ts';

export function definitionOf(tool: Tool, config: Config): ToolDefinition {
  const description = typeof tool.description === 'string' ? tool.description : tool.description(config);
  return { name: tool.name, text: `${signatureOf(tool)} ${description}`, schema: JSON.stringify(shapeOf(tool)) };
}

/** Describes `tools` for the router, which needs their effects, and stores what the planner needs. */
export async function describeToolSet(name: string, tools: Tool[], config: Config, blobs: BlobStore): Promise<ToolSet> {
  const definitions = tools.map((tool) => definitionOf(tool, config));
  return {
    name,
    effects: Object.fromEntries(tools.map((tool) => [tool.name, tool.effect])),
    definitions: await blobs.put(ToolDefinitions.encode({ tools: definitions }).finish()),
    tokens: estimateTokens(definitions.map(({ text }) => text).join('\n')),
  };
}
