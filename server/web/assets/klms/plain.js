// The fallback: the browser's own Opus, which the server's gateway transcodes.

const FRAME_SAMPLES = 960;

export class PlainCodec {
  name = /** @type {const} */ ('opus');

  #output;
  // Chromium decodes a remote track only while a media element plays it.
  #element = Object.assign(new Audio(), { muted: true, autoplay: true });
  /** @type {AudioNode | undefined} */
  #source;
  /** @type {any} */
  #last;

  /** @param {AudioNode} output */
  constructor(output) {
    this.#output = output;
  }

  attach() {}

  /** @param {string} sdp */
  offer(sdp) {
    return sdp;
  }

  /** @param {string} sdp */
  answer(sdp) {
    return sdp;
  }

  /** @param {RTCRtpTransceiver} transceiver */
  adopt({ receiver }) {
    this.close();
    const mediaStream = (this.#element.srcObject = new MediaStream([receiver.track]));
    this.#source = new MediaStreamAudioSourceNode(/** @type {AudioContext} */ (this.#output.context), { mediaStream });
    this.#source.connect(this.#output);
  }

  /**
   * Describes the time since the last call, by the browser's statistics.
   * @param {any[]} stats
   * @returns {Partial<import('./call.js').Status>}
   */
  status(stats) {
    const last = this.#last;
    const now = (this.#last = stats.find(({ type }) => type === 'inbound-rtp'));
    if (!now || !last) return {};
    const change = (/** @type {string} */ field) => Math.max(now[field] - last[field], 0) || 0;
    const ratio = (/** @type {number} */ part, /** @type {number} */ whole) => (whole ? part / whole : 0);
    return {
      payloadKbps: ratio(8 * change('bytesReceived'), change('timestamp')),
      lossPercent: ratio(100 * change('packetsLost'), change('packetsLost') + change('packetsReceived')),
      concealedFrames: Math.round((now.concealedSamples - now.silentConcealedSamples) / FRAME_SAMPLES) || 0,
      bufferMs: ratio(1000 * change('jitterBufferDelay'), change('jitterBufferEmittedCount')),
    };
  }

  close() {
    this.#source?.disconnect();
    this.#element.srcObject = this.#last = null;
  }
}
