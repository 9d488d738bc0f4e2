/* The lists beside the hosts. Each shows its first few entries, so that none buries the next. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { note } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

const FEW = 3;

/** @type {Set<string>} the titles of the lists that show every entry */
const expanded = new Set();

/**
 * @param {Child[]} title
 * @param {Child} label
 * @param {Child[]} rest
 */
export function entry(title, label, ...rest) {
  return html("li", {}, html("div", { class: "title" }, html("span", {}, ...title), label), ...rest);
}

/**
 * Null if there are no items.
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} build
 * @param {number} total how many there are
 * @param {number} sent how many of those placerd sent, if an item stands for several
 */
export function list(title, items, build, total = items.length, sent = items.length) {
  const isOpen = expanded.has(title) || items.length <= FEW;

  return items.length === 0 ? null : html("div", { class: "list" },
    html("div", { class: "title" },
      html("h3", {}, title, " ", html("span", {}, format.number(total))),
      items.length > FEW && html("button", { type: "button", "data-list": title, "aria-expanded": `${isOpen}` },
        isOpen ? "Show fewer" : `Show ${format.number(items.length - FEW)} more`)),
    html("ul", {}, ...(isOpen ? items : items.slice(0, FEW)).map(build)),
    isOpen && total > sent && note(`And ${format.number(total - sent)} more, which placerctl lists.`));
}

/** @param {() => void} redraw */
export function listenToLists(redraw) {
  document.addEventListener("click", ({ target }) => {
    const title = target instanceof HTMLElement && target.dataset.list;

    if (!title) return;
    if (!expanded.delete(title)) expanded.add(title);
    redraw();
  });
}
