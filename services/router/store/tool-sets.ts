import { UserError } from '#libs/errors';
import type { Database } from '#libs/postgres/database';
import { ToolSet } from '#proto/tools';

const SAVE = {
  name: 'save-tool-set',
  text: 'insert into tool_sets values ($1, $2) on conflict (name) do update set body = excluded.body',
};
const LOAD = { name: 'load-tool-sets', text: 'select body from tool_sets order by name' };

/** How long a replica may miss a tool set that was announced to another. */
const FRESH_MS = 2000;

/** The tools that executors have announced. A task keeps the catalogue that it was submitted with. */
export function toolCatalogue(database: Database) {
  let known: ToolSet[] = [];
  let loadedAtMs = 0;
  return {
    async announce(toolSet: ToolSet): Promise<void> {
      await database.query(SAVE, [toolSet.name, Buffer.from(ToolSet.encode(toolSet).finish())]);
      loadedAtMs = 0;
    },

    async current(): Promise<ToolSet[]> {
      if (known.length === 0 || Date.now() - loadedAtMs > FRESH_MS) {
        known = (await database.query<{ body: Buffer }>(LOAD)).map(({ body }) => ToolSet.decode(body));
        loadedAtMs = Date.now();
      }
      if (known.length === 0)
        throw new UserError(
          'No tool-executor has joined yet. Start one with `chela serve tool-executor`.',
          'unavailable',
        );
      return known;
    },
  };
}
