import { z } from 'zod';
import { splice } from '../splice.ts';
import { defineTool } from '../tool.ts';

export const editFile = defineTool({
  name: 'edit_file',
  description: 'Replace `old`, which must occur exactly once in the file, with `new`.',
  schema: z.strictObject({ path: z.string(), old: z.string(), new: z.string() }),
  effect: 'workspace',
  async run(args, { files }) {
    const entry = await files.file(args.path);
    files.write(entry.path, splice(await files.content(entry), args));
    return '';
  },
});
