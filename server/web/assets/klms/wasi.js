// The little of WASI that Go's runtime needs. It also runs in an AudioWorklet,
// which has no performance, crypto or TextDecoder.

const SUCCESS = 0;
const BAD_DESCRIPTOR = 8;
const NOT_SUPPORTED = 52;

/**
 * Starts a Go module built with -buildmode=c-shared and returns its exports.
 * @param {WebAssembly.Module} module
 */
export function instantiate(module) {
  const memory = () => new DataView(/** @type {WebAssembly.Memory} */ (exports.memory).buffer);
  let printed = ''; // only a panic prints

  /** @type {(count: number, size: number) => number} */
  const reportNone = (count, size) => {
    memory().setUint32(count, 0, true);
    memory().setUint32(size, 0, true);
    return SUCCESS;
  };

  /** @type {Record<string, (...args: any[]) => number>} */
  const calls = {
    args_sizes_get: reportNone,
    environ_sizes_get: reportNone,
    args_get: () => SUCCESS,
    environ_get: () => SUCCESS,
    sched_yield: () => SUCCESS,
    fd_prestat_get: () => BAD_DESCRIPTOR, // ends the list of open folders
    clock_time_get(_clock, _precision, result) {
      memory().setBigUint64(result, BigInt(Date.now()) * 1_000_000n, true);
      return SUCCESS;
    },
    // It seeds the runtime's hash tables and nothing secret.
    random_get(start, length) {
      for (let i = 0; i < length; i++) memory().setUint8(start + i, Math.random() * 256);
      return SUCCESS;
    },
    fd_write(_descriptor, vectors, count, result) {
      const view = memory();
      let written = 0;
      for (let at = vectors; at < vectors + 8 * count; at += 8) {
        const bytes = new Uint8Array(view.buffer, view.getUint32(at, true), view.getUint32(at + 4, true));
        printed += String.fromCharCode(...bytes);
        written += bytes.length;
      }
      view.setUint32(result, written, true);
      return SUCCESS;
    },
    proc_exit(status) {
      throw new Error(`the codec exited with status ${status}: ${printed}`);
    },
  };

  const imports = WebAssembly.Module.imports(module).map(({ name }) => [name, calls[name] ?? (() => NOT_SUPPORTED)]);
  const { exports } = new WebAssembly.Instance(module, { wasi_snapshot_preview1: Object.fromEntries(imports) });
  /** @type {() => void} */ (exports._initialize)();
  return exports;
}
