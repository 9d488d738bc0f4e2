/* Joins the feeds to the sections that show them. */
import { showActivity } from "./activity.js";
import { showAttention } from "./attention.js";
import { followCapacity, listenToCapacityControls } from "./capacity.js";
import { listenForDetails, showDetails } from "./details.js";
import { byId, fieldById } from "./dom.js";
import { Feed } from "./feed.js";
import { showHistory, startHistory } from "./history.js";
import { listenToHostControls, showHosts } from "./hosts.js";
import { listenToLists } from "./lists.js";
import { showCondition, showFigures } from "./overview.js";
import { learnHosts, learnVms } from "./prose.js";
import { followRecoveries } from "./recovery.js";
import { showTrends } from "./trends.js";

const FEW_POINTS = 12;

/** @type {Feed<import("./types.js").Status>} */
const status = new Feed("status", 2000, () => {
  if (status.data) {
    learnHosts(status.data.hosts);
    followCapacity(status.data);
    followRecoveries(status.data, redraw);
  }
  redraw();
});

/** @type {Feed<{vms: import("./types.js").Vm[]}>} */
const vms = new Feed("vms", 4000, () => {
  if (vms.data) learnVms(vms.data.vms);
  redraw();
});

/** @type {Feed<import("./types.js").History>} */
const failures = new Feed("history", 4000, redraw, () => ({ outcome: "failed", since: "1h", limit: "20" }));

/** @type {Feed<import("./types.js").Disks>} */
const disks = new Feed("disks", 4000, redraw);

/** @type {Feed<import("./types.js").Series>} */
const load = new Feed("load", 15000, () => showTrends(load), () => ({ since: fieldById("period").value }));

function redraw() {
  showCondition(status);
  showDetails();
  if (!status.data) return;
  byId("page").hidden = false;
  showFigures(status.data);
  showAttention(status.data, failures, disks);
  showHosts(status.data, vms);
  showActivity(status.data, disks);
  showHistory();
}

async function startTrends() {
  await load.refresh();

  /* A new daemon has too little to fill a day. */
  if (load.data && load.data.points.length < FEW_POINTS) {
    fieldById("period").value = "1h";
    load.refresh();
  }
}

/* The page grows as the answers arrive, so the section that a link names is kept in view until the reader acts. */
function showLinkedSection() {
  const section = document.getElementById(location.hash.slice(1));
  const growth = new ResizeObserver(() => section?.scrollIntoView());

  growth.observe(byId("page"));
  for (const type of ["wheel", "pointerdown", "keydown", "hashchange"]) {
    window.addEventListener(type, () => growth.disconnect(), { once: true });
  }
}

showLinkedSection();
listenToHostControls(redraw);
listenToLists(redraw);
listenToCapacityControls();
listenForDetails({ status, vms });
byId("period").addEventListener("change", () => load.refresh());
[status, vms, failures, disks].forEach((feed) => feed.refresh());
startTrends();
startHistory();
