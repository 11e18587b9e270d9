// Builds and updates elements. A string only ever becomes text or an attribute's value, never markup.

/** @typedef {Node | string | false | null | undefined} Child All but nodes and strings are left out. */
/** @typedef {Record<string, string | number | boolean>} Attributes */

/** @param {Child[]} children */
const toNodes = (children) =>
  children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? new Text(child) : child;
  });

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...toNodes(children));
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes `parent` hold the like of `children`. It keeps the nodes that it can, so that focus,
 * scrolling, selected text and a click under way all outlast a refresh.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, children) {
  const wanted = toNodes(children);
  const present = [...parent.childNodes];
  for (const extra of present.splice(wanted.length)) extra.remove();
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (!old) {
      parent.append(node);
    } else if (old.nodeName !== node.nodeName) {
      old.replaceWith(node);
    } else if (old instanceof Element && node instanceof Element) {
      copyAttributes(node, old);
      show(old, [...node.childNodes]);
    } else if (old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
    }
  }
}

/** @type {(from: Element, to: Element) => void} */
function copyAttributes(from, to) {
  for (const name of to.getAttributeNames()) {
    if (!from.hasAttribute(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
}

/**
 * Calls `listener` with the value of any button of that name that is pressed, now or yet to be made.
 * @param {string} name
 * @param {(value: string) => void} listener
 */
export function onPress(name, listener) {
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.name === name) listener(button.value);
  });
}

/** @type {(share: number, label: string) => HTMLElement} A bar, for a share from 0 to 1. */
export const bar = (share, label) =>
  html("progress", { value: Number.isFinite(share) ? share.toFixed(3) : 0, "aria-label": label });
