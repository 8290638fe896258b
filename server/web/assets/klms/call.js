// A klms call from a browser, with no user interface. docs/browser.md describes it.

import { Connection } from './connection.js';
import { LayeredCodec, loadModule } from './layered.js';
import { PlainCodec } from './plain.js';
import { CallError, Room } from './room.js';
import { Roster } from './roster.js';

/** @typedef {import('./roster.js').Participant} Participant */
/** @typedef {import('./room.js').Access} Access */

/**
 * How this end is receiving. Rates are over the last second, and counts since joining.
 * @typedef {typeof NO_STATUS} Status
 */
const NO_STATUS = {
  layers: 0,
  maxLayers: 0,
  /** @type {'silent' | 'off' | 'estimated' | 'received'} */
  highBand: 'silent',
  payloadKbps: 0,
  lossPercent: 0,
  recoveredFrames: 0,
  concealedFrames: 0,
  bufferMs: 0,
  roundTripMs: 0,
};

// The server takes 100 messages a second, and a dragged slider can make more.
const LIMIT_INTERVAL_MS = 50;
// The waits between tries to reconnect are random, so that a crowd does not come back in step.
const FIRST_WAIT_MS = 50;
const LAST_WAIT_MS = 1000;
const PATIENCE_MS = 60_000;

/** Fires `participants` and `status` when the property of that name changes, and `state` for the rest. */
export class Call extends EventTarget {
  context = new AudioContext();
  /** What you hear. It is connected to the speakers, and its gain is the volume. */
  output = new GainNode(this.context);
  status = { ...NO_STATUS };
  /** @type {Access['rights']} */
  rights = [];
  reconnecting = false;
  /** Why the call fell back to plain Opus, if it did. */
  fallbackReason = '';

  #room;
  #join;
  /** @type {LayeredCodec | PlainCodec} */
  #codec = new PlainCodec(this.output);
  /** @type {Connection | undefined} the last that was welcomed */
  #connection;
  /** @type {Connection | undefined} */
  #newest;
  #roster = new Roster((message) => this.#connection?.send(message));
  /** @type {Map<string, object>} the last request of each type, for the next connection */
  #wishes = new Map([['microphone', { type: 'microphone', muted: true }]]);
  /** @type {PromiseWithResolvers<CallError | undefined>} */
  #closed = Promise.withResolvers();
  #ended = false;
  /** @type {number | undefined} */
  #unsentLimit;

  // Every input plays into this one track. Replacing a sender's track makes
  // Firefox's timestamps slip, which the server would take for a queue.
  #outgoing = new MediaStreamAudioDestinationNode(this.context, { channelCount: 1 });
  /** @type {AudioNode | null} */
  #input = null;

  /**
   * Asks what a link allows, and starts to load the codec so that joining is quick.
   * @param {string | URL} link
   * @returns {Promise<Pick<Access, 'rights' | 'name'>>}
   */
  static prepare(link) {
    loadModule().catch(() => {}); // join finds out again, and falls back
    return new Room(link).access();
  }

