// KLMS in a browser: the carrier, which codes what is sent, and the player.

import { PacketRing } from './packets.js';

/** @typedef {import('./carrier.js').CarrierMessage} CarrierMessage */
/** @typedef {import('./carrier.js').Carrier} Carrier */
/** @typedef {import('./player.js').PlayerMessage} PlayerMessage */
/** @typedef {import('./call.js').Status} Status */

/**
 * @typedef {object} LayeredEvents
 * @property {(report: ArrayBuffer) => void} report feedback for the server
 * @property {(status: Partial<Status>) => void} status
 * @property {(reason: string) => void} failed
 */

// What the browser is told to send, as the end of an SDP line for the payload type $1. It is coded only to be
// decoded on the same machine, so Opus gets its best quality. Both give a frame every 20 ms.
const CARRIERS = {
  pcm: 'L16/48000\r\na=ptime:20',
  opus: 'opus/48000/2\r\na=fmtp:$1 maxaveragebitrate=256000;stereo=0;useinbandfec=0;usedtx=0',
};
const FEATURES = ['WebAssembly', 'AudioWorkletNode', 'AudioDecoder', 'RTCRtpScriptTransform'];
const HIGH_BANDS = /** @type {const} */ (['silent', 'off', 'estimated', 'received']);

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** Downloads and compiles the codec, once. It rejects with the reason if KLMS cannot run here. */
export async function loadModule() {
  if (!isSecureContext) throw new Error('the page is not on HTTPS');
  const missing = FEATURES.filter((name) => !(name in globalThis));
  if (missing.length > 0) throw new Error(`this browser lacks ${missing.join(' and ')}`);
  compiled ??= WebAssembly.compileStreaming(fetch(new URL('klms.wasm', import.meta.url)));
  return compiled.catch((cause) => {
    compiled = undefined;
    throw new Error('the codec could not be loaded', { cause });
  });
}

/**
 * Chromium sends plain PCM if an answer asks for it, though it offers none. That is lossless and
 * far cheaper than Opus. A connection to nowhere finds out whether this browser does.
 * @returns {Promise<Carrier>}
 */
async function chooseCarrier() {
  const peer = new RTCPeerConnection({ iceTransportPolicy: 'relay' }); // so it gathers no addresses
  try {
    const { sender } = peer.addTransceiver('audio');
    await peer.setLocalDescription();
    const sdp = peer.localDescription?.sdp.replace('setup:actpass', 'setup:active').replace(/(\d+) opus\/48000.*/i, `$1 ${CARRIERS.pcm}`);
    await peer.setRemoteDescription({ type: 'answer', sdp });
    return sender.getParameters().codecs[0].mimeType === 'audio/L16' ? 'pcm' : 'opus';
  } catch {
    return 'opus';
  } finally {
    peer.close();
  }
}

export class LayeredCodec {
  name = /** @type {const} */ ('klms');

  #worker = startWorker(new URL('carrier.js', import.meta.url));
  #player;
  #carrier;

  /**
   * @param {AudioNode} output
   * @param {LayeredEvents} events
   */
  static async start(output, events) {
    const module = await loadModule();
    const [carrier] = await Promise.all([chooseCarrier(), output.context.audioWorklet.addModule(new URL('player.js', import.meta.url))]);
    return new LayeredCodec(module, carrier, output, events);
  }

  /**
   * @param {WebAssembly.Module} module
   * @param {Carrier} carrier
   * @param {AudioNode} output
   * @param {LayeredEvents} events
   */
  constructor(module, carrier, output, events) {
    this.#carrier = carrier;
    const player = (this.#player = new AudioWorkletNode(output.context, 'klms-player', {
      numberOfInputs: 0,
      outputChannelCount: [1],
      processorOptions: { module },
    }));
    player.onprocessorerror = this.#worker.onerror = (/** @type {ErrorEvent} */ event) => {
      event.preventDefault();
      events.failed(`the codec stopped (${event.message || 'it did not load'})`);
    };
    player.port.onmessage = ({ data }) => (data.report ? events.report(data.report) : events.status(readStatus(data.status)));
    player.connect(output);

    const { port1, port2 } = new MessageChannel();
    const ring = PacketRing.allocate();
    this.tellCarrier({ type: 'start', module, port: port1, ring }, [port1]);
    this.tellPlayer({ type: 'start', port: port2, ring }, [port2]);
  }

  /**
   * Chromium silently skips a transform that is not attached at once.
   * @param {RTCRtpTransceiver} transceiver
   */
  attach({ sender, receiver }) {
    sender.transform = new RTCRtpScriptTransform(this.#worker, this.#carrier);
    receiver.transform = new RTCRtpScriptTransform(this.#worker, 'receive');
  }

  /** @param {string} sdp */
  offer(sdp) {
    return sdp.replace(/ opus\/48000\/2/i, ' KLMS/48000');
  }

  /** @param {string} sdp */
  answer(sdp) {
    return sdp.replace(/(\d+) KLMS\/48000.*/i, `$1 ${CARRIERS[this.#carrier]}`);
  }

  adopt() {
    this.tellCarrier({ type: 'restart' });
  }

  /** @type {(message: CarrierMessage, transfer?: Transferable[]) => void} */
  tellCarrier(message, transfer = []) {
    this.#worker.postMessage(message, transfer);
  }

  /** @type {(message: PlayerMessage, transfer?: Transferable[]) => void} */
  tellPlayer(message, transfer = []) {
    this.#player.port.postMessage(message, transfer);
  }

  close() {
    this.#worker.terminate();
    this.#player.port.onmessage = null;
    this.#player.disconnect();
  }
}

/**
 * A worker must come from its page's origin, but may then import from another.
 * @param {URL} script
 */
function startWorker(script) {
  if (script.origin === location.origin) return new Worker(script, { type: 'module' });
  const loader = new Blob([`import ${JSON.stringify(script)};`], { type: 'text/javascript' });
  return new Worker(URL.createObjectURL(loader), { type: 'module' });
}

/** @param {number[]} numbers in the order of the Go type bridge.Status */
function readStatus([layers, maxLayers, highBand, payloadKbps, lossPercent, recoveredFrames, concealedFrames, bufferMs]) {
  return { layers, maxLayers, highBand: HIGH_BANDS[highBand], payloadKbps, lossPercent, recoveredFrames, concealedFrames, bufferMs };
}
