// The media path of a call: the peer connection, the carrier and the player.

/** @typedef {import('./carrier.js').CarrierMessage} CarrierMessage */
/** @typedef {import('./player.js').PlayerMessage} PlayerMessage */

/**
 * @typedef {object} MediaEvents
 * @property {() => void} connected
 * @property {(report: ArrayBuffer) => void} report feedback for the server
 * @property {(numbers: number[]) => void} status
 * @property {(error: Error) => void} failed
 */

// The carrier is coded only to be decoded again on the same machine, so it gets
// the best quality that Opus has, and a frame every 20 ms.
const CARRIER_PARAMETERS = 'maxaveragebitrate=256000;stereo=0;useinbandfec=0;usedtx=0';

export class Media {
  context = new AudioContext();
  output = new GainNode(this.context);

  #events;
  #connection = new RTCPeerConnection();
  #carrier = new Worker(new URL('carrier.js', import.meta.url), { type: 'module' });
  // Every input plays into this one track. Replacing a sender's track makes
  // Firefox's timestamps slip, which the server would take for a queue.
  #outgoing = new MediaStreamAudioDestinationNode(this.context, { channelCount: 1 });
  /** @type {AudioNode | null} */
  #input = null;
  /** @type {AudioWorkletNode | undefined} */
  #player;

  /** @param {MediaEvents} events */
  constructor(events) {
    this.#events = events;
    const connection = this.#connection;
    const sender = connection.addTrack(this.#outgoing.stream.getAudioTracks()[0]);
    // Chromium silently skips a transform that is attached any later than this.
    sender.transform = new RTCRtpScriptTransform(this.#carrier, 'send');
    connection.getReceivers()[0].transform = new RTCRtpScriptTransform(this.#carrier, 'receive');
    this.#carrier.onerror = (event) => this.#codecFailed(event);
    connection.onconnectionstatechange = () => {
      if (connection.connectionState === 'connected') events.connected();
      if (connection.connectionState === 'failed') events.failed(this.#unreachable());
    };
    this.output.connect(this.context.destination);

    // With no input the track must still run, so that listeners hear a pause and not a loss.
    const silence = new ConstantSourceNode(this.context, { offset: 0 });
    silence.connect(this.#outgoing);
    silence.start();
  }

  /** Loads the codec and starts both pipelines. */
  async start() {
    const [module] = await Promise.all([
      WebAssembly.compileStreaming(fetch(new URL('klms.wasm', import.meta.url))),
      this.context.audioWorklet.addModule(new URL('player.js', import.meta.url)),
    ]).catch((cause) => {
      throw new Error('The codec could not be loaded. Check that the server is running, and try again.', { cause });
    });
    const player = (this.#player = new AudioWorkletNode(this.context, 'klms-player', {
      numberOfInputs: 0,
      outputChannelCount: [1],
      processorOptions: { module },
    }));
    player.onprocessorerror = (event) => this.#codecFailed(event);
    player.port.onmessage = ({ data }) => (data.report ? this.#events.report(data.report) : this.#events.status(data.status));
    player.connect(this.output);

    const { port1, port2 } = new MessageChannel();
    this.tellCarrier({ type: 'start', module, player: port1 }, [port1]);
    this.tellPlayer({ type: 'start', carrier: port2 }, [port2]);
  }

  /** Returns the offer as the server should see it. */
  async offer() {
    const offer = await this.#connection.createOffer();
    await this.#connection.setLocalDescription(offer);
    return (offer.sdp ?? '').replace(/ opus\/48000\/2/i, ' KLMS/48000');
  }

  /** @param {string} answer from the server */
  async accept(answer) {
    const payloadType = answer.match(/^a=rtpmap:(\d+) KLMS\//im)?.[1];
    if (!payloadType) throw new Error('The server did not agree to use KLMS.');
    const sdp = answer.replace(/ KLMS\/48000.*/i, ` opus/48000/2\r\na=fmtp:${payloadType} ${CARRIER_PARAMETERS}`);
    await this.#connection.setRemoteDescription({ type: 'answer', sdp });
  }

  /** @param {AudioNode | null} input */
  setInput(input) {
    this.#input?.disconnect(this.#outgoing);
    this.#input = input;
    input?.connect(this.#outgoing);
  }

  /** @type {(message: CarrierMessage, transfer?: Transferable[]) => void} */
  tellCarrier(message, transfer = []) {
    this.#carrier.postMessage(message, transfer);
  }

  /** @type {(message: PlayerMessage, transfer?: Transferable[]) => void} */
  tellPlayer(message, transfer = []) {
    this.#player?.port.postMessage(message, transfer);
  }

  async roundTripMs() {
    for (const entry of (await this.#connection.getStats()).values()) {
      if (entry.type === 'candidate-pair' && entry.nominated) return 1000 * (entry.currentRoundTripTime ?? 0);
    }
    return 0;
  }

  close() {
    this.#connection.close();
    this.#carrier.terminate();
    this.context.close();
  }

  /** @param {ErrorEvent} cause */
  #codecFailed(cause) {
    this.#events.failed(new Error(`The codec stopped (${cause.message ?? 'it did not load'}). Reload the page to try again.`, { cause }));
  }

  #unreachable() {
    const candidates = this.#connection.remoteDescription?.sdp.matchAll(/^a=candidate:\S+ 1 udp \d+ (\S+) (\d+)/gim) ?? [];
    const tried = [...candidates].map(([, address, port]) => `${address} port ${port}`).join(', ');
    return new Error(`Audio cannot reach the server. Check that no firewall blocks UDP to ${tried}.`);
  }
}
