/* The hosts: a page of cards that can be searched and sorted and, if there are many, a map of all. */
import { card, condition } from "./card.js";
import { byId, fieldById, html, show } from "./dom.js";
import * as format from "./format.js";
import { hostAddress, lapse, note } from "./widgets.js";

/**
 * @typedef {import("./types.js").Host} Host
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 */

const PAGE_SIZE = 12;
const VMS_PER_CARD = 12;
const SHADES = 5;

const collator = new Intl.Collator(undefined, { numeric: true });

/** @type {Record<string, (host: Host) => number>} */
const WEIGHTS = {
  trouble: (host) => condition(host).rank,
  name: () => 0,
  cpu: (host) => (host.load ? host.load.cpu : -1),
  memory: (host) => (host.load ? host.load.memory : -1),
};

let page = 0;

/** @param {Vm[]} vms */
function groupByHost(vms) {
  /** @type {Map<string | null, Vm[]>} */
  const groups = new Map();

  for (const vm of vms) {
    const group = groups.get(vm.host) || [];
    group.push(vm);
    groups.set(vm.host, group);
  }
  return groups;
}

/**
 * The hosts that match the search, in the chosen order. One that matches only through its VMs lists
 * only those.
 * @param {Host[]} hosts
 * @param {Vm[]} vms
 */
function choose(hosts, vms) {
  const search = fieldById("search").value.trim().toLowerCase();
  const weight = WEIGHTS[fieldById("order").value];
  const groups = groupByHost(vms);
  const matches = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(search);

  return hosts.flatMap((host) => {
    const hostVms = groups.get(host.name) || [];
    if (matches(host)) return [{ host, hostVms }];
    return hostVms.some(matches) ? [{ host, hostVms: hostVms.filter(matches) }] : [];
  }).sort((a, b) => weight(b.host) - weight(a.host) || collator.compare(a.host.name, b.host.name));
}

/** @param {Host} host */
function cell(host) {
  const { text, tone } = condition(host);
  const shade = host.load && Math.min(Math.floor(SHADES * Math.max(host.load.cpu, host.load.memory)), SHADES - 1);
  const style = tone === "bad" || tone === "warning" ? tone : `shade${shade}`;

  return html("a", { href: hostAddress(host.name), tabindex: -1, title: `${host.name}: ${text}`,
    class: host.load ? style : host.state });
}

/**
 * For the pointer. The keyboard reaches the same hosts by the search and the pages.
 * @param {Host[]} hosts
 */
function map(hosts) {
  const keys = {
    shade0: "idle", shade4: "busy", bad: "overloaded", warning: "maintenance", unknown: "not reporting", off: "off",
  };

  return html("div", { class: "panel", "aria-hidden": "true" },
    html("div", { class: "cells" }, ...hosts.map(cell)),
    html("p", { class: "legend" },
      ...Object.entries(keys).map(([style, text]) => html("span", {}, html("i", { class: style }), text))));
}

/** @param {number} total */
function showPager(total) {
  const last = Math.min((page + 1) * PAGE_SIZE, total);

  byId("pager").hidden = total <= PAGE_SIZE;
  byId("previous").setAttribute("aria-disabled", `${page === 0}`);
  byId("next").setAttribute("aria-disabled", `${last === total}`);
  show(byId("showing"), `${format.number(page * PAGE_SIZE + 1)}–${format.number(last)} of ${format.number(total)}`);
}

/**
 * @param {Status} status
 * @param {import("./feed.js").Answer<{vms: Vm[]}>} vms
 */
export function showHosts(status, vms) {
  const chosen = choose(status.hosts, vms.data ? vms.data.vms : []);

  page = Math.max(Math.min(page, Math.ceil(chosen.length / PAGE_SIZE) - 1), 0);
  show(byId("map"), status.hosts.length > PAGE_SIZE && map(status.hosts), lapse(vms));
  show(byId("cards"),
    ...chosen.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)
      .map(({ host, hostVms }) => card(host, status, hostVms, VMS_PER_CARD)),
    chosen.length === 0 && note("No host or guest has such a name."));
  showPager(chosen.length);
}

/** @param {() => void} redraw */
export function listenToHostControls(redraw) {
  const turnTo = (/** @type {number} */ wanted) => {
    page = wanted;
    redraw();
  };

  byId("search").addEventListener("input", () => turnTo(0));
  byId("order").addEventListener("change", () => turnTo(0));
  byId("previous").addEventListener("click", () => turnTo(page - 1));
  byId("next").addEventListener("click", () => turnTo(page + 1));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
}
