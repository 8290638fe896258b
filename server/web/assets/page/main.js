// The page: a lobby, and then a call.

import { Call } from '../klms/call.js';
import { announce, find, setText, showError, showNotice, showProblem } from './dom.js';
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

const PLAIN_HTTP =
  'This page is on plain HTTP, where browsers give no microphone, so you can only listen. ' +
  'To talk, open it by HTTPS or as localhost. If you run the server, give it a certificate or put it behind an HTTPS proxy.';

let mayTalk = isSecureContext;
/** Whether the link holds more than an invitation should. */
let personalLink = false;

function showRoom() {
  const room = decodeURIComponent(location.pathname.slice(location.pathname.lastIndexOf('/') + 1));
  setText('#room-name', room);
  document.title = `${room} · klms`;
  roomLink.value = location.href;
}

/** Fits the lobby to what the link and the address allow. */
async function showAccess() {
  showRights(isSecureContext ? '' : PLAIN_HTTP);
  const { rights, name } = await Call.prepare(location.href);
  personalLink = Boolean(name) || rights.includes('moderate');
  if (name) Object.assign(nameInput, { value: name, readOnly: true, title: 'Your link gives you this name.' });
  if (!rights.includes('talk')) {
    mayTalk = false;
    showRights('Your link lets you listen, but not talk.');
  } else if (!rights.includes('listen')) {
    showRights('Your link lets you talk, but not listen.');
  }
}

/** @param {string} limitation */
function showRights(limitation) {
  document.body.classList.toggle('listen-only', !mayTalk);
  setText('#join-label', joinLabel());
  showNotice('#rights-notice', limitation);
}

function joinLabel() {
  return mayTalk ? 'Join the call' : 'Join and listen';
}

async function copyLink() {
  showNotice('#link-notice', personalLink && 'This link is your own: whoever has it gets your name and rights. Invite others with links from klms token.');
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
    await accessShown;
    if (withMicrophone && mayTalk) microphone = await openMicrophone();
    const name = nameInput.value.trim() || nameInput.placeholder;
    const codec = new URLSearchParams(location.search).get('codec') === 'opus' ? 'opus' : 'klms';
    enter(await Call.join(location.href, { name, codec }), microphone);
  } catch (error) {
    microphone?.stop();
    showError(error);
  } finally {
    joinButton.ariaDisabled = null;
    setText('#join-label', joinLabel());
  }
}

/**
 * @param {Call} call
 * @param {MediaStreamTrack | null} microphone
 */
function enter(call, microphone) {
  const ended = new AbortController();
  const { signal } = ended;
  if (mayTalk) new Voice(call, microphone, signal);
  call.addEventListener('state', () => showState(call));
  showState(call);
  applySettings(call, signal);
  showPeople(call);
  showMeters(call);
  drawSpectrogram(find('#spectrogram', HTMLCanvasElement), call, signal);
  find('#leave', HTMLElement).addEventListener('click', () => call.leave(), { signal });
  showView(true);

  call.closed.then((error) => {
    ended.abort();
    showState();
    showView(false);
    announce('You left the call');
    showProblem(error?.message);
  });
}

/** @param {Call} [call] */
function showState(call) {
  document.body.classList.toggle('plain', call?.codec === 'opus');
  showNotice('#codec', call ? (call.codec === 'opus' ? 'Plain Opus' : 'KLMS') : '');
  showNotice('#reconnecting', call?.reconnecting ? 'The connection was lost. Reconnecting…' : '');
  const reason = call?.fallbackReason;
  showNotice('#fallback', reason ? `This call uses plain Opus, because ${reason}. The server translates to and from KLMS for you.` : '');
}

/** @param {boolean} inCall */
function showView(inCall) {
  lobby.hidden = inCall;
  find('#call', HTMLElement).hidden = !inCall;
  find(inCall ? (mayTalk ? '#mute' : '#leave') : '#join', HTMLElement).focus();
}

showRoom();
const accessShown = showAccess().catch(showError);
// A link with another token differs only in its fragment, which loads no page.
addEventListener('hashchange', () => location.reload());
roomLink.addEventListener('focus', () => roomLink.select());
find('#copy-link', HTMLElement).addEventListener('click', copyLink);
lobby.addEventListener('submit', (event) => {
  event.preventDefault();
  join(event.submitter?.id !== 'join-listening');
});
