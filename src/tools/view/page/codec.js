// Reads the bytes that `film/codec.rs` writes.

export class Reader {
  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  unsigned() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) return value;
    }
  }

  signed() {
    return unfold(this.unsigned());
  }

  /** @param {number} period */
  series(period) {
    const values = new Int32Array(this.unsigned());
    for (let k = 0; k < values.length; k++) {
      values[k] = this.signed() + (k < period ? 0 : values[k - period]);
    }
    return values;
  }

  /** Skips a list of pairs. @returns {Section} */
  section() {
    const length = this.unsigned();
    this.at += length;
    return [this.at - length, this.at];
  }
}

/** @typedef {[start: number, end: number]} Section */

/** @param {number} value */
function unfold(value) {
  return (value >>> 1) ^ -(value & 1);
}

/**
 * @param {Uint8Array} bytes
 * @param {Section} section
 * @param {(place: number, number: number) => void} visit
 */
export function visitPairs(bytes, [start, end], visit) {
  const reader = new Reader(bytes, start);
  for (let place = 0; reader.at < end;) {
    const head = reader.unsigned();
    const gap = unfold(head >>> 1);
    const number = reader.signed();
    for (let repeats = head & 1 ? reader.unsigned() : 0; repeats >= 0; repeats--) {
      visit((place += gap), number);
    }
  }
}

/** @param {string} base64 */
export async function unpack(base64) {
  const text = atob(base64.trim());
  const packed = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) packed[k] = text.charCodeAt(k);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
