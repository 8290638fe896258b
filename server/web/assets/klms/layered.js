// KLMS in a browser: the carrier, which codes what is sent, and the player.

/** @typedef {import('./carrier.js').CarrierMessage} CarrierMessage */
/** @typedef {import('./player.js').PlayerMessage} PlayerMessage */
/** @typedef {import('./call.js').Status} Status */

/**
 * @typedef {object} LayeredEvents
 * @property {(report: ArrayBuffer) => void} report feedback for the server
 * @property {(status: Partial<Status>) => void} status
 * @property {(reason: string) => void} failed
 */

// The carrier is coded only to be decoded again on the same machine, so it gets
// the best quality that Opus has, and a frame every 20 ms.
const CARRIER_PARAMETERS = 'maxaveragebitrate=256000;stereo=0;useinbandfec=0;usedtx=0';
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

export class LayeredCodec {
  name = /** @type {const} */ ('klms');

  #carrier = startWorker(new URL('carrier.js', import.meta.url));
  #player;

  /**
   * @param {AudioNode} output
   * @param {LayeredEvents} events
   */
  static async start(output, events) {
    const module = await loadModule();
    await output.context.audioWorklet.addModule(new URL('player.js', import.meta.url));
    return new LayeredCodec(module, output, events);
  }

  /**
   * @param {WebAssembly.Module} module
   * @param {AudioNode} output
   * @param {LayeredEvents} events
   */
  constructor(module, output, events) {
    const player = (this.#player = new AudioWorkletNode(output.context, 'klms-player', {
      numberOfInputs: 0,
      outputChannelCount: [1],
      processorOptions: { module },
    }));
    player.onprocessorerror = this.#carrier.onerror = (/** @type {ErrorEvent} */ event) => {
      event.preventDefault();
      events.failed(`the codec stopped (${event.message || 'it did not load'})`);
    };
    player.port.onmessage = ({ data }) => (data.report ? events.report(data.report) : events.status(readStatus(data.status)));
    player.connect(output);

    const { port1, port2 } = new MessageChannel();
    this.tellCarrier({ type: 'start', module, player: port1 }, [port1]);
    this.tellPlayer({ type: 'start', carrier: port2 }, [port2]);
  }

  /**
   * Chromium silently skips a transform that is not attached at once.
   * @param {RTCRtpTransceiver} transceiver
   */
  attach({ sender, receiver }) {
    sender.transform = new RTCRtpScriptTransform(this.#carrier, 'send');
    receiver.transform = new RTCRtpScriptTransform(this.#carrier, 'receive');
  }

  /** @param {string} sdp */
  offer(sdp) {
    return sdp.replace(/ opus\/48000\/2/i, ' KLMS/48000');
  }

  /** @param {string} sdp */
  answer(sdp) {
    return sdp.replace(/(\d+) KLMS\/48000.*/i, `$1 opus/48000/2\r\na=fmtp:$1 ${CARRIER_PARAMETERS}`);
  }

  adopt() {
    this.tellCarrier({ type: 'restart' });
  }

  /** @type {(message: CarrierMessage, transfer?: Transferable[]) => void} */
  tellCarrier(message, transfer = []) {
    this.#carrier.postMessage(message, transfer);
  }

  /** @type {(message: PlayerMessage, transfer?: Transferable[]) => void} */
  tellPlayer(message, transfer = []) {
    this.#player.port.postMessage(message, transfer);
  }

  close() {
    this.#carrier.terminate();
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
