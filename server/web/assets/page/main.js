// The page: a lobby, and then a call.

import { Call } from '../klms/call.js';
import { announce, find, setText, showError, showProblem } from './dom.js';
import { showMeters } from './meters.js';
import { openMicrophone } from './microphone.js';
import { showPeople } from './people.js';
import { applySettings } from './settings.js';
import { drawSpectrogram } from './spectrogram.js';
import { Voice } from './voice.js';

const lobby = find('#lobby', HTMLFormElement);
const nameInput = find('#name', HTMLInputElement);
const joinButton = find('#join', HTMLButtonElement);
const roomLink = find('#room-link', HTMLInputElement);

function showRoom() {
  const room = location.pathname.slice(location.pathname.lastIndexOf('/') + 1);
  setText('#room-name', room);
  document.title = `${room} · klms`;
  roomLink.value = location.href;
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(roomLink.value);
  } catch {
    roomLink.focus();
    showProblem('The browser would not copy the link. It is selected: copy it yourself.');
    return;
  }
  announce('Link copied');
  setText('#copy-label', 'Copied');
  setTimeout(() => setText('#copy-label', 'Copy link'), 2000);
}

/** @param {boolean} withMicrophone */
async function join(withMicrophone) {
  if (joinButton.ariaDisabled) return;
  joinButton.ariaDisabled = 'true';
  setText('#join-label', 'Joining…');
  announce('Joining');
  showProblem();
  let microphone = null;
  try {
    Call.checkSupport();
    if (withMicrophone) microphone = await openMicrophone();
    enter(await Call.join(location.href, { name: nameInput.value.trim() || nameInput.placeholder }), microphone);
  } catch (error) {
    microphone?.stop();
    showError(error);
  } finally {
    joinButton.ariaDisabled = null;
    setText('#join-label', 'Join the call');
  }
}

/**
 * @param {Call} call
 * @param {MediaStreamTrack | null} microphone
 */
function enter(call, microphone) {
  const ended = new AbortController();
  const { signal } = ended;
  new Voice(call, microphone, signal);
  applySettings(call, signal);
  showPeople(call);
  showMeters(call);
  drawSpectrogram(find('#spectrogram', HTMLCanvasElement), call, signal);
  find('#leave', HTMLElement).addEventListener('click', () => call.leave(), { signal });
  showView(true);

  call.closed.then((error) => {
    ended.abort();
    showView(false);
    announce('You left the call');
    showProblem(error?.message);
  });
}

/** @param {boolean} inCall */
function showView(inCall) {
  lobby.hidden = inCall;
  find('#call', HTMLElement).hidden = !inCall;
  find(inCall ? '#mute' : '#join', HTMLElement).focus();
}

showRoom();
roomLink.addEventListener('focus', () => roomLink.select());
find('#copy-link', HTMLElement).addEventListener('click', copyLink);
lobby.addEventListener('submit', (event) => {
  event.preventDefault();
  join(event.submitter?.id !== 'join-listening');
});
