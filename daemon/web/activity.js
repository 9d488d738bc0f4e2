/* What placerd is doing by itself, or would do. */
import { byId, show } from "./dom.js";
import { list } from "./lists.js";
import { maintenanceList } from "./maintenance.js";
import { operationEntry } from "./operations.js";
import { note } from "./widgets.js";

/** @param {import("./types.js").Status} status */
export function showActivity({ mode, operations, proposals, counts, maintenance }) {
  const lists = [
    maintenance && maintenance.state === "running" && maintenanceList(maintenance),
    list("Under way", operations, (operation) => operationEntry(operation), counts.operations),
    mode === "dry-run" && list("Would do", proposals, (proposal) => operationEntry(proposal), counts.proposals),
  ];

  show(byId("lists"), ...lists, !lists.some(Boolean) && note("Nothing is under way."));
}
