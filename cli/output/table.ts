import { dim, print, styleForStdout } from './style.ts';

/** Prints aligned columns. `paint` colours a cell after it has been padded. */
export function printTable(
  header: string[],
  rows: string[][],
  paint = (cell: string, _row: number, _column: number) => cell,
): void {
  styleForStdout();
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const padded = (row: string[]) =>
    row.map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell));
  print(dim(padded(header).join('  ')));
  for (const [index, row] of rows.entries())
    print(
      padded(row)
        .map((cell, column) => paint(cell, index, column))
        .join('  '),
    );
}
