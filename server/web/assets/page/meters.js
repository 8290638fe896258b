// The ladder of layers, the source of the high band, and the link's figures.

import { find, setText } from './dom.js';

const HIGH_BAND_LABELS = {
  silent: 'Nobody is speaking',
  off: 'High band off',
  estimated: 'High band estimated',
  received: 'High band received',
};

const ladder = find('#ladder', HTMLElement);

/** @param {import('../klms/call.js').Call} call */
export function showMeters(call) {
  function update() {
    const { status } = call;
    const layers = `${status.layers} of ${status.maxLayers}`;
    while (ladder.children.length < status.maxLayers) ladder.append(document.createElement('span'));
    [...ladder.children].forEach((rung, index) => rung.classList.toggle('arriving', index < status.layers));
    ladder.ariaValueMax = String(status.maxLayers);
    ladder.ariaValueNow = String(status.layers);
    ladder.ariaValueText = layers;
    setText('#layers', layers);

    find('#high-band', HTMLElement).dataset.source = status.highBand;
    setText('#high-band', HIGH_BAND_LABELS[status.highBand]);

    setText('#figure-rate', status.payloadKbps.toFixed(1));
    setText('#figure-loss', status.lossPercent.toFixed(0));
    showFrames('#figure-recovered', status.recoveredFrames);
    showFrames('#figure-concealed', status.concealedFrames);
    setText('#figure-delay', status.bufferMs.toFixed(0));
    setText('#figure-round-trip', status.roundTripMs.toFixed(0));
  }
  update();
  call.addEventListener('status', update);
}

/**
 * @param {string} selector
 * @param {number} count
 */
function showFrames(selector, count) {
  setText(selector, String(count));
  setText(`${selector}-unit`, count === 1 ? 'frame' : 'frames');
}
