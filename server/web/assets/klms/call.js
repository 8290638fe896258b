// A KLMS call from a browser, with no user interface.

import { Media } from './media.js';

/**
 * One object stands for a person for as long as they are in the room.
 * @typedef {object} Participant
 * @property {number} id
 * @property {string} name their own text: never show it as markup
 * @property {boolean} self
 * @property {boolean} muted their microphone is off
 * @property {boolean} speaking
 * @property {'auto' | 'pin' | 'mute'} preference yours, about hearing them
 */

const HIGH_BANDS = /** @type {const} */ (['silent', 'off', 'estimated', 'received']);
const ROUND_TRIP_POLL_MS = 2000;
// The server takes 100 messages a second, and a dragged slider can make more.
const LIMIT_INTERVAL_MS = 50;

/** Fires `participants` and `status` when the property of that name changes. */
export class Call extends EventTarget {
  /** How this end is receiving. Rates are over the last second, and counts since joining. */
  status = {
    layers: 0,
    maxLayers: 0,
    /** @type {typeof HIGH_BANDS[number]} */
    highBand: 'silent',
    payloadKbps: 0,
    lossPercent: 0,
    recoveredFrames: 0,
    concealedFrames: 0,
    bufferMs: 0,
    roundTripMs: 0,
  };

  #id = 0;
  /** @type {Map<number, Participant>} */
  #participants = new Map();
  /** @type {PromiseWithResolvers<void>} */
  #connected = Promise.withResolvers();
  /** @type {PromiseWithResolvers<Error | undefined>} */
  #closed = Promise.withResolvers();
  #ended = false;
  /** @type {WebSocket | undefined} */
  #socket;
  #roundTripTimer = 0;
  /** @type {number | undefined} */
  #unsentLimit;

