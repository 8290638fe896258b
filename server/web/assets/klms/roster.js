// Who is in the room. The server's ids hold for one connection, and its keys for good.

/**
 * One object stands for a person for as long as they are in the room.
 * @typedef {object} Participant
 * @property {string} key
 * @property {string} name their own text: never show it as markup
 * @property {boolean} self
 * @property {boolean} muted their microphone is off
 * @property {boolean} silenced by a moderator
 * @property {boolean} speaking
 * @property {Preference} preference yours, about hearing them
 * @typedef {'auto' | 'pin' | 'mute'} Preference
 */

export class Roster {
  /** @type {Map<string, {id: number, person: Participant}>} */
  #present = new Map();
  /** @type {Map<string, Preference>} kept after they leave, as they may be reconnecting */
  #preferences = new Map();
  #selfId = 0;
  #send;

  /** @param {(message: object) => void} send */
  constructor(send) {
    this.#send = send;
  }

  get participants() {
    return [...this.#present.values()].map(({ person }) => person);
  }

  /** @param {Participant} person */
  idOf(person) {
    return this.#present.get(person.key)?.id;
  }

  /** @param {any} message a welcome, roster or speaking of docs/signalling.md */
  receive({ type, id: selfId, participants = [], ids = [] }) {
    if (type === 'welcome') {
      this.#selfId = selfId;
      for (const entry of this.#present.values()) entry.id = 0;
    }
    for (const entry of participants) this.#update(entry);
    const named = new Set(ids);
    for (const [key, { id, person }] of this.#present) {
      if (type !== 'roster') person.speaking = named.has(id);
      if (id === 0 || (type === 'roster' && named.has(id))) this.#present.delete(key);
    }
  }

  /**
   * @param {Participant} person
   * @param {Preference} preference
   */
  prefer(person, preference) {
    const id = this.idOf(person);
    if (!id) return;
    if (person.preference !== 'auto') this.#send({ type: person.preference, id, on: false });
    if (preference !== 'auto') this.#send({ type: preference, id, on: true });
    this.#preferences.set(person.key, (person.preference = preference));
  }

  /** @param {{id: number, key: string, name: string, muted?: boolean, silenced?: boolean}} entry */
  #update({ id, key, name, muted = false, silenced = false }) {
    const known = this.#present.get(key);
    const preference = this.#preferences.get(key) ?? 'auto';
    if (preference !== 'auto' && known?.id !== id) this.#send({ type: preference, id, on: true });
    const facts = { key, name, muted, silenced, preference, self: id === this.#selfId };
    this.#present.set(key, { id, person: Object.assign(known?.person ?? { speaking: false }, facts) });
  }
}
