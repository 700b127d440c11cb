/** A cautious count of tokens that needs no tokenizer: three ASCII characters make one, and any other character makes one and a half. */
export function estimateTokens(text: string): number {
  // Each character beyond ASCII takes one or two more bytes than it has UTF-16 units.
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 3 + extraBytes * 0.6);
}
