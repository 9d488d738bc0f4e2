/* One operation, as the lists and the history show it. */
import * as format from "./format.js";
import { entry } from "./lists.js";
import { remark } from "./prose.js";
import { badge, bar, hostLink, note, vmLink } from "./widgets.js";

/** @typedef {import("./types.js").Operation} Operation */

/** @type {Record<string, import("./widgets.js").Tone>} */
const STAGE_TONES = {
  proposed: "warning", checking: "info", running: "info", finishing: "info",
  aborting: "warning", unknown: "bad", done: "good", failed: "bad", accepted: "good", refused: "warning",
};

/** @param {string} stage or the outcome of an order */
export function stageBadge(stage) {
  return badge(stage, STAGE_TONES[stage] || "plain");
}

/** @param {Operation} operation */
function verbOf({ type, cause }) {
  if (type === "migrate") return "Move";
  if (type === "start" && cause === "recovery") return "Restart";
  return type === "fence_test" ? "Test the fencing of" : format.capitalized(type.replace("_", " "));
}

/** @param {Operation} operation */
export function describe(operation) {
  const { vm, uuid, from, to = "", host = "" } = operation;
  const verb = `${verbOf(operation)} `;

  if (!vm) return [verb, hostLink(host)];
  return [verb, vmLink(vm, uuid), ...(from ? [" from ", hostLink(from), " to "] : [" on "]), hostLink(to)];
}

/** @param {Operation} operation */
function progressOf({ progress, ended }) {
  return progress && !ended ? [
    bar(1 - progress.remaining_bytes / progress.total_bytes, "info"),
    note(`${format.size(progress.remaining_bytes)} left, at ${format.size(progress.bytes_per_s)}/s`),
    progress.disk_total_bytes > 0 &&
      note(`Disks: ${format.size(progress.disk_remaining_bytes)} of ${format.size(progress.disk_total_bytes)} left`),
  ] : [];
}

/**
 * @param {Operation} operation
 * @param {import("./dom.js").Child} [advice]
 */
export function operationEntry(operation, advice) {
  const { stage, cause, reason, detail } = operation;

  return entry(describe(operation), stage === "proposed" ? badge(cause, "plain") : stageBadge(stage),
    ...progressOf(operation), remark(reason), remark(detail), advice);
}
