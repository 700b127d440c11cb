import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../../workspace/paths.ts';
import { BadReport } from '../report.ts';

const MAX_REPORT_BYTES = 128 << 20;

/** A file that a sandbox left in `dir`. It may be a link out of it, a pipe, or huge. */
export function readLeftFile(dir: string, path: string): string {
  let file: string;
  try {
    file = realpathSync(join(dir, path));
  } catch {
    throw new BadReport('it was not written');
  }
  const stats = statSync(file);
  if (!isInside(file, realpathSync(dir)) || !stats.isFile()) throw new BadReport('it is not a plain file');
  if (stats.size > MAX_REPORT_BYTES) throw new BadReport('it is too large');
  return new TextDecoder().decode(readFileSync(file));
}
