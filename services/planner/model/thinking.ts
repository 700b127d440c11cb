const OPENING = /^\s*(?:<(think|thinking|thought|reasoning)>|\[THINK\])/;
/** A JSON string holds no line break, so a tag beside one is never part of a plan. */
const LATER_OPENING = /^<think>/m;
const CLOSING = /^<\/think>|<\/think>\r?\n/m;

/** Removes a model's reasoning from its answer, and leaves alone the same tags inside a plan's strings. */
export function withoutThinking(answer: string): string {
  let text = answer;
  for (let opening = OPENING.exec(text); opening; opening = OPENING.exec(text)) {
    const closing = opening[1] ? `</${opening[1]}>` : '[/THINK]';
    const end = text.indexOf(closing);
    if (end === -1) return '';
    text = text.slice(end + closing.length);
  }
  // Where the chat template opens the block, the answer holds only its end.
  const closing = CLOSING.exec(text);
  if (closing) {
    const start = LATER_OPENING.exec(text.slice(0, closing.index))?.index ?? 0;
    text = text.slice(0, start) + text.slice(closing.index + closing[0].length);
  }
  return text === answer ? text : text.trim();
}
