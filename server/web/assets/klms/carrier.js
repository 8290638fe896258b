// The worker that puts KLMS into the browser's own RTP stream. The browser
// believes that it sends and receives Opus; this swaps the payloads.

import { Pipeline } from './pipeline.js';

const CARRIER_RATE = 48000;

/**
 * @typedef {{type: 'start', module: WebAssembly.Module, player: MessagePort}
 *   | {type: 'restart'}
 *   | {type: 'backward', on: boolean}
 *   | {type: 'plan', bytes: ArrayBuffer}} CarrierMessage
 */

/** @type {PromiseWithResolvers<{pipeline: Pipeline, player: MessagePort}>} */
const started = Promise.withResolvers();
let backward = false;

addEventListener('message', (/** @type {MessageEvent<CarrierMessage>} */ { data }) => {
  if (data.type === 'start') {
    const pipeline = new Pipeline(data.module);
    pipeline.go.startSender(CARRIER_RATE);
    started.resolve({ pipeline, player: data.player });
  }
  started.promise.then(({ pipeline }) => {
    if (data.type === 'plan') return pipeline.go.control(pipeline.write(data.bytes));
    if (data.type === 'restart') pipeline.go.startSender(CARRIER_RATE); // the last plan was for another link
    if (data.type === 'backward') backward = data.on;
    pipeline.go.setBackward(Number(backward));
  });
});

addEventListener('rtctransform', async (event) => {
  const { readable, writable, options } = /** @type {RTCTransformEvent} */ (event).transformer;
  const { pipeline, player } = await started.promise;
  // Both streams end with an error when the connection does.
  const pipe = options === 'send' ? readable.pipeThrough(recoder(pipeline)).pipeTo(writable) : readable.pipeTo(forwarder(player));
  pipe.catch(() => {});
});

/**
 * Decodes each carrier frame, which the browser has already cleared of echo,
 * and sends KLMS in its place. No frame leaves as Opus.
 * @param {Pipeline} pipeline
 * @returns {TransformStream<RTCEncodedAudioFrame, RTCEncodedAudioFrame>}
 */
function recoder(pipeline) {
  /** @type {(audio: AudioData) => void} */
  let deliver;
  const decoder = new AudioDecoder({ output: (audio) => deliver(audio), error: reportError });
  decoder.configure({ codec: 'opus', sampleRate: CARRIER_RATE, numberOfChannels: 1 });
  let microseconds = 0;

  /** @type {(frame: RTCEncodedAudioFrame) => Promise<ArrayBuffer>} */
  async function recode({ data }) {
    /** @type {AudioData} */
    const audio = await new Promise((resolve) => {
      deliver = resolve;
      decoder.decode(new EncodedAudioChunk({ type: 'key', timestamp: microseconds, data }));
    });
    const { numberOfFrames, duration } = audio;
    microseconds += duration;
    audio.copyTo(pipeline.samples, { planeIndex: 0, format: 'f32-planar' });
    audio.close();
    return pipeline.read(pipeline.go.encode(numberOfFrames));
  }

  return new TransformStream({
    async transform(frame, output) {
      if (frame.data.byteLength === 0) return;
      try {
        frame.data = await recode(frame);
      } catch (error) {
        return reportError(error);
      }
      // The payload is empty in a pause, and while a longer packet fills.
      if (frame.data.byteLength > 0) output.enqueue(frame);
    },
  });
}

/**
 * Hands each packet to the player as it arrives. The browser's decoder gets none.
 * @param {MessagePort} player
 * @returns {WritableStream<RTCEncodedAudioFrame>}
 */
function forwarder(player) {
  return new WritableStream({
    write(frame) {
      const { synchronizationSource: ssrc, sequenceNumber: sequence, rtpTimestamp = frame.timestamp } = frame.getMetadata();
      player.postMessage({ ssrc, sequence, timestamp: rtpTimestamp, payload: frame.data });
    },
  });
}
