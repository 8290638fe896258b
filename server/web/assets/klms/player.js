// The AudioWorklet that runs the receive pipeline on the sound card's clock.

import { PacketRing } from './packets.js';
import { Pipeline } from './pipeline.js';

const STATUS_SECONDS = 0.1;

/**
 * @typedef {{type: 'start', port: MessagePort, ring?: SharedArrayBuffer}
 *   | {type: 'abwe', on: boolean}
 *   | {type: 'impair', loss: number, kbps: number}} PlayerMessage
 */

class Player extends AudioWorkletProcessor {
  #pipeline;
  /** @type {PacketRing | undefined} */
  #ring;
  #statusDue = 0;

  /** @param {{processorOptions: {module: WebAssembly.Module}}} options */
  constructor({ processorOptions }) {
    super();
    this.#pipeline = new Pipeline(processorOptions.module);
    const { go } = this.#pipeline;
    go.startReceiver(sampleRate);

    this.port.onmessage = (/** @type {MessageEvent<PlayerMessage>} */ { data }) => {
      if (data.type === 'start') {
        data.port.onmessage = (event) => this.#push(event.data);
        this.#ring = data.ring && new PacketRing(data.ring);
      }
      if (data.type === 'abwe') go.setABWE(Number(data.on));
      if (data.type === 'impair') go.impair(data.loss, data.kbps);
    };
  }

  /** @param {import('./packets.js').Packet} packet */
  #push = ({ ssrc, sequence, timestamp, payload }) => {
    this.#pipeline.go.push(currentTime, ssrc, sequence, timestamp, this.#pipeline.write(payload));
  };

  /**
   * @param {Float32Array[][]} _inputs
   * @param {Float32Array[][]} outputs
   */
  process(_inputs, outputs) {
    const pipeline = this.#pipeline;
    const output = outputs[0][0];
    this.#ring?.drain(this.#push);
    pipeline.go.play(currentTime, output.length);
    const { samples } = pipeline;
    for (let i = 0; i < output.length; i++) output[i] = samples[i]; // subarray would allocate

    const reportLength = pipeline.go.feedback(currentTime);
    if (reportLength > 0) this.port.postMessage({ report: pipeline.read(reportLength) });
    if (currentTime >= this.#statusDue) {
      this.#statusDue = currentTime + STATUS_SECONDS;
      const statusLength = pipeline.go.updateStatus(currentTime);
      if (statusLength > 0) this.port.postMessage({ status: pipeline.readStatus(statusLength) });
    }
    return true;
  }
}

registerProcessor('klms-player', Player);
