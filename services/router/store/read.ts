import type { Database } from '#libs/postgres/database';
import { Event } from '#proto/events';
import type { ListTasksRequest } from '#proto/queries';
import { Task } from '#proto/task';

const EVENTS = { name: 'read-events', text: 'select body from events where task_id = $1 and seq > $2 order by seq' };

export async function readEvents(database: Database, id: string, afterSeq: number): Promise<Event[]> {
  const rows = await database.query<{ body: Buffer }>(EVENTS, [id, afterSeq]);
  return rows.map(({ body }) => Event.decode(body));
}

const page = (name: string, filter: string) => ({
  name,
  text: `select id, seq, summary from tasks
         where ${filter} number < coalesce((select number from tasks where id = $2), 9223372036854775807)
         order by number desc limit $1`,
});
const ALL = page('list-tasks', '');
const IN_STATE = page('list-tasks-in-state', 'state = $3 and');

const DEFAULT_PAGE = 20;
const MAX_PAGE = 1000;

/** A page of tasks, newest first. Only those that have ended come with their summary. */
export async function readTaskPage(database: Database, { state, limit, before }: ListTasksRequest) {
  const bounds = [Math.min(limit > 0 ? limit : DEFAULT_PAGE, MAX_PAGE), before];
  const [statement, values] = state === 'state_unspecified' ? [ALL, bounds] : [IN_STATE, [...bounds, state]];
  const rows = await database.query<{ id: string; seq: number; summary: Buffer | null }>(statement, values);
  return rows.map(({ id, seq, summary }) => ({ id, seq, summary: summary && Task.decode(summary) }));
}
