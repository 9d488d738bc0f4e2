/* The history, newest first. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { describe, stageBadge } from "./operations.js";
import { prose, remark } from "./prose.js";
import { lapse, note } from "./widgets.js";

/** @typedef {import("./types.js").Operation} Operation */

/** @param {Operation} operation */
function historyRow(operation) {
  const { created, started, ended, stage, reason, detail } = operation;
  const cells = {
    when: [format.moment(Date.parse(started || created))],
    action: describe(operation),
    outcome: [stageBadge(stage)],
    took: [started && ended && format.duration((Date.parse(ended) - Date.parse(started)) / 1000)],
    why: [remark(reason), detail && html("p", {}, ...prose(detail))],
  };

  return html("tr", {}, ...Object.entries(cells).map(([name, children]) => html("td", { class: name }, ...children)));
}

/** @param {import("./feed.js").Feed<import("./types.js").History>} history */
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
