/* Small parts that several sections share. */
import { html, svg } from "./dom.js";
import * as format from "./format.js";

/** @typedef {"plain" | "good" | "info" | "warning" | "bad"} Tone */

const MAX_IN_ROW = 8;

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone) {
  return html("span", { class: `badge ${tone}` }, text);
}

/** @param {string} text */
export function note(text) {
  return html("p", { class: "note" }, text);
}

/**
 * Says so if a section could not be brought up to date.
 * @param {import("./feed.js").Feed<any>} feed
 */
export function lapse({ data, problem }) {
  return problem && html("p", { class: "lapse" }, `${data ? "Out of date" : "Not available"}: ${problem}`);
}

/**
 * A command to copy, with its words quoted for the shell.
 * @param {string[]} words after "placerctl"
 */
export function command(...words) {
  const quoted = words.map((word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`));
  return html("p", {}, html("code", {}, ["placerctl", ...quoted].join(" ")));
}

/**
 * The first few items with commas between them, and how many more there are.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => import("./dom.js").Child} build
 */
export function inRow(items, build) {
  const more = items.length - MAX_IN_ROW;

  return [...items.slice(0, MAX_IN_ROW).flatMap((item, i) => [i > 0 && ", ", build(item)]),
    more > 0 && ` and ${format.number(more)} more`];
}

/** @param {string} name */
export function hostAddress(name) {
  return `#${new URLSearchParams({ host: name })}`;
}

/** @param {string} name */
export function hostLink(name) {
  return html("a", { href: hostAddress(name) }, name);
}

/**
 * @param {string} name
 * @param {string | null | undefined} uuid preferred, for two VMs may share a name
 * @param {import("./dom.js").Attributes} attributes
 */
export function vmLink(name, uuid, attributes = {}) {
  return html("a", { href: `#${new URLSearchParams({ vm: uuid || name })}`, ...attributes }, name);
}

/** @param {number} share */
function along(share) {
  return `${(100 * Math.min(share, 1)).toFixed(1)}%`;
}

/**
 * It is decoration: the figure must stand beside it as text.
 * @param {number} share
 * @param {Tone} tone
 * @param {number[]} marks
 */
export function bar(share, tone, marks = []) {
  return svg("svg", { class: `bar ${tone}`, "aria-hidden": "true" },
    svg("rect", { class: "track", y: 3, width: "100%", height: 8, rx: 3 }),
    svg("rect", { class: "fill", y: 3, width: along(share), height: 8, rx: 3 }),
    ...marks.map((mark) => svg("line", { x1: along(mark), x2: along(mark), y2: 14 })));
}
