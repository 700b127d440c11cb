import { hash } from 'node:crypto';
import type { Blob } from '#proto/workspace';

export const hashOf = (content: Uint8Array | string): string => hash('sha256', content);

export function blobOf(content: Uint8Array | string): Blob {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return { hash: hashOf(bytes), content: bytes };
}
