import { Event } from '#proto/events';
import { present } from './errors.ts';

/** An event as the REST API spells it: `{ seq, atMs, type, ...fields }`. */
export function eventToJson({ seq, atMs, fact }: Event): object {
  const { $case, value } = present(fact, 'the fact of an event');
  return { seq, atMs, type: $case, ...value };
}

export function eventFromJson({ seq, atMs, type, ...value }: Record<string, unknown>): Event {
  return Event.create({ seq, atMs, fact: { $case: type, value } } as Event);
}
