/* A rolling maintenance: how far it has come, and the hosts that it is working on. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { entry } from "./lists.js";
import { remark } from "./prose.js";
import { badge, bar, hostLink, note } from "./widgets.js";

/** @typedef {import("./types.js").Maintenance} Maintenance */

/** @type {Record<string, string>} */
const STAGES = {
  draining: "draining", exec: "running the command", reporting: "waiting to report", health: "health check",
};

/** @param {Maintenance["hosts"][0]} host */
function hostEntry({ name, stage, failed, detail }) {
  return entry([hostLink(name)], failed ? badge(`failed: ${STAGES[stage]}`, "bad") : badge(STAGES[stage], "info"),
    remark(detail));
}

/** @param {Maintenance} maintenance */
export function maintenanceList({ state, user, reason, started, detail, hosts }) {
  const done = hosts.filter(({ stage }) => stage === "done").length;
  const current = hosts.filter(({ stage }) => stage in STAGES);
  const isRunning = state === "running";

  return html("div", { class: "list maintenance" },
    html("div", { class: "title" }, html("h3", {}, "Rolling maintenance"), badge(state, isRunning ? "info" : "bad")),
    reason && html("p", {}, reason),
    bar(done / hosts.length, "info"),
    note(`${format.number(done)} of ${format.count(hosts.length, "host")} done, ` +
      `since ${format.moment(Date.parse(started))}${user ? `, by ${user}` : ""}`),
    !current.some((host) => host.failed && host.detail) && remark(detail),
    html("ul", {}, ...current.map(hostEntry)),
    !isRunning && remark("To go on, run the same `placerctl maintain` again with `--resume`."));
}
