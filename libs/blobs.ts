import { LRUCache } from 'lru-cache';
import { MemoryServiceService } from '#proto/memory';
import type { Blob } from '#proto/workspace';
import { batches, inParallel } from './batches.ts';
import { encodeBlobs } from './blob-encoding.ts';
import { present } from './errors.ts';
import { blobOf } from './hash.ts';
import { type Client, connectRpc } from './rpc/client.ts';

const CACHE_BYTES = 16 << 20;

export const MEMORY_CONTRACT: MemoryServiceService = {
  ...MemoryServiceService,
  putBlobs: { ...MemoryServiceService.putBlobs, requestSerialize: encodeBlobs },
  getBlobs: { ...MemoryServiceService.getBlobs, responseSerialize: encodeBlobs },
};

/** The memory service's blobs. They never change, so small ones are cached. */
export class BlobStore implements Disposable {
  readonly memory: Client<MemoryServiceService>;
  readonly #cache = new LRUCache<string, Buffer>({
    maxSize: CACHE_BYTES,
    maxEntrySize: 1 << 20,
    sizeCalculation: (content) => content.length + 200,
  });

  constructor(address: string, token: string) {
    this.memory = connectRpc(MEMORY_CONTRACT, 'memory service', address, token);
  }

  async get(blobHash: string): Promise<Buffer> {
    return this.#cache.get(blobHash) ?? present((await this.getMany([blobHash])).get(blobHash), 'a blob');
  }

  /** One round trip, so the caller keeps the total size in bounds. */
  async getMany(hashes: string[]): Promise<Map<string, Buffer>> {
    const found = new Map<string, Buffer>();
    const wanted = [...new Set(hashes)].filter((blobHash) => {
      const cached = this.#cache.get(blobHash);
      if (cached) found.set(blobHash, cached);
      return !cached;
    });
    if (wanted.length === 0) return found;
    for (const blob of (await this.memory.getBlobs({ hashes: wanted })).blobs) {
      // A copy, so that the cache does not hold on to the whole response.
      const content = Buffer.from(blob.content);
      found.set(blob.hash, content);
      this.#cache.set(blob.hash, content);
    }
    return found;
  }

  async missing(hashes: string[]): Promise<string[]> {
    const { sizes } = await this.memory.measureBlobs({ hashes });
    return hashes.filter((blobHash) => sizes[blobHash] === undefined);
  }

  async put(content: Uint8Array | string): Promise<string> {
    const blob = blobOf(content);
    await this.putMany([blob]);
    return blob.hash;
  }

  async putMany(blobs: Iterable<Blob>): Promise<void> {
    const runs = batches(blobs, (blob) => blob.content.length);
    await inParallel(runs, 2, (batch) => this.memory.putBlobs({ blobs: batch }));
  }

  [Symbol.dispose](): void {
    this.memory[Symbol.dispose]();
  }
}
