/**
 * A sketch has a bit set for each run of three bytes in a text, whatever their letter case. At about an eighth of the
 * text's size it rules out most words that the text lacks, and never one that it has.
 */
export type Sketch = Int32Array;

const [LEAST_BITS, MOST_BITS] = [512, 65_536];

const hashOf = (three: number): number => Math.imul((three | 0x202020) & 0xffffff, 0x9e3779b1) >>> 16;

export function sketchOf(bytes: Buffer): Sketch {
  const bits = Math.min(MOST_BITS, Math.max(LEAST_BITS, 2 ** Math.round(Math.log2(bytes.length))));
  const sketch = new Int32Array(bits / 32);
  const mask = sketch.length - 1;
  let three = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  for (let at = 2; at < bytes.length; at++) {
    three = (three << 8) | (bytes[at] as number);
    const hash = hashOf(three);
    (sketch[(hash >>> 5) & mask] as number) |= 1 << hash;
  }
  return sketch;
}

/** What the sketch of any text with this word has. Only ASCII's cases are folded, so other cased letters give none. */
export function probesOf(word: string): number[] {
  return word.split(/(?!\p{ASCII})\p{Cased}/u).flatMap((part) => {
    const bytes = Buffer.from(part);
    return Array.from({ length: Math.max(0, bytes.length - 2) }, (_, at) => hashOf(bytes.readUIntBE(at, 3)));
  });
}

export function mayHold(sketch: Sketch, probes: readonly number[]): boolean {
  const mask = sketch.length - 1;
  for (const hash of probes) if (!((sketch[(hash >>> 5) & mask] as number) & (1 << hash))) return false;
  return true;
}
