import picomatch from 'picomatch';
import type { TaskSpec } from '#proto/spec';
import type { Difference } from './snapshot.ts';

/** A pattern matches the path that it spells, a glob's matches, and everything inside a folder that it names. */
export function matcher(patterns: readonly string[]): (path: string) => boolean {
  if (patterns.includes('')) return () => true;
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true, nonegate: true },
  );
  return (path) => patterns.includes(path) || matches(path);
}

/**
 * Returns a judge of changes against the task's base: it gives the reason why one is not allowed.
 * The executor asks before it commits, and the verifier asks again by itself.
 */
export function changePolicy({
  scope,
  protect,
  deliverables,
}: TaskSpec): (difference: Difference) => string | undefined {
  const isProtected = matcher(protect);
  const inScope = scope.length > 0 ? matcher([...scope, ...deliverables]) : () => true;
  return ({ path }) => {
    if (isProtected(path)) return `${path} is protected and must stay as it is.`;
    return inScope(path)
      ? undefined
      : `${path} is outside the task's scope. Only these may change: ${scope.join(', ')}.`;
  };
}
