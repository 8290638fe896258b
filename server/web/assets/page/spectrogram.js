const TOP_HZ = 8000;
const ROWS = 160;
const COLUMNS = 320;
const COLUMN_MS = 25;

/** @typedef {[red: number, green: number, blue: number]} Colour */
/** @type {Colour} */ const BACKGROUND = [8, 17, 16];
/** @type {Colour} */ const RECEIVED = [47, 208, 180];
/** @type {Colour} */ const ESTIMATED = [255, 169, 46];

/**
 * Scrolls the spectrum of what the call plays across the canvas, with the high
 * band in another colour while it is estimated.
 * @param {HTMLCanvasElement} canvas
 * @param {import('../klms/call.js').Call} call
 * @param {AbortSignal} signal ends the drawing
 */
export function drawSpectrogram(canvas, call, signal) {
  const { context } = call.output;
  const analyser = new AnalyserNode(context, { fftSize: 1024, minDecibels: -95, maxDecibels: -30, smoothingTimeConstant: 0 });
  call.output.connect(analyser);
  const spectrum = new Uint8Array(analyser.frequencyBinCount);
  const binsPerRow = (TOP_HZ / ROWS) * (analyser.fftSize / context.sampleRate);

  canvas.width = COLUMNS;
  canvas.height = ROWS;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.globalCompositeOperation = 'copy';
  const column = pen.createImageData(1, ROWS);
  let drawnUntil = performance.now();
  let blankColumns = 0;
  let request = 0;

  /** @param {number} now */
  function draw(now) {
    request = requestAnimationFrame(draw);
    const due = Math.floor((now - drawnUntil) / COLUMN_MS);
    if (due < 1) return;
    drawnUntil += due * COLUMN_MS;

    analyser.getByteFrequencyData(spectrum);
    const width = Math.min(due, 8); // a tab that was hidden goes on where it stopped
    blankColumns = spectrum.some(Boolean) ? 0 : blankColumns + width;
    if (blankColumns > COLUMNS + width) return; // scrolling nothing would only cost battery

    const high = call.status.highBand === 'estimated' ? ESTIMATED : RECEIVED;
    for (let row = 0; row < ROWS; row++) {
      const strength = spectrum[Math.round(row * binsPerRow)] / 255;
      paint(column.data, ROWS - 1 - row, row < ROWS / 2 ? RECEIVED : high, strength);
    }
    pen.drawImage(canvas, -width, 0);
    for (let x = COLUMNS - width; x < COLUMNS; x++) pen.putImageData(column, x, 0);
  }

  // On a phone it is mostly scrolled away, and then costs nothing.
  const observer = new IntersectionObserver((changes) => {
    cancelAnimationFrame(request);
    if (changes.at(-1)?.isIntersecting) request = requestAnimationFrame(draw);
  });
  observer.observe(canvas);
  signal.addEventListener('abort', () => {
    observer.disconnect();
    cancelAnimationFrame(request);
  });
}

/**
 * Fades a pixel from the background through the colour to white.
 * @param {Uint8ClampedArray} pixels
 * @param {number} index
 * @param {Colour} colour
 * @param {number} strength from 0 to 1
 */
function paint(pixels, index, colour, strength) {
  const tint = Math.min(strength / 0.65, 1);
  const glow = Math.max(strength - 0.65, 0) * 2.4;
  for (let channel = 0; channel < 3; channel++) {
    const tinted = BACKGROUND[channel] + (colour[channel] - BACKGROUND[channel]) * tint;
    pixels[4 * index + channel] = tinted + (255 - tinted) * glow;
  }
  pixels[4 * index + 3] = 255;
}
