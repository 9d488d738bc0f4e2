/* Building the page from elements and text nodes. No string is ever parsed as markup. */

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number>} Attributes
 */

/**
 * Escapes control characters and direction overrides, which could make one name look like another.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {Child[]} children */
function nodesOf(children) {
  /** @type {Node[]} */
  const nodes = [];

  for (const child of children) {
    const last = nodes[nodes.length - 1];

    if (!child) continue;
    if (typeof child !== "string") nodes.push(child);
    else if (last instanceof Text) last.appendData(printable(child));
    else nodes.push(document.createTextNode(printable(child)));
  }
  return nodes;
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...nodesOf(children));
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An input or a select.
 * @param {string} id
 */
export function fieldById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Calls `listener` when a field in `parent` has been chosen, left, confirmed with Enter or emptied.
 * @param {HTMLElement} parent
 * @param {() => void} listener
 */
export function onEntered(parent, listener) {
  parent.addEventListener("change", listener);
  parent.addEventListener("input", ({ target }) => target instanceof HTMLInputElement && !target.value && listener());
}

/**
 * Makes `old` like `wanted`. A link is never turned into another, which may be about to be followed.
 * @param {Node} old
 * @param {Node} wanted
 */
function morph(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element) || old.tagName !== wanted.tagName ||
      old.getAttribute("href") !== wanted.getAttribute("href")) return false;

  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
  patch(old, [...wanted.childNodes]);
  return true;
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patch(parent, wanted) {
  const present = [...parent.childNodes];

  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, i) => {
    const old = present[i];

    if (!old) parent.appendChild(node);
    else if (!old.isEqualNode(node) && !morph(old, node)) old.replaceWith(node);
  });
}

/**
 * @param {Element} parent
 * @param {string} hash of the link's address
 */
export function focusLink(parent, hash) {
  const link = [...parent.querySelectorAll("a")].find((each) => each.hash === hash && each.tabIndex === 0);
  if (link) link.focus({ preventScroll: true });
}

/**
 * Gives `parent` these children. What has not changed is left in place, and the focus follows its
 * link, so that a refresh disturbs neither a selection nor the keyboard.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = document.activeElement;

  patch(parent, nodesOf(children));
  if (focused instanceof HTMLAnchorElement && !focused.isConnected) focusLink(parent, focused.hash);
}
