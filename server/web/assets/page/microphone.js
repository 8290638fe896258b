const REFUSED = 'The microphone is blocked. Allow it in this site’s settings, beside the address bar, and try again.';
const MISSING = 'No microphone was found. Connect one and try again.';
const BUSY = 'The microphone could not be started. Close other programs that use it and try again.';

/** @type {Record<string, string>} */
const EXPLANATIONS = { NotAllowedError: REFUSED, SecurityError: REFUSED, NotFoundError: MISSING, OverconstrainedError: MISSING };

/**
 * Opens a microphone, or fails with a message that says what to do.
 * @param {string} [deviceId] the system's default if left out
 */
export async function openMicrophone(deviceId) {
  try {
    const stream = await navigator.mediaDevices.getUserMedia({
      audio: { channelCount: 1, deviceId: deviceId ? { exact: deviceId } : undefined },
    });
    return stream.getAudioTracks()[0];
  } catch (cause) {
    throw new Error(EXPLANATIONS[/** @type {Error} */ (cause).name] ?? BUSY, { cause });
  }
}

/**
 * Fills a menu with the microphones and selects the open one.
 * @param {HTMLSelectElement} menu
 * @param {MediaStreamTrack | null} open
 */
export async function listMicrophones(menu, open) {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const openId = open?.getSettings().deviceId;
  const options = devices
    .filter(({ kind }) => kind === 'audioinput')
    .map(({ label, deviceId }, index) => new Option(label || `Microphone ${index + 1}`, deviceId, false, deviceId === openId));
  if (!open) {
    const none = new Option('None', 'none', false, true);
    none.disabled = true;
    options.unshift(none);
  }
  menu.replaceChildren(...options);
}
