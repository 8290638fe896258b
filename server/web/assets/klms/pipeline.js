// Typed access to the Go pipelines in klms.wasm. Data crosses in three arrays
// that the module owns.

import { instantiate } from './wasi.js';

/**
 * Times are seconds on the AudioContext's clock.
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {() => number} bytesAddress
 * @property {() => number} samplesAddress
 * @property {() => number} statusAddress
 * @property {() => number} capacity of the bytes and of the samples
 * @property {(sampleRate: number) => void} startSender
 * @property {(on: number) => void} setBackward
 * @property {(samples: number) => number} encode returns the payload's length
 * @property {(bytes: number) => void} control
 * @property {(sampleRate: number) => void} startReceiver
 * @property {(on: number) => void} setABWE
 * @property {(loss: number, kbps: number) => void} impair
 * @property {(now: number, ssrc: number, sequence: number, timestamp: number, bytes: number) => void} push
 * @property {(now: number, samples: number) => void} play
 * @property {(now: number) => number} feedback returns the report's length
 * @property {(now: number) => number} updateStatus returns how many numbers it wrote, which is 0 if none changed
 */

export class Pipeline {
  #bytes = new Uint8Array();
  #samples = new Float32Array();

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    this.go = /** @type {Exports} */ (/** @type {unknown} */ (instantiate(module)));
  }

  // A view empties when the module's memory grows, and is then made again.

  get bytes() {
    const { go } = this;
    if (this.#bytes.length === 0) this.#bytes = new Uint8Array(go.memory.buffer, go.bytesAddress(), go.capacity());
    return this.#bytes;
  }

  get samples() {
    const { go } = this;
    if (this.#samples.length === 0) this.#samples = new Float32Array(go.memory.buffer, go.samplesAddress(), go.capacity());
    return this.#samples;
  }

  /**
   * Copies a message in and returns its length. One that cannot fit is passed as empty.
   * @param {Uint8Array} message
   */
  write(message) {
    if (message.length > this.bytes.length) return 0;
    this.bytes.set(message);
    return message.length;
  }

  /**
   * Copies a message out.
   * @param {number} length
   */
  read(length) {
    return this.bytes.slice(0, length).buffer;
  }

  /**
   * Copies the status out.
   * @param {number} length
   */
  readStatus(length) {
    const address = this.go.statusAddress();
    return [...new Float64Array(this.go.memory.buffer, address, length)];
  }
}
