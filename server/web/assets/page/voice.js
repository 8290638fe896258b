// What you send: a microphone, or a clip in its place.

import { announce, find, setText, showError, showProblem } from './dom.js';
import { listMicrophones, openMicrophone } from './microphone.js';

// Decoding takes about twenty times a compressed file's size in memory.
const MAX_FILE_MB = 50;
const SAMPLE_URL = new URL('../sample.flac', import.meta.url);

const menu = find('#microphone', HTMLSelectElement);
const muteButton = find('#mute', HTMLButtonElement);
const fileInput = find('#file', HTMLInputElement);
const sampleButton = find('#play-sample', HTMLButtonElement);
const stopButton = find('#stop-playing', HTMLButtonElement);
const echo = find('#echo', HTMLInputElement);

export class Voice {
  #call;
  #signal;
  /** @type {MediaStreamTrack | null} */
  #microphone = null;
  /** @type {AudioNode | null} */
  #microphoneNode = null;
  #muted = false;
  /** @type {AudioBufferSourceNode | null} */
  #clip = null;

  /**
   * @param {import('../klms/call.js').Call} call
   * @param {MediaStreamTrack | null} microphone
   * @param {AbortSignal} signal fires when the call has ended
   */
  constructor(call, microphone, signal) {
    this.#call = call;
    this.#signal = signal;

    /** @type {(target: EventTarget, type: string, action: (event: any) => unknown) => void} */
    const on = (target, type, action) => {
      target.addEventListener(type, (event) => Promise.resolve(action(event)).catch(showError), { signal });
    };
    on(menu, 'change', () => this.#switchTo(menu.value));
    on(navigator.mediaDevices, 'devicechange', () => listMicrophones(menu, this.#microphone));
    on(muteButton, 'click', () => this.#toggleMute());
    on(document, 'keydown', (event) => isMuteKey(event) && this.#toggleMute());
    on(echo, 'change', () => this.#apply());
    on(sampleButton, 'click', async () => this.#play('the sample', await fetch(SAMPLE_URL)));
    on(find('#choose-file', HTMLButtonElement), 'click', () => fileInput.click());
    on(fileInput, 'change', () => this.#playChosenFile());
    on(stopButton, 'click', () => this.#clip?.stop());
    signal.addEventListener('abort', () => this.#microphone?.stop());

    this.#adopt(microphone).catch(showError);
  }

  /** @param {MediaStreamTrack | null} microphone */
  async #adopt(microphone) {
    if (this.#signal.aborted) return microphone?.stop();
    this.#microphone?.stop(); // two may have been opening at once
    this.#microphone = microphone;
    this.#microphoneNode = microphone && this.#call.context.createMediaStreamSource(new MediaStream([microphone]));
    microphone?.addEventListener('ended', () => {
      showProblem('Your microphone was disconnected. Choose another to go on talking.');
      this.#adopt(null).catch(showError);
    });
    this.#apply();
    await listMicrophones(menu, microphone);
  }

  /** @param {string} [deviceId] */
  async #switchTo(deviceId) {
    this.#microphone?.stop(); // phones open one at a time
    try {
      await this.#adopt(await openMicrophone(deviceId));
      showProblem();
    } catch (error) {
      showError(error);
      await this.#adopt(null);
    }
  }

  async #toggleMute() {
    this.#muted = this.#microphone !== null && !this.#muted;
    if (this.#microphone) this.#apply();
    else await this.#switchTo();
    announce(this.#muted || !this.#microphone ? 'Microphone off' : 'Microphone on');
  }

  async #playChosenFile() {
    const file = fileInput.files?.[0];
    fileInput.value = ''; // so that the same file can be chosen again
    if (!file) return;
    if (file.size > MAX_FILE_MB * 1e6) throw new Error(`${file.name} is too large to play: the limit is ${MAX_FILE_MB} MB.`);
    await this.#play(file.name, file);
  }

  /**
   * @param {string} name
   * @param {Response | Blob} file
   */
  async #play(name, file) {
    const { context } = this.#call;
    const buffer = await context.decodeAudioData(await file.arrayBuffer()).catch((cause) => {
      throw new Error(`This browser cannot read ${name} as audio. Try a WAV, FLAC or MP3 file.`, { cause });
    });
    if (this.#signal.aborted) return;
    showProblem();
    const clip = new AudioBufferSourceNode(context, { buffer });
    clip.onended = () => {
      if (this.#clip !== clip) return;
      this.#clip = null;
      if (document.activeElement === stopButton) sampleButton.focus();
      this.#apply();
    };
    this.#clip?.stop();
    this.#clip = clip;
    setText('#playing-name', name);
    announce(`Playing ${name}`);
    this.#apply();
    clip.start();
  }

  /** Brings the call and the controls in line with the state. */
  #apply() {
    if (this.#signal.aborted) return;
    const silent = this.#muted || !this.#microphone;
    muteButton.classList.toggle('off', silent);
    setText('#mute-label', silent ? 'Unmute' : 'Mute');
    find('#mute-icon', SVGElement).setAttribute('href', silent ? '#icon-microphone-off' : '#icon-microphone');
    find('#playing', HTMLElement).hidden = !this.#clip;

    // You hear a clip as the room does.
    this.#call.setEcho(echo.checked || this.#clip !== null);
    this.#call.setInput(this.#clip ?? (silent ? null : this.#microphoneNode));
  }
}

/** @param {KeyboardEvent} event */
function isMuteKey(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  return event.key.toLowerCase() === 'm' && !modified && !event.repeat && event.target !== menu;
}
