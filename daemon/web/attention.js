/* What needs a person, the most urgent first. */
import { copyList } from "./disks.js";
import { byId, html, show } from "./dom.js";
import * as format from "./format.js";
import { entry, list } from "./lists.js";
import { maintenanceList } from "./maintenance.js";
import { operationEntry } from "./operations.js";
import { nameLink, prose, remark } from "./prose.js";
import { fencedList, unprotectedList } from "./recovery.js";
import { stateOf } from "./states.js";
import { badge, command, hostLink, inRow, lapse, note } from "./widgets.js";

/** @typedef {import("./types.js").Status} Status */

const URGENCY = ["recovery", "drain", "rule", "overload", "placement", "failover"];

/** @param {string} text */
function sentence(text) {
  return html("li", {}, ...prose(text));
}

/**
 * A drained host is left out, since it is expected to reboot.
 * @param {Status} status
 */
function silentList({ hosts }) {
  const silent = hosts.filter((host) => stateOf(host) === "silent" && !(host.drained && host.active_vms === 0))
    .sort((a, b) => b.active_vms - a.active_vms || format.byName(a, b));
  const guests = silent.reduce((total, host) => total + host.active_vms, 0);

  return silent.length > 0 && html("div", { class: "list" },
    html("div", { class: "title" }, html("h3", {}, "Not reporting ", html("span", {}, format.number(silent.length))),
      html("a", { href: "#hosts", "data-state": "silent" }, "Show the hosts")),
    html("p", {}, ...inRow(silent, ({ name }) => hostLink(name))),
    guests > 0 && note(`${format.count(guests, "guest")} ran there at the last report.`));
}

/** @param {Status} status */
function unresolvedList({ unresolved, counts }) {
  const sorted = [...unresolved].sort((a, b) =>
    URGENCY.indexOf(a.kind) - URGENCY.indexOf(b.kind) || format.byName({ name: a.subject }, { name: b.subject }));

  return list("Unresolved", sorted, ({ kind, subject, reason }) =>
    entry([kind === "rule" ? subject : nameLink(subject)], badge(kind, "bad"), remark(reason)), counts.unresolved);
}

/** @param {Status} status */
function approvalList({ proposals, counts }) {
  return list("Waiting for approval", proposals,
    (proposal) => operationEntry(proposal, command("approve", `${proposal.batch}`)), counts.proposals);
}

/** @param {Status} status */
function refusedReload({ reload_refused: refusal }) {
  return refusal && html("div", { class: "list" }, html("h3", {}, "Reload refused"),
    html("p", {}, refusal.message),
    note(`The reload was at ${format.moment(Date.parse(refusal.time))}. placerd runs with its earlier settings.`));
}

/**
 * @param {Status} status
 * @param {import("./feed.js").Feed<import("./types.js").History>} failures
 * @param {import("./feed.js").Feed<import("./types.js").Disks>} disks
 */
export function showAttention(status, failures, disks) {
  const failed = failures.data ? failures.data.entries.filter(({ category }) => category === "operation") : [];
  const { mode, leadership, alarms, hold, warnings, maintenance, recovery } = status;
  const lists = !leadership.leading ? [] : [
    list("Alarms", alarms, sentence),
    hold && html("div", { class: "list" }, html("h3", {}, "Not acting"), html("p", {}, ...prose(hold))),
    fencedList(),
    maintenance && ["failed", "interrupted"].includes(maintenance.state) && maintenanceList(maintenance),
    unresolvedList(status),
    silentList(status),
    copyList("Disk copies in doubt", disks.data, ["in_doubt"]),
    refusedReload(status),
    mode === "approve" && approvalList(status),
    list("Failed in the last hour", failed.reverse(), (operation) => operationEntry(operation)),
    unprotectedList(recovery),
    list("Warnings", warnings, sentence),
  ];
  const isCalm = !lists.some(Boolean);

  byId("attention").classList.toggle("calm", isCalm);
  show(byId("problems"), ...lists,
    isCalm && note(leadership.leading ? "Nothing needs you." : "A standby does not plan. See the leader's dashboard."),
    lapse(failures));
}