  /**
   * Joins a room, muted until setInput. Call it after a click or a key press, or
   * the browser will not play. Its errors are fit to show.
   * @param {string | URL} link such as https://example.com/r/lobby#token=...
   * @param {{name?: string, codec?: 'klms' | 'opus'}} [options]
   */
  static async join(link, { name = '', codec = 'klms' } = {}) {
    if (!('RTCPeerConnection' in globalThis)) {
      throw new CallError({ reason: 'This browser has no WebRTC, or it is turned off. Use a current Chrome, Edge or Firefox.' });
    }
    const call = new Call(link, name);
    try {
      const [access] = await Promise.all([call.#room.access(), codec === 'klms' && call.#startLayered()]);
      await call.#connect(access);
    } catch (error) {
      call.#end();
      throw error;
    }
    call.#stayConnected().catch((error) => call.#end(error));
    return call;
  }

  /**
   * @private use join
   * @param {string | URL} link
   * @param {string} name
   */
  constructor(link, name) {
    super();
    this.#room = new Room(link);
    this.#join = { name, session: crypto.getRandomValues(new Uint32Array(6)).join('-') };
    this.output.connect(this.context.destination);
    // With no input the track must still run, so that listeners hear a pause and not a loss.
    const silence = new ConstantSourceNode(this.context, { offset: 0 });
    silence.connect(this.#outgoing);
    silence.start();
  }

  /** Resolves when the call ends, with the cause unless that was leave. */
  get closed() {
    return this.#closed.promise;
  }

  /** Everyone in the room, you included. */
  get participants() {
    return this.#roster.participants;
  }

  get codec() {
    return this.#codec.name;
  }

  /**
   * Chooses what you send.
   * @param {AudioNode | null} input a node of this call's context; null shows you as muted
   */
  setInput(input) {
    this.#input?.disconnect(this.#outgoing);
    this.#input = input;
    input?.connect(this.#outgoing);
    this.#wish({ type: 'microphone', muted: !input });
  }

  /** @param {boolean} on whether the server sends your own voice back */
  setEcho(on) {
    this.#wish({ type: 'echo', on });
  }

  /** @param {number} kbps the most payload to receive: 0 leaves the core, Infinity everything */
  setReceiveLimit(kbps) {
    if (this.#unsentLimit === undefined) {
      setTimeout(() => {
        this.#wish({ type: 'cap', kbps: this.#unsentLimit });
        this.#unsentLimit = undefined;
      }, LIMIT_INTERVAL_MS);
    }
    this.#unsentLimit = kbps === Infinity ? 0 : Math.max(kbps, 1);
  }

  /**
   * @param {Participant} person
   * @param {Participant['preference']} preference hear them when among the loudest, always, or never
   */
  setPreference(person, preference) {
    this.#roster.prefer(person, preference);
    this.dispatchEvent(new Event('participants'));
  }

  /**
   * Keeps someone from everyone, or lets them talk again. It needs the right to moderate.
   * @param {Participant} person
   * @param {boolean} on
   */
  silence(person, on) {
    this.#connection?.send({ type: 'silence', id: this.#roster.idOf(person), on });
  }

  /**
   * Ends someone's call. It needs the right to moderate.
   * @param {Participant} person
   */
  remove(person) {
    this.#connection?.send({ type: 'remove', id: this.#roster.idOf(person) });
  }

  /** @param {boolean} on whether to estimate a high band that was cut */
  setABWE(on) {
    this.#layered?.tellPlayer({ type: 'abwe', on });
  }

  /** @param {boolean} on whether to send in the codec's backward mode */
  setBackward(on) {
    this.#layered?.tellCarrier({ type: 'backward', on });
  }

  /**
   * Passes what you receive through a simulated bad link.
   * @param {{lossPercent?: number, kbps?: number}} [link] kbps counts IP bytes
   */
  impair({ lossPercent = 0, kbps = Infinity } = {}) {
    this.#layered?.tellPlayer({ type: 'impair', loss: lossPercent / 100, kbps: kbps === Infinity ? 0 : kbps });
  }

  leave() {
    this.#end();
  }

  get #layered() {
    return this.#codec instanceof LayeredCodec ? this.#codec : undefined;
  }

  async #startLayered() {
    try {
      this.#codec = await LayeredCodec.start(this.output, {
        report: (report) => this.#connection?.send(report),
        status: (status) => this.#updateStatus(status),
        failed: (reason) => this.#fallBack(reason),
      });
      if (this.#ended) this.#codec.close();
    } catch (error) {
      this.fallbackReason = /** @type {Error} */ (error).message;
    }
  }

  /** @param {string} reason */
  #fallBack(reason) {
    if (!this.#layered) return;
    this.#codec.close();
    this.#codec = new PlainCodec(this.output);
    this.fallbackReason = reason;
    this.#updateStatus(NO_STATUS);
    this.#hangUp();
  }

  /**
   * Makes a connection, which is the call's from its welcome on, and waits for its audio.
   * @param {Access} access
   * @returns {Promise<void>}
   */
  async #connect(access) {
    if (this.#ended) return;
    const codec = this.#codec;
    const track = access.rights.includes('talk') ? this.#outgoing.stream.getAudioTracks()[0] : null;
    const connection = new Connection(this.#room.openSocket(), { codec, track, iceServers: access.iceServers, join: this.#join }, {
      message: (message) => this.#receive(connection, message),
      plan: (bytes) => this.#layered?.tellCarrier({ type: 'plan', bytes }),
      stats: (stats) => this.#updateStatus({ roundTripMs: roundTripMs(stats), ...(codec instanceof PlainCodec && codec.status(stats)) }),
    });
    this.#newest = connection;
    await connection.connected.catch((error) => {
      if (codec === this.#codec) throw error;
      return this.#connect(access); // it fell back meanwhile
    });
  }

  async #stayConnected() {
    while (this.#connection && !this.#ended) {
      const old = this.#connection;
      await old.troubled;
      if (old.error && !old.error.retry) throw old.error;
      await this.#replace(old);
      this.#setReconnecting(false);
    }
  }

