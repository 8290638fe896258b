// A room's link, and what the server says over HTTP of the right to enter it.

const ACCESS_TIMEOUT_MS = 5000;

/**
 * @typedef {'talk' | 'listen' | 'moderate'} Right
 * @typedef {object} Access
 * @property {Right[]} rights
 * @property {string} [name] the token's, which wins over one's own
 * @property {RTCIceServer[]} [iceServers]
 */

/** Why a call did not start or has ended. The message is a sentence for the user. */
export class CallError extends Error {
  /** @param {{reason: string, code?: string, retry?: boolean}} error as in docs/signalling.md */
  constructor({ reason, code, retry = false }) {
    super(reason);
    this.code = code;
    this.retry = retry;
  }
}

/** @param {string} reason */
export function lost(reason) {
  return new CallError({ reason, code: 'connection-lost', retry: true });
}

export class Room {
  #link;
  #token;

  /** @param {string | URL} link */
  constructor(link) {
    this.#link = new URL(link, location.href);
    // Escaping leaves a sound token as it is, and makes a mangled one fit for a header.
    this.#token = encodeURIComponent(new URLSearchParams(this.#link.hash.slice(1)).get('token') ?? '');
  }

  /** @returns {Promise<Access>} */
  async access() {
    const message = await fetch(this.#url('access'), {
      headers: this.#token ? { Authorization: `Bearer ${this.#token}` } : {},
      cache: 'no-store',
      signal: AbortSignal.timeout(ACCESS_TIMEOUT_MS),
    })
      .then((response) => response.json())
      .catch(() => null);
    if (message?.type === 'error') throw new CallError(message);
    if (message?.type !== 'access') throw lost('The server cannot be reached. Check your network, and try again.');
    return message;
  }

  openSocket() {
    const url = this.#url('ws').replace(/^http/, 'ws');
    const socket = new WebSocket(url, this.#token ? ['klms', `token.${this.#token}`] : []);
    socket.binaryType = 'arraybuffer';
    return socket;
  }

  /** @param {string} suffix */
  #url(suffix) {
    return `${this.#link.origin}${this.#link.pathname.replace(/\/$/, '')}/${suffix}`;
  }
}
