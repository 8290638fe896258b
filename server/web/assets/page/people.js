// Who is here, who is speaking, and the buttons that act on someone.

import { announce, find, setText, showNotice } from './dom.js';

/** @typedef {import('../klms/call.js').Call} Call */
/** @typedef {import('../klms/call.js').Participant} Participant */

const REDRAW_MS = 50;

const list = find('#people', HTMLElement);
const template = find('#person', HTMLTemplateElement);

/**
 * Keeps the list up to date. Rows stay in place, so that focus does.
 * @param {Call} call
 */
export function showPeople(call) {
  /** @type {Map<Participant, HTMLElement>} */
  const rows = new Map();

  function update() {
    const present = new Set(call.participants);
    for (const [person, row] of rows) {
      if (present.has(person)) continue;
      rows.delete(person);
      row.remove();
      announce(`${person.name} left`);
    }
    for (const person of present) {
      let row = rows.get(person);
      if (!row) {
        rows.set(person, (row = addRow(call, person)));
        announce(`${person.name} joined`);
      }
      updateRow(row, person);
    }
    setText('#head-count', String(rows.size));
    showNotice('#silenced', [...present].some(({ self, silenced }) => self && silenced) && 'A moderator has muted you. Nobody hears you.');
  }

  list.replaceChildren();
  update();
  announce(`You joined. ${rows.size === 1 ? 'Nobody else is here yet.' : `${rows.size} people are here.`}`);

  // A crowd that joins at once is drawn once.
  let timer = 0;
  call.addEventListener('participants', () => {
    timer ||= setTimeout(() => {
      timer = 0;
      update();
    }, REDRAW_MS);
  });
  call.closed.then(() => {
    clearTimeout(timer);
    showNotice('#silenced', '');
  });
}

/**
 * @param {Call} call
 * @param {Participant} person
 */
function addRow(call, person) {
  const row = find('li', HTMLElement, document.importNode(template.content, true));
  const [initial] = new Intl.Segmenter().segment(person.name);
  setText('.avatar', initial?.segment.toUpperCase() ?? '', row);
  setText('.name', person.name, row);

  const pin = find('.pin', HTMLButtonElement, row);
  const mute = find('.mute', HTMLButtonElement, row);
  pin.hidden = mute.hidden = person.self;
  pin.ariaLabel = `Pin ${person.name}`;
  mute.ariaLabel = `Mute ${person.name} for you only`;
  pin.onclick = () => call.setPreference(person, person.preference === 'pin' ? 'auto' : 'pin');
  mute.onclick = () => call.setPreference(person, person.preference === 'mute' ? 'auto' : 'mute');
  if (call.rights.includes('moderate') && !person.self) addModeration(call, person, row);

  list.insertAdjacentElement(person.self ? 'afterbegin' : 'beforeend', row);
  return row;
}

/**
 * The buttons that act for everyone are folded away, so that a slip removes nobody.
 * @param {Call} call
 * @param {Participant} person
 * @param {HTMLElement} row
 */
function addModeration(call, person, row) {
  const more = find('.more', HTMLButtonElement, row);
  const actions = find('.moderation', HTMLElement, row);
  more.hidden = false;
  more.ariaLabel = actions.ariaLabel = `Moderate ${person.name}`;
  more.onclick = () => {
    actions.hidden = !actions.hidden;
    more.ariaExpanded = String(!actions.hidden);
    actions.scrollIntoView({ block: 'nearest' });
  };
  find('.silence', HTMLElement, row).onclick = () => call.silence(person, !person.silenced);
  find('.remove', HTMLElement, row).onclick = () => call.remove(person);
}

/**
 * @param {HTMLElement} row
 * @param {Participant} person
 */
function updateRow(row, person) {
  row.classList.toggle('speaking', person.speaking);
  find('.pin', HTMLElement, row).ariaPressed = String(person.preference === 'pin');
  find('.mute', HTMLElement, row).ariaPressed = String(person.preference === 'mute');
  setText('.silence', person.silenced ? 'Unmute for all' : 'Mute for all', row);
  setText('.doing', (person.self ? 'You · ' : '') + describe(person), row);
}

/** @param {Participant} person */
function describe({ preference, muted, silenced, speaking }) {
  if (silenced) return 'Muted for all';
  if (preference === 'mute') return 'Muted for you';
  if (muted) return 'Microphone off';
  return speaking ? 'Speaking' : 'Listening';
}
