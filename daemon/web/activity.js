/* What placerd is doing by itself, or would do. */
import { copyList } from "./disks.js";
import { byId, show } from "./dom.js";
import { list } from "./lists.js";
import { maintenanceList } from "./maintenance.js";
import { operationEntry } from "./operations.js";
import { lapse, note } from "./widgets.js";

/**
 * @param {import("./types.js").Status} status
 * @param {import("./feed.js").Feed<import("./types.js").Disks>} disks
 */
export function showActivity({ mode, operations, proposals, counts, maintenance }, disks) {
  const lists = [
    maintenance && maintenance.state === "running" && maintenanceList(maintenance),
    list("Under way", operations, (operation) => operationEntry(operation), counts.operations),
    mode === "dry-run" && list("Would do", proposals, (proposal) => operationEntry(proposal), counts.proposals),
    copyList("Disk copies", disks.data, ["copying", "partial", "stale"]),
  ];

  show(byId("lists"), ...lists, !lists.some(Boolean) && note("Nothing is under way."), lapse(disks));
}
