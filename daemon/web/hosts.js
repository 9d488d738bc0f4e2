/* The hosts: a page of cards that can be searched, filtered and sorted and, if there are many, a map of all. */
import { card, waitingCard } from "./card.js";
import { byId, fieldById, html, show } from "./dom.js";
import * as format from "./format.js";
import { countStates, stateOf, STATES } from "./states.js";
import { hostAddress, lapse, note } from "./widgets.js";

/**
 * @typedef {import("./types.js").Host} Host
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 * @typedef {import("./feed.js").Feed<{vms: Vm[]}>} VmFeed
 */

const PAGE_SIZE = 12;
const VMS_PER_CARD = 12;
const SHADES = 5;
const URGENCY = Object.keys(STATES);

/** @type {Record<string, (host: Host) => number>} */
const WEIGHTS = {
  trouble: (host) => -URGENCY.indexOf(stateOf(host)),
  name: () => 0,
  cpu: (host) => (host.load ? host.load.cpu : -1),
  memory: (host) => (host.load ? host.load.memory : -1),
};

let page = 0;

/** A key of STATES, or "" for all hosts. */
let filter = "";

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

/** @param {Host} host */
function cell(host) {
  const state = stateOf(host);
  const shade = state === "up" && host.load &&
    ` shade${Math.min(Math.floor(SHADES * Math.max(host.load.cpu, host.load.memory)), SHADES - 1)}`;

  return html("a", { href: hostAddress(host.name), tabindex: -1, title: `${host.name}: ${STATES[state].text}`,
    class: `swatch ${state}${shade || ""}` });
}

/**
 * For the pointer. The keyboard reaches the same hosts by the search and the pages.
 * @param {Host[]} hosts
 */
function map(hosts) {
  return html("div", { class: "panel", "aria-hidden": "true" },
    html("div", { class: "cells" }, ...hosts.map(cell)),
    note("Each square is a host, in order of name. The busier a host that is up, the stronger its blue."));
}

/**
 * The buttons are also the map's legend. Those with no hosts are only hidden, so that the others keep the focus.
 * @param {Host[]} hosts
 */
function showFilter(hosts) {
  const counts = { "": hosts.length, ...countStates(hosts) };

  show(byId("states"), ...Object.entries(counts).map(([state, count]) =>
    html("button", { type: "button", "data-state": state, "aria-pressed": `${state === filter}`,
      ...(count === 0 && state && state !== filter ? { hidden: "" } : {}) },
    state && html("i", { class: `swatch ${state}` }),
    `${state ? format.capitalized(STATES[state].text) : "All"} `, html("b", {}, format.number(count)))));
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
 * @param {boolean} isSearching
 * @param {VmFeed} vms
 */
function whyEmpty(isSearching, vms) {
  if (isSearching && !vms.data) return "No host has such a name.";
  if (filter) return `No ${isSearching ? "matching " : ""}host is ${STATES[filter].text}.`;
  return isSearching ? "No host or guest has such a name." : "No host is configured.";
}

/**
 * A host that matches the search only through its VMs lists only those.
 * @param {Status} status
 * @param {VmFeed} vms
 */
export function showHosts(status, vms) {
  const search = fieldById("search").value.trim().toLowerCase();
  const weight = WEIGHTS[fieldById("order").value];
  const groups = groupByHost(vms.data ? vms.data.vms : []);
  const matches = (/** @type {{name: string, uuid?: string | null}} */ { name, uuid }) =>
    name.toLowerCase().includes(search) || uuid === search;
  const vmsOf = (/** @type {Host | null} */ host) =>
    (groups.get(host && host.name) || []).filter((vm) => (host && matches(host)) || matches(vm));

  const found = status.hosts.filter((host) => matches(host) || vmsOf(host).length > 0).sort(format.byName);
  const chosen = found.filter((host) => !filter || stateOf(host) === filter).sort((a, b) => weight(b) - weight(a));
  const waiting = filter ? [] : vmsOf(null).sort(format.byName);

  page = Math.max(Math.min(page, Math.ceil(chosen.length / PAGE_SIZE) - 1), 0);
  showFilter(found);
  show(byId("map"), !search && !filter && found.length > PAGE_SIZE && map(found), lapse(vms),
    !vms.data && !vms.problem && note("The list of guests is still loading…"));
  show(byId("cards"),
    page === 0 && waiting.length > 0 && waitingCard(waiting, VMS_PER_CARD),
    ...chosen.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)
      .map((host) => card(host, status, vmsOf(host).sort(format.byName), VMS_PER_CARD)),
    chosen.length + waiting.length === 0 && note(whyEmpty(search !== "", vms)));
  showPager(chosen.length);
}

/** A phone's keyboard covers the lower half of the screen. */
function bringResultsIntoView() {
  if (byId("cards").getBoundingClientRect().top > innerHeight / 2) byId("hosts").scrollIntoView();
}

/** @param {() => void} redraw */
export function listenToHostControls(redraw) {
  const turnTo = (/** @type {number} */ wanted) => {
    page = wanted;
    redraw();
  };

  byId("search").addEventListener("input", () => {
    turnTo(0);
    bringResultsIntoView();
  });
  byId("order").addEventListener("change", () => turnTo(0));
  byId("previous").addEventListener("click", () => turnTo(page - 1));
  byId("next").addEventListener("click", () => turnTo(page + 1));
  document.addEventListener("click", ({ target }) => {
    const control = target instanceof Element && target.closest("[data-state]");

    if (!control) return;
    filter = `${control.getAttribute("data-state")}`;
    if (control instanceof HTMLAnchorElement) fieldById("search").value = "";
    turnTo(0);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    byId("search").focus();
  });
}
