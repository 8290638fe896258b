// One WebSocket and its peer connection. A call may have several in turn.

import { CallError, lost } from './room.js';

// A change of network breaks a socket without closing it. So after one check
// that finds nothing received the server is pinged, and after three it is gone.
const CHECK_MS = 1000;
const MAX_QUIET_CHECKS = 3;
const MAX_CHECKS_TO_WELCOME = 10;

/**
 * How audio is coded: by layered.js or by plain.js.
 * @typedef {object} Codec
 * @property {'klms' | 'opus'} name
 * @property {(transceiver: RTCRtpTransceiver) => void} attach
 * @property {(sdp: string) => string} offer as the server should see it
 * @property {(sdp: string) => string} answer as the browser should see it
 * @property {(transceiver: RTCRtpTransceiver) => void} adopt moves the call to a welcomed connection
 * @property {() => void} close
 */

/**
 * @typedef {object} ConnectionEvents
 * @property {(message: any) => void} message one of those in docs/signalling.md
 * @property {(bytes: ArrayBuffer) => void} plan
 * @property {(stats: any[]) => void} stats the browser's, once a second
 */

export class Connection {
  /** @type {CallError | undefined} why it has ended */
  error;

  /** @type {PromiseWithResolvers<void>} */
  #connected = Promise.withResolvers();
  /** @type {PromiseWithResolvers<void>} */
  #troubled = Promise.withResolvers();
  #socket;
  #peer;
  #transceiver;
  #codec;
  #events;
  #checker = setInterval(() => this.#check(), CHECK_MS);
  #quietChecks = 0;
  #bytesReceived = 0;

  /**
   * @param {WebSocket} socket
   * @param {object} options
   * @param {Codec} options.codec
   * @param {MediaStreamTrack | null} options.track null only listens
   * @param {RTCIceServer[]} [options.iceServers]
   * @param {object} options.join the fields of the first message
   * @param {ConnectionEvents} events
   */
  constructor(socket, { codec, track, iceServers, join }, events) {
    this.#socket = socket;
    this.#codec = codec;
    this.#events = events;
    const peer = (this.#peer = new RTCPeerConnection({ iceServers }));
    this.#transceiver = peer.addTransceiver(track ?? 'audio', { direction: track ? 'sendrecv' : 'recvonly' });
    codec.attach(this.#transceiver);
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === 'connected') this.#connected.resolve();
      if (peer.connectionState === 'disconnected') this.#troubled.resolve();
      if (peer.connectionState === 'failed') this.close(this.#unreachable());
    };

    socket.onopen = () => this.#offer(join).catch((cause) => this.#negotiationFailed(cause));
    socket.onmessage = ({ data }) => {
      this.#quietChecks = 0;
      if (typeof data === 'string') this.#receive(JSON.parse(data));
      else events.plan(data);
    };
    socket.onclose = () => this.close(lost('The connection to the server was lost. Check your network, and join again.'));
  }

  /** Resolves once audio can flow, and rejects if the connection ends first. */
  get connected() {
    return this.#connected.promise;
  }

  /** Resolves when the connection has ended or should be replaced. */
  get troubled() {
    return this.#troubled.promise;
  }

  /** @param {object | ArrayBuffer} message */
  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
  }

  close(error = lost('The call was closed.')) {
    if (this.error) return;
    this.error = error;
    clearInterval(this.#checker);
    this.#socket.close();
    this.#peer.close();
    this.#connected.reject(error);
    this.#troubled.resolve();
  }

  /** @param {object} join */
  async #offer(join) {
    const offer = await this.#peer.createOffer();
    await this.#peer.setLocalDescription(offer);
    this.send({ type: 'join', ...join, sdp: this.#codec.offer(offer.sdp ?? '') });
  }

  /** @param {any} message */
  #receive(message) {
    if (message.type === 'error') return this.close(new CallError(message));
    if (message.type === 'move') return this.#troubled.resolve();
    if (message.type === 'welcome') {
      this.#codec.adopt(this.#transceiver);
      const sdp = this.#codec.answer(message.sdp);
      this.#peer.setRemoteDescription({ type: 'answer', sdp }).catch((cause) => this.#negotiationFailed(cause));
    }
    this.#events.message(message);
  }

  async #check() {
    const stats = [...(await this.#peer.getStats()).values()];
    if (this.error) return;
    const welcomed = this.#peer.remoteDescription !== null;
    const bytes = stats.find(({ type }) => type === 'inbound-rtp')?.bytesReceived ?? 0;
    this.#quietChecks = bytes === this.#bytesReceived ? this.#quietChecks + 1 : 0;
    this.#bytesReceived = bytes;
    if (this.#quietChecks >= (welcomed ? MAX_QUIET_CHECKS : MAX_CHECKS_TO_WELCOME)) {
      this.close(lost('The server does not answer. Check your network, and join again.'));
    } else if (welcomed) {
      if (this.#quietChecks === 1) this.send({ type: 'ping' });
      this.#events.stats(stats);
    }
  }

  /** @param {Error} cause */
  #negotiationFailed(cause) {
    this.close(new CallError({ code: 'bad-offer', reason: `This browser and the server could not agree on a call (${cause.message}).` }));
  }

  #unreachable() {
    const candidates = this.#peer.remoteDescription?.sdp.matchAll(/^a=candidate:\S+ 1 (udp|tcp) \d+ (\S+) (\d+)/gim) ?? [];
    const tried = [...candidates].map(([, protocol, address, port]) => `${protocol.toUpperCase()} to ${address} port ${port}`);
    const reason =
      `Audio cannot reach the server. This browser tried ${tried.join(', ')}. ` +
      'If you run the server: open that port in the firewall, and behind NAT forward it and set --advertise to the outside address.';
    return new CallError({ code: 'media-failed', reason, retry: true });
  }
}