  /**
   * Joins again. A connection that still works is kept until the new one is welcomed.
   * @param {Connection} old
   */
  async #replace(old) {
    let lastConnected = performance.now();
    for (let wait = FIRST_WAIT_MS; !this.#ended; wait = Math.min(1.25 * wait, LAST_WAIT_MS)) {
      this.#setReconnecting(old.error !== undefined);
      try {
        // Asking over HTTP first matters: browsers hold back a WebSocket after others have failed.
        return await this.#connect(await this.#room.access());
      } catch (error) {
        if (!(error instanceof CallError && error.retry)) throw error;
        if (!old.error) lastConnected = performance.now();
        else if (!old.error.retry && old.error.code !== 'replaced') throw old.error;
        if (performance.now() - lastConnected > PATIENCE_MS) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, (wait * (1 + Math.random())) / 2));
    }
  }

  /** @param {boolean} reconnecting */
  #setReconnecting(reconnecting) {
    if (this.#ended || reconnecting === this.reconnecting) return;
    this.reconnecting = reconnecting;
    this.dispatchEvent(new Event('state'));
  }

  /**
   * @param {Connection} connection
   * @param {any} message
   */
  #receive(connection, message) {
    if (message.type === 'welcome') {
      this.#connection?.close();
      this.#connection = connection;
      this.rights = message.rights;
      for (const wish of this.#wishes.values()) connection.send(wish);
    }
    if (!['welcome', 'roster', 'speaking'].includes(message.type)) return;
    this.#roster.receive(message);
    this.dispatchEvent(new Event('participants'));
  }

  /** @param {{type: string} & Record<string, unknown>} message */
  #wish(message) {
    this.#wishes.set(message.type, message);
    this.#connection?.send(message);
  }

  /** @param {Partial<Status>} status */
  #updateStatus(status) {
    if (Object.entries(status).every(([field, value]) => value === Reflect.get(this.status, field))) return;
    Object.assign(this.status, status);
    this.dispatchEvent(new Event('status'));
  }

  #hangUp() {
    this.#connection?.close();
    this.#newest?.close();
  }

  /** @param {CallError} [error] */
  #end(error) {
    if (this.#ended) return;
    this.#ended = true;
    this.#hangUp();
    this.#codec.close();
    this.context.close();
    this.#closed.resolve(error);
  }
}

/** @param {any[]} stats */
function roundTripMs(stats) {
  return 1000 * (stats.find(({ type, nominated }) => type === 'candidate-pair' && nominated)?.currentRoundTripTime ?? 0);
}
