// The AudioWorklet that runs the receive pipeline on the sound card's clock.

import { Pipeline } from './pipeline.js';

const STATUS_SECONDS = 0.05;

/**
 * @typedef {{type: 'start', carrier: MessagePort}
 *   | {type: 'abwe', on: boolean}
 *   | {type: 'impair', loss: number, kbps: number}} PlayerMessage
 * @typedef {{ssrc: number, sequence: number, timestamp: number, payload: ArrayBuffer}} Packet
 */

class Player extends AudioWorkletProcessor {
  #pipeline;
  #statusDue = 0;

  /** @param {{processorOptions: {module: WebAssembly.Module}}} options */
  constructor({ processorOptions }) {
    super();
    const pipeline = (this.#pipeline = new Pipeline(processorOptions.module));
    const { go } = pipeline;
    go.startReceiver(sampleRate);

    /** @param {MessageEvent<Packet>} event */
    const push = ({ data }) => go.push(currentTime, data.ssrc, data.sequence, data.timestamp, pipeline.write(data.payload));
    this.port.onmessage = (/** @type {MessageEvent<PlayerMessage>} */ { data }) => {
      if (data.type === 'start') data.carrier.onmessage = push;
      if (data.type === 'abwe') go.setABWE(Number(data.on));
      if (data.type === 'impair') go.impair(data.loss, data.kbps);
    };
  }

  /**
   * @param {Float32Array[][]} _inputs
   * @param {Float32Array[][]} outputs
   */
  process(_inputs, outputs) {
    const pipeline = this.#pipeline;
    const output = outputs[0][0];
    pipeline.go.play(currentTime, output.length);
    const { samples } = pipeline;
    for (let i = 0; i < output.length; i++) output[i] = samples[i]; // subarray would allocate

    const reportLength = pipeline.go.feedback(currentTime);
    if (reportLength > 0) this.port.postMessage({ report: pipeline.read(reportLength) });
    if (currentTime >= this.#statusDue) {
      this.#statusDue = currentTime + STATUS_SECONDS;
      this.port.postMessage({ status: pipeline.status(currentTime) });
    }
    return true;
  }
}

registerProcessor('klms-player', Player);
