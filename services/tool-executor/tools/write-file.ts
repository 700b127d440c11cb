import { z } from 'zod';
import { defineTool } from '../tool.ts';

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create or replace a file.',
  schema: z.strictObject({ path: z.string(), content: z.string() }),
  effect: 'workspace',
  async run({ path, content }, { files }) {
    files.write(await files.resolve(path), Buffer.from(content));
    return '';
  },
});