  #media = new Media({
    connected: this.#connected.resolve,
    report: (report) => this.#send(report),
    status: (numbers) => this.#updateStatus(numbers),
    failed: (error) => this.#end(error),
  });

  /** Throws if this browser, or a page at this address, cannot make calls. */
  static checkSupport() {
    if (!isSecureContext) {
      throw new Error('Browsers allow calls only on HTTPS or on localhost. Open this room by such an address.');
    }
    const missing = ['WebAssembly', 'AudioWorkletNode', 'AudioDecoder', 'RTCRtpScriptTransform'].filter((name) => !(name in globalThis));
    if (missing.length > 0) {
      throw new Error(`This browser lacks ${missing.join(' and ')}. Use a current Chrome, Edge or Firefox.`);
    }
  }

  /**
   * Joins a room, sending silence until setInput. Call it after a click or a
   * key press, or the browser will not play. Its errors are fit to show.
   * @param {string | URL} roomLink such as https://example.com/r/lobby
   * @param {{name?: string}} [options]
   */
  static async join(roomLink, { name = '' } = {}) {
    Call.checkSupport();
    const url = new URL(roomLink, location.href);
    const call = new Call();
    call.#open(url, name).catch((error) => call.#end(error));
    const error = await Promise.race([call.#connected.promise, call.closed]);
    if (error) throw error;
    return call;
  }

  /** Resolves when the call ends, with the cause unless that was leave. */
  get closed() {
    return this.#closed.promise;
  }

  /** Everyone in the room, you included. */
  get participants() {
    return [...this.#participants.values()];
  }

  get context() {
    return this.#media.context;
  }

  /** What you hear. It is connected to the speakers, and its gain is the volume. */
  get output() {
    return this.#media.output;
  }

  /**
   * Chooses what you send.
   * @param {AudioNode | null} input a node of this call's context; null shows you as muted
   */
  setInput(input) {
    this.#media.setInput(input);
    this.#send({ type: 'microphone', muted: !input });
  }

  /** @param {boolean} on whether the server sends your own voice back */
  setEcho(on) {
    this.#send({ type: 'echo', on });
  }

  /** @param {number} kbps the most payload to receive: 0 leaves the core, Infinity everything */
  setReceiveLimit(kbps) {
    if (this.#unsentLimit === undefined) {
      setTimeout(() => {
        this.#send({ type: 'cap', kbps: this.#unsentLimit });
        this.#unsentLimit = undefined;
      }, LIMIT_INTERVAL_MS);
    }
    this.#unsentLimit = kbps === Infinity ? 0 : Math.max(kbps, 1);
  }

  /**
   * @param {number} id
   * @param {Participant['preference']} preference hear them when among the loudest, always, or never
   */
  setPreference(id, preference) {
    const person = this.#participants.get(id);
    if (!person) return;
    if (person.preference !== 'auto') this.#send({ type: person.preference, id, on: false });
    if (preference !== 'auto') this.#send({ type: preference, id, on: true });
    person.preference = preference;
    this.dispatchEvent(new Event('participants'));
  }

  /** @param {boolean} on whether to estimate a high band that was cut */
  setABWE(on) {
    this.#media.tellPlayer({ type: 'abwe', on });
  }

  /** @param {boolean} on whether to send in the codec's backward mode */
  setBackward(on) {
    this.#media.tellCarrier({ type: 'backward', on });
  }

  /**
   * Passes what you receive through a simulated bad link.
   * @param {{lossPercent?: number, kbps?: number}} [link] kbps counts IP bytes
   */
  impair({ lossPercent = 0, kbps = Infinity } = {}) {
    this.#media.tellPlayer({ type: 'impair', loss: lossPercent / 100, kbps: kbps === Infinity ? 0 : kbps });
  }

  leave() {
    this.#end();
  }

  /**
   * @param {URL} url
   * @param {string} name
   */
  async #open(url, name) {
    const [sdp] = await Promise.all([this.#media.offer(), this.#media.start()]);
    if (this.#ended) return;
    url.pathname += '/ws';
    url.hash = '';
    const socket = (this.#socket = new WebSocket(url));
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => this.#send({ type: 'join', name, sdp });
    socket.onmessage = ({ data }) => {
      if (typeof data === 'string') this.#receive(JSON.parse(data));
      else this.#media.tellCarrier({ type: 'plan', bytes: data });
    };
    socket.onclose = () => {
      const what = this.#id ? 'The connection to the server was lost.' : 'The server did not let you into this room.';
      this.#end(new Error(`${what} Check the link and your network, and join again.`));
    };
    this.#roundTripTimer = setInterval(async () => {
      this.status.roundTripMs = await this.#media.roundTripMs();
    }, ROUND_TRIP_POLL_MS);
  }

  /** @param {object | ArrayBuffer} message */
  #send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
  }

  /** @param {any} message one of those in docs/signalling.md */
  #receive(message) {
    switch (message.type) {
      case 'welcome':
        this.#id = message.id;
        for (const entry of message.participants) this.#updateParticipant(entry);
        this.#media.accept(message.sdp).catch((error) => this.#end(error));
        break;
      case 'roster':
        for (const entry of message.participants ?? []) this.#updateParticipant(entry);
        for (const id of message.ids ?? []) this.#participants.delete(id);
        break;
      case 'speaking':
        for (const person of this.#participants.values()) person.speaking = message.ids?.includes(person.id) ?? false;
        break;
      case 'error':
        return this.#end(new Error(message.reason, { cause: message.code }));
      default:
        return;
    }
    this.dispatchEvent(new Event('participants'));
  }

  /** @param {{id: number, name: string, muted?: boolean}} entry */
  #updateParticipant({ id, name, muted = false }) {
    const known = this.#participants.get(id);
    if (known) Object.assign(known, { name, muted });
    else this.#participants.set(id, { id, name, muted, self: id === this.#id, speaking: false, preference: 'auto' });
  }

  /** @param {number[]} numbers in the order of the Go type bridge.Status */
  #updateStatus([layers, maxLayers, highBand, payloadKbps, lossPercent, recoveredFrames, concealedFrames, bufferMs]) {
    Object.assign(this.status, { layers, maxLayers, payloadKbps, lossPercent, recoveredFrames, concealedFrames, bufferMs });
    this.status.highBand = HIGH_BANDS[highBand];
    this.dispatchEvent(new Event('status'));
  }

  /** @param {Error} [error] */
  #end(error) {
    if (this.#ended) return;
    this.#ended = true;
    clearInterval(this.#roundTripTimer);
    this.#socket?.close();
    this.#media.close();
    this.#closed.resolve(error);
  }
}
