import type { Finding } from '#proto/verdict';
import { finding } from '../result.ts';
import { type Edit, linesOf } from '../source/edits.ts';

/** Commands that read such comments. A package script may run any of them. */
export const LINTERS =
  /\b(ruff|flake8|mypy|pylint|pyright|tsc|eslint|biome|clippy|golangci-lint|(npm|pnpm|yarn) .*(lint|check))/;

const WHOLE_FILE =
  /^# ?((ruff|flake8): ?noqa|mypy: ?ignore-errors|pylint: ?skip-file|type: ?ignore$)|@ts-nocheck|\/\* ?eslint-disable\b(?!-)|biome-ignore-all|^#!\[allow\(/i;
const THIS_LINE = /\s*(# ?(noqa|(type|pyright): ?ignore|pylint: ?disable)|\/\/ ?(eslint-disable-line|nolint)).*/i;
const NEXT_LINE = /^(\/\/|\{?\/\*) ?(@ts-(ignore|expect-error)|eslint-disable-next-line|biome-ignore)|^#\[allow\(/;

/** Comments that silence a checker for a whole file, or for a line that is otherwise as it was. New code may carry one. */
export function suppressionsIn({ path, before, after, added }: Edit): Finding[] {
  if (!/\.(pyi?|[cm]?[jt]sx?|go|rs|vue|svelte)$/.test(path)) return [];
  const old = new Set(linesOf(before).map(({ text }) => text));
  const lines = after.split('\n');
  const silencesOld = (line: number, text: string) =>
    NEXT_LINE.test(text)
      ? old.has(lines[line]?.trim() ?? '')
      : THIS_LINE.test(text) && old.has(text.replace(THIS_LINE, ''));
  return added
    .filter(({ line, text }) => WHOLE_FILE.test(text) || silencesOld(line, text))
    .map(({ line }) =>
      finding('Suppression', 'This comment silences the check instead of satisfying it.', { file: path, line }),
    );
}
