/* The cluster's recorded load, hosts and energy. */
import { Chart } from "./chart.js";
import { byId, show } from "./dom.js";
import * as format from "./format.js";
import { lapse } from "./widgets.js";

/** @type {import("./chart.js").ChartSpec} */
export const LOAD_CHART = { title: "Load", lines: { cpu: "CPU", memory: "memory" }, format: format.share, least: 1 };

const charts = [
  new Chart(LOAD_CHART),
  new Chart({ title: "Hosts", lines: { hosts_on: "on", hosts_off: "off" }, format: format.number, least: 2 }),
  new Chart({
    title: "Power, estimated", lines: { watts: "drawn", saved_watts: "saved" }, format: format.watts, least: 10,
  }),
];

/** @param {import("./feed.js").Feed<import("./types.js").Series>} series */
export function showTrends(series) {
  const { points, used_kwh: used = 0, saved_kwh: saved = 0 } = series.data || { points: [] };

  charts.forEach((chart) => chart.setPoints(points));
  if (!byId("charts").hasChildNodes()) byId("charts").append(...charts.map((chart) => chart.element));
  show(byId("energy"),
    lapse(series) || points.length > 0 && `about ${format.energy(used)} used and ${format.energy(saved)} saved`);
}
