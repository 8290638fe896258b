// Received packets, on their way from the carrier to the player. A message for each wakes the audio
// thread, so a page that may share memory between threads passes them through a ring.

/** @typedef {{ssrc: number, sequence: number, timestamp: number, payload: Uint8Array}} Packet */

const SLOTS = 64; // over a second; a packet that finds them full is lost
const SLOT_BYTES = 1500; // longer than any KLMS payload
const FIELDS = 4; // of a slot's header: the packet's three numbers and its length
const COUNTS_BYTES = 8;

/** One thread writes, and one reads. */
export class PacketRing {
  /** How many packets have been written, and read. */
  #counts;
  #headers;
  #payloads;

  /** Returns the memory for a ring, or nothing on a page that may not share any. */
  static allocate() {
    return crossOriginIsolated ? new SharedArrayBuffer(COUNTS_BYTES + SLOTS * (4 * FIELDS + SLOT_BYTES)) : undefined;
  }

  /** @param {SharedArrayBuffer} memory */
  constructor(memory) {
    this.#counts = new Uint32Array(memory, 0, 2);
    this.#headers = new Uint32Array(memory, COUNTS_BYTES, SLOTS * FIELDS);
    this.#payloads = new Uint8Array(memory, COUNTS_BYTES + this.#headers.byteLength);
  }

  /**
   * It has a MessagePort's name, so that the writer can hold either.
   * @param {Packet} packet
   */
  postMessage({ ssrc, sequence, timestamp, payload }) {
    const written = Atomics.load(this.#counts, 0);
    if (written - Atomics.load(this.#counts, 1) === SLOTS || payload.length > SLOT_BYTES) return;
    const slot = written % SLOTS;
    this.#headers.set([ssrc, sequence, timestamp, payload.length], slot * FIELDS);
    this.#payloads.set(payload, slot * SLOT_BYTES);
    Atomics.store(this.#counts, 0, written + 1);
  }

  /** @param {(packet: Packet) => void} take must not keep the payload */
  drain(take) {
    const headers = this.#headers;
    for (let read = Atomics.load(this.#counts, 1); read !== Atomics.load(this.#counts, 0); Atomics.store(this.#counts, 1, ++read)) {
      const at = (read % SLOTS) * FIELDS;
      const start = (read % SLOTS) * SLOT_BYTES;
      take({ ssrc: headers[at], sequence: headers[at + 1], timestamp: headers[at + 2], payload: this.#payloads.subarray(start, start + headers[at + 3]) });
    }
  }
}
