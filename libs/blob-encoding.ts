import { BinaryWriter } from '@bufbuild/protobuf/wire';
import type { Blobs } from '#proto/workspace';

const [FIRST_FIELD, SECOND_FIELD] = [10, 18];

/** The same bytes as `Blobs.encode`, with each content copied once. The generated encoder copies it four times. */
export function encodeBlobs({ blobs }: Blobs): Buffer {
  const writer = new BinaryWriter();
  const parts = blobs.flatMap(({ hash, content }) => {
    const head = writer.uint32(FIRST_FIELD).string(hash).uint32(SECOND_FIELD).uint32(content.length).finish();
    return [
      writer
        .uint32(FIRST_FIELD)
        .uint32(head.length + content.length)
        .finish(),
      head,
      content,
    ];
  });
  return Buffer.concat(parts);
}
