import { z } from 'zod';
import type { BlobStore } from '#libs/blobs';
import type { Config } from '#libs/config/config';
import { ToolDefinitions, type ToolSet } from '#proto/tools';
import type { Tool } from './tool.ts';

/** Describes `tools` for the router, which needs their effects, and stores what the planner needs. */
export async function describeToolSet(name: string, tools: Tool[], config: Config, blobs: BlobStore): Promise<ToolSet> {
  const definitions = tools.map((tool) => ({
    name: tool.name,
    description: typeof tool.description === 'string' ? tool.description : tool.description(config),
    schema: JSON.stringify(z.toJSONSchema(tool.schema, { io: 'input' })),
  }));
  return {
    name,
    effects: Object.fromEntries(tools.map((tool) => [tool.name, tool.effect])),
    definitions: await blobs.put(ToolDefinitions.encode({ tools: definitions }).finish()),
  };
}
