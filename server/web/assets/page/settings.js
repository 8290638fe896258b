// The sliders and switches that tune a call. They keep their places from one call to the next.

import { find, setText } from './dom.js';

const rate = find('#rate', HTMLInputElement);
const loss = find('#loss', HTMLInputElement);
const cap = find('#cap', HTMLInputElement);
const abwe = find('#abwe', HTMLInputElement);
const backward = find('#backward', HTMLInputElement);

/**
 * @param {import('../klms/call.js').Call} call
 * @param {AbortSignal} signal fires when the call has ended
 */
export function applySettings(call, signal) {
  /** @type {(inputs: HTMLInputElement[], apply: () => void) => void} */
  const bind = (inputs, apply) => {
    for (const input of inputs) input.addEventListener('input', apply, { signal });
    apply();
  };

  bind([rate], () => {
    const coreOnly = rate.value === rate.min;
    label(rate, coreOnly ? 'Core only' : describeLimit(rate));
    call.setReceiveLimit(coreOnly ? 0 : limit(rate));
  });
  bind([loss, cap], () => {
    label(loss, loss.valueAsNumber === 0 ? 'None' : `${loss.value} %`);
    label(cap, describeLimit(cap));
    call.impair({ lossPercent: loss.valueAsNumber, kbps: limit(cap) });
  });
  bind([abwe], () => call.setABWE(abwe.checked));
  bind([backward], () => call.setBackward(backward.checked));
}

/**
 * The top of a rate slider means no limit.
 * @param {HTMLInputElement} slider
 */
function limit(slider) {
  return slider.value === slider.max ? Infinity : slider.valueAsNumber;
}

/** @param {HTMLInputElement} slider */
function describeLimit(slider) {
  return limit(slider) === Infinity ? 'No limit' : `${slider.value} kbit/s`;
}

/**
 * @param {HTMLInputElement} slider
 * @param {string} text
 */
function label(slider, text) {
  slider.ariaValueText = text;
  setText(`#${slider.id}-value`, text);
}
