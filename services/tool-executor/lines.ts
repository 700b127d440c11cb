import { head } from '#libs/text';
import type { Output } from './tool.ts';

/** A file up to this size reaches the model whole. */
const PAGE_CHARACTERS = 24_000;

export const linesOf = (text: string): string[] => (text ? text.split(/(?<=\n)/) : []);

/** Lines of `text` from `start`, counting from 1. The model sees one page of them, and is told where the next begins. */
export function pageOf(text: string, start = 1, count = Infinity): Output {
  if (start === 1 && count === Infinity && text.length <= PAGE_CHARACTERS) return { text, excerpt: text };
  const lines = linesOf(text);
  if (start > lines.length) return { text: '', note: `There are only ${lines.length} lines.` };
  const asked = lines.slice(start - 1, start - 1 + count).join('');
  const page = head(asked, PAGE_CHARACTERS);
  const excerpt = page.length < asked.length ? page.slice(0, page.lastIndexOf('\n') + 1) || page : page;
  const last = start + linesOf(excerpt).length - 1;
  const cut = excerpt.length < asked.length && !excerpt.endsWith('\n') ? ' That line is cut short.' : '';
  const more = last < lines.length ? ` Use "start": ${last + 1} for more.` : '';
  return { text: asked, excerpt, note: `Lines ${start}-${last} of ${lines.length}.${cut}${more}` };
}
