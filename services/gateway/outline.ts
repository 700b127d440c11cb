import { posix } from 'node:path';
import { plural } from '#libs/text';
import type { Entry } from '#proto/workspace';

const MAX_CHARACTERS = 1800;

/** Files grouped by folder, with folders below `depth` summed up and at most `names` names a line. */
function render(paths: string[], depth: number, names: number): string {
  const groups = Map.groupBy(paths, (path) => path.split('/').slice(0, -1).slice(0, depth).join('/'));
  const lines = groups.entries().map(([folder, members]) => {
    const shown = members
      .filter((path) => posix.dirname(path) === (folder || '.'))
      .slice(0, folder ? names : names + 20);
    const hidden = members.length - shown.length;
    const items = [
      ...shown.map((path) => posix.basename(path)),
      ...(hidden > 0 ? [`(${plural(hidden, shown.length > 0 ? 'more file' : 'file')})`] : []),
    ];
    return `${folder || '.'}/: ${items.join(', ')}`;
  });
  return [...lines].sort().join('\n');
}

/** A map of the workspace for the first prompt: every path if they fit, and ever less detail until they do. */
export function outlineOf(entries: Entry[]): string {
  const paths = entries.map(({ path }) => path).sort();
  if (paths.length <= 40) return paths.join('\n');
  const detailed: [number, number][] =
    paths.length <= 2000
      ? [
          [9, 40],
          [9, 12],
          [3, 8],
        ]
      : [];
  for (const [depth, names] of [...detailed, [2, 6], [2, 0], [1, 4]] satisfies [number, number][]) {
    const outline = render(paths, depth, names);
    if (outline.length <= MAX_CHARACTERS) return outline;
  }
  const outline = render(paths, 1, 0);
  if (outline.length <= MAX_CHARACTERS) return outline;
  return `${outline.slice(0, outline.lastIndexOf('\n', MAX_CHARACTERS) + 1)}… ${plural(paths.length, 'file')} in all`;
}
