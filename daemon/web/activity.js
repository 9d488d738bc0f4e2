/* Operations and unresolved problems, each with its reason: those that are open, and the history. */
import { byId, html, show } from "./dom.js";
import * as format from "./format.js";
import { badge, bar, hostLink, lapse, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").Operation} Operation
 * @typedef {import("./types.js").Status} Status
 */

const MAX_LISTED = 20;

/** @type {Record<string, import("./widgets.js").Tone>} */
const STAGE_TONES = {
  proposed: "warning", checking: "info", running: "info", finishing: "info",
  aborting: "warning", unknown: "bad", done: "good", failed: "bad",
};

/** @param {Operation} operation */
function stageBadge({ stage }) {
  return badge(stage, STAGE_TONES[stage] || "plain");
}

/** @param {Operation} operation */
function describe({ type, vm = "", uuid, from = "", to = "", host = "" }) {
  const verb = type === "migrate" ? "Move " : `${format.capitalized(type.replace("_", " "))} `;

  if (!vm) return [verb, hostLink(host)];
  return [verb, vmLink(vm, uuid), ...(from ? [" from ", hostLink(from), " to "] : [" on "]), hostLink(to)];
}

/** @param {Operation} operation */
function progressOf({ progress }) {
  return progress ? [
    bar(1 - progress.remaining_bytes / progress.total_bytes, "info"),
    note(`${format.size(progress.remaining_bytes)} left, at ${format.size(progress.bytes_per_s)}/s`),
  ] : [];
}

/**
 * @param {import("./dom.js").Child[]} title
 * @param {HTMLElement} label
 * @param {import("./dom.js").Child[]} rest
 */
function entry(title, label, ...rest) {
  return html("li", {}, html("div", { class: "title" }, html("span", {}, ...title), label), ...rest);
}

/**
 * @param {Operation} operation
 * @param {Status["mode"]} mode
 */
function operationEntry(operation, mode) {
  const proposed = operation.stage === "proposed";

  return entry(describe(operation), proposed ? badge(operation.cause, "plain") : stageBadge(operation),
    ...progressOf(operation),
    operation.reason && note(operation.reason),
    operation.detail && note(operation.detail),
    proposed && mode === "approve" && html("code", {}, `placerctl approve ${operation.batch}`));
}

/**
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {number} total of which `items` are the first
 * @param {(item: T) => HTMLElement} build
 */
function list(title, items, total, build) {
  const listed = items.slice(0, MAX_LISTED);

  return html("div", { class: "list" },
    html("h3", {}, title, html("span", {}, total > 0 ? format.number(total) : "none")),
    html("ul", {}, ...listed.map(build)),
    total > listed.length && note(`And ${format.number(total - listed.length)} more: see placerctl status.`));
}

/** @param {Status} status */
export function showActivity({ mode, operations, proposals, unresolved, warnings, counts }) {
  const build = (/** @type {Operation} */ operation) => operationEntry(operation, mode);

  show(byId("lists"),
    list("Under way", operations, counts.operations, build),
    mode !== "active" &&
      list(mode === "dry-run" ? "Would do" : "Waiting for approval", proposals, counts.proposals, build),
    list("Unresolved", unresolved, counts.unresolved,
      ({ kind, subject, reason }) => entry([subject], badge(kind, "bad"), note(reason))),
    warnings.length > 0 && list("Warnings", warnings, warnings.length, (text) => html("li", {}, note(text))));
}

/** @param {Operation} operation */
function historyRow(operation) {
  const { created, started, ended, reason, detail } = operation;
  const cells = [
    [format.moment(Date.parse(started || created))],
    describe(operation),
    [stageBadge(operation)],
    [started && ended && format.duration((Date.parse(ended) - Date.parse(started)) / 1000)],
    [reason && note(reason), detail && html("p", {}, detail)],
  ];

  return html("tr", {}, ...cells.map((children) => html("td", {}, ...children)));
}

/** @param {import("./feed.js").Answer<{operations: Operation[]}>} history */
export function historyTable(history) {
  const rows = history.data ? history.data.operations.map(historyRow).reverse() : [];
  const titles = ["When", "Action", "Outcome", "Took", "Why"];

  return [
    lapse(history),
    history.data && rows.length === 0 && note("Nothing has been done or proposed."),
    rows.length > 0 && html("table", {},
      html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)))),
      html("tbody", {}, ...rows)),
  ];
}
