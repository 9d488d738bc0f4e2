/* The history of operations, orders and moves made by hand, newest first, with its filters and pages. */
import { byId, fieldById, html, onEntered, show } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { describe, stageBadge } from "./operations.js";
import { isHost, prose, remark } from "./prose.js";
import { hostLink, lapse, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").Entry} Entry
 * @typedef {import("./types.js").History} History
 */

const PAGE_SIZE = 15;

/** @type {number[]} for each page after the first that leads to this one, the id that its entries are below */
let pages = [];

/** @type {Record<string, string>} */
let filters = {};

/** @type {Feed<History>} */
const feed = new Feed("history", 4000, showHistory,
  () => ({ ...filters, limit: `${PAGE_SIZE}`, ...(pages.length > 0 && { before: `${pages[pages.length - 1]}` }) }));

/** @param {Entry} entry */
function summaryOf({ summary, hosts, vm, uuid }) {
  const [verb, ...words] = format.capitalized(summary).split(/( )/);

  return [verb, ...words.map((word) => {
    if (word === vm) return vmLink(vm, uuid);
    return hosts.includes(word) ? hostLink(word) : word;
  })];
}

/**
 * @param {Entry} entry
 * @param {Entry[]} entries among which may be the order that began an operation
 */
function authorOf(entry, entries) {
  if (entry.category === "order") return entry.user || "unknown";
  if (entry.category === "manual") return "by hand";

  const order = entry.batch && entries.find(({ batch, outcome }) => batch === entry.batch && outcome === "accepted");
  if (entry.cause !== "operator") return "placerd";
  return (order && order.user) || "an operator";
}

/**
 * @param {Entry} entry
 * @param {Entry[]} entries
 */
function row(entry, entries) {
  const { time, outcome, reason, detail, started, ended } = entry;
  const cells = {
    when: [format.moment(Date.parse(time))],
    who: [authorOf(entry, entries)],
    action: entry.category === "operation" ? describe(entry) : summaryOf(entry),
    outcome: [stageBadge(outcome)],
    took: [started && ended && format.duration((Date.parse(ended) - Date.parse(started)) / 1000)],
    why: [remark(reason), detail && html("p", {}, ...prose(detail))],
  };

  return html("tr", {}, ...Object.entries(cells).map(([name, children]) => html("td", { class: name }, ...children)));
}

/**
 * @param {Feed<History>} history
 * @param {string} ifEmpty
 */
export function historyTable(history, ifEmpty = "Nothing has happened yet.") {
  const entries = history.data ? history.data.entries : [];
  const titles = ["When", "Who", "Action", "Outcome", "Took", "Why"];

  return [
    lapse(history),
    history.data && entries.length === 0 && note(ifEmpty),
    entries.length > 0 && html("table", {},
      html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)))),
      html("tbody", {}, ...entries.map((entry) => row(entry, entries)).reverse())),
  ];
}

export function showHistory() {
  const hasOlder = Boolean(feed.data && feed.data.next);

  show(byId("past"), ...historyTable(feed, Object.keys(filters).length > 0 ? "Nothing matches." : undefined));
  byId("history-pager").hidden = !hasOlder && pages.length === 0;
  byId("newer").setAttribute("aria-disabled", `${pages.length === 0}`);
  byId("older").setAttribute("aria-disabled", `${!hasOlder}`);
  show(byId("history-page"), `Page ${pages.length + 1}`);
}

function applyFilters() {
  const text = (/** @type {string} */ name) => fieldById(`history-${name}`).value.trim();
  const wanted = {
    [isHost(text("subject")) ? "host" : "vm"]: text("subject"),
    user: text("user"), kind: text("kind"), outcome: text("outcome"), since: text("since"),
    expired: fieldById("history-expired").checked ? "true" : "",
  };

  filters = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
  pages = [];
  feed.refresh();
}

export function startHistory() {
  onEntered(byId("history-filters"), applyFilters);
  byId("newer").addEventListener("click", () => pages.pop() && feed.refresh());
  byId("older").addEventListener("click", () => {
    const next = feed.data && feed.data.next;

    if (!next || pages.includes(next)) return;
    pages.push(next);
    feed.refresh();
  });
  applyFilters();
}
