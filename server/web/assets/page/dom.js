/**
 * Returns the element that the markup must hold.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 */
export function find(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} at ${selector}`);
  return element;
}

/**
 * Sets an element's text, leaving it alone when nothing changes so that
 * selections and screen readers are not disturbed.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} [root]
 */
export function setText(selector, text, root) {
  const element = find(selector, HTMLElement, root);
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Tells a screen reader of something that others can see.
 * @param {string} text
 */
export function announce(text) {
  setText('#announcement', text);
}

/**
 * Shows what went wrong, or hides the last problem if there is no message.
 * @param {string} [message]
 */
export function showProblem(message = '') {
  const problem = find('#problem', HTMLElement);
  problem.textContent = message;
  problem.hidden = !message;
  if (message) problem.scrollIntoView({ block: 'nearest' });
}

/**
 * Shows a lasting fact about the call, or hides it if there is no message.
 * @param {string} selector
 * @param {string | false} message
 */
export function showNotice(selector, message) {
  setText(selector, message || '');
  find(selector, HTMLElement).hidden = !message;
}

/**
 * Shows a failure whose message was written for people.
 * @param {unknown} error
 */
export function showError(error) {
  showProblem(error instanceof Error ? error.message : String(error));
}
