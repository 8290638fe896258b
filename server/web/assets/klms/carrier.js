// The worker that puts KLMS into the browser's own RTP stream. The browser
// believes that it sends and receives a codec of its own; this swaps the payloads.

import { PacketRing } from './packets.js';
import { Pipeline } from './pipeline.js';

const CARRIER_RATE = 48000;
const FRAME_MICROSECONDS = 20_000;
const FULL_SCALE = 32768;
const READERS = { pcm: readPCM, opus: readOpus };

/**
 * @typedef {{type: 'start', module: WebAssembly.Module, port: MessagePort, ring?: SharedArrayBuffer}
 *   | {type: 'restart'}
 *   | {type: 'backward', on: boolean}
 *   | {type: 'plan', bytes: ArrayBuffer}} CarrierMessage
 */

/**
 * A Reader takes the audio out of each frame to be sent, which the browser has already cleared of echo.
 * @typedef {(pipeline: Pipeline, send: Send) => Take} Reader
 * @typedef {(frame: RTCEncodedAudioFrame) => void} Take
 * @typedef {(frame: RTCEncodedAudioFrame, samples: number) => void} Send
 * @typedef {keyof typeof READERS} Carrier
 */

/** @type {PromiseWithResolvers<{pipeline: Pipeline, player: MessagePort | PacketRing}>} */
const started = Promise.withResolvers();
let backward = false;

addEventListener('message', (/** @type {MessageEvent<CarrierMessage>} */ { data }) => {
  if (data.type === 'start') {
    const pipeline = new Pipeline(data.module);
    pipeline.go.startSender(CARRIER_RATE);
    started.resolve({ pipeline, player: data.ring ? new PacketRing(data.ring) : data.port });
  }
  started.promise.then(({ pipeline }) => {
    if (data.type === 'plan') return pipeline.go.control(pipeline.write(new Uint8Array(data.bytes)));
    if (data.type === 'restart') pipeline.go.startSender(CARRIER_RATE); // the last plan was for another link
    if (data.type === 'backward') backward = data.on;
    pipeline.go.setBackward(Number(backward));
  });
});

addEventListener('rtctransform', async (event) => {
  const { readable, writable, options } = /** @type {RTCTransformEvent} */ (event).transformer;
  const { pipeline, player } = await started.promise;
  const take = options === 'receive' ? forwarder(player) : READERS[/** @type {Carrier} */ (options)](pipeline, encoder(pipeline, writable));
  // The stream ends with an error when the connection does.
  for (const frames = readable.getReader(); ; ) {
    const { value: frame } = await frames.read().catch(() => ({ value: undefined }));
    if (!frame) return;
    try {
      take(frame);
    } catch (error) {
      return reportError(error);
    }
  }
});

/**
 * Sends KLMS in place of a frame whose audio is in the pipeline's samples. No frame leaves as it came.
 * @param {Pipeline} pipeline
 * @param {WritableStream<RTCEncodedAudioFrame>} network
 * @returns {Send}
 */
function encoder(pipeline, network) {
  const writer = network.getWriter();
  return (frame, samples) => {
    const length = pipeline.go.encode(samples);
    if (length === 0) return; // in a pause, and while a longer packet fills
    frame.data = pipeline.read(length);
    writer.write(frame).catch(() => {});
  };
}

/** @type {Reader} */
function readPCM(pipeline, send) {
  return (frame) => {
    const pcm = new DataView(frame.data);
    const { samples } = pipeline;
    const count = pcm.byteLength / 2;
    for (let i = 0; i < count; i++) samples[i] = pcm.getInt16(2 * i) / FULL_SCALE;
    send(frame, count);
  };
}

/** @type {Reader} */
function readOpus(pipeline, send) {
  /** @type {RTCEncodedAudioFrame[]} */
  const decoding = [];
  let timestamp = 0;
  const decoder = new AudioDecoder({
    output(audio) {
      const { numberOfFrames } = audio;
      audio.copyTo(pipeline.samples, { planeIndex: 0, format: 'f32-planar' });
      audio.close();
      send(/** @type {RTCEncodedAudioFrame} */ (decoding.shift()), numberOfFrames);
    },
    error: reportError,
  });
  decoder.configure({ codec: 'opus', sampleRate: CARRIER_RATE, numberOfChannels: 1 });
  return (frame) => {
    const { data } = frame;
    if (data.byteLength === 0) return;
    decoding.push(frame);
    decoder.decode(new EncodedAudioChunk({ type: 'key', timestamp: (timestamp += FRAME_MICROSECONDS), data }));
  };
}

/**
 * Hands each packet to the player as it arrives. The browser's decoder gets none.
 * @param {MessagePort | PacketRing} player
 * @returns {Take}
 */
function forwarder(player) {
  return (frame) => {
    const { synchronizationSource: ssrc = 0, sequenceNumber: sequence = 0, rtpTimestamp = frame.timestamp } = frame.getMetadata();
    player.postMessage({ ssrc, sequence, timestamp: rtpTimestamp, payload: new Uint8Array(frame.data) });
  };
}
