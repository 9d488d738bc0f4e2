/* Joins the feeds to the sections that show them. */
import { historyTable, showActivity } from "./activity.js";
import { listenForDetails } from "./details.js";
import { byId, fieldById, show } from "./dom.js";
import { Feed } from "./feed.js";
import { listenToHostControls, showHosts } from "./hosts.js";
import { showCondition, showFigures } from "./overview.js";
import { showTrends } from "./trends.js";

const FEW_POINTS = 12;

/** @type {Feed<import("./types.js").Status>} */
const status = new Feed("status", 2000, redraw);

/** @type {Feed<{vms: import("./types.js").Vm[]}>} */
const vms = new Feed("vms", 4000, redraw);

/** @type {Feed<{operations: import("./types.js").Operation[]}>} */
const past = new Feed("history", 4000, () => show(byId("past"), ...historyTable(past)), () => ({ limit: "25" }));

/** @type {Feed<import("./types.js").Series>} */
const load = new Feed("load", 15000, () => showTrends(load), () => ({ since: fieldById("period").value }));

function redraw() {
  showCondition(status);
  if (!status.data) return;
  byId("page").hidden = false;
  showFigures(status.data);
  showHosts(status.data, vms);
  showActivity(status.data);
}

function refreshAll() {
  return Promise.all([status, vms, past, load].map((feed) => feed.refresh()));
}

async function start() {
  await refreshAll();
  listenForDetails(() => ({ status: status.data, vms: vms.data ? vms.data.vms : [] }));

  /* A new daemon has too little to fill a day. */
  if (load.data && load.data.points.length < FEW_POINTS) {
    fieldById("period").value = "1h";
    load.refresh();
  }
}

listenToHostControls(redraw);
byId("period").addEventListener("change", () => load.refresh());
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
start();
