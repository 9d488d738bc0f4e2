/* One host: its state, its load against its thresholds, and its VMs. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { prose } from "./prose.js";
import { stateOf, STATES } from "./states.js";
import { badge, bar, hostAddress, hostLink, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").Host} Host
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 */

/**
 * @param {string} title
 * @param {number | undefined} load
 * @param {{low: number, high: number}} threshold
 */
function meter(title, load, { low, high }) {
  if (load === undefined) return null;

  const limits = `thresholds ${format.share(low)} and ${format.share(high)}`;
  return html("div", { class: "meter", title: limits },
    html("span", {}, title),
    bar(load, load > high ? "bad" : "info", [low, high]),
    html("span", { class: load > high ? "bad" : "" }, format.share(load)),
    html("span", { class: "unseen" }, limits));
}

/**
 * @param {Host} host
 * @param {Status} status
 */
function meters(host, status) {
  const thresholds = host.thresholds || status.thresholds;
  const load = host.load;

  return load ? [
    ...Object.entries(thresholds).map(([key, threshold]) =>
      meter(key === "cpu" ? "CPU" : format.capitalized(key), load[key], threshold)),
    html("div", { class: "meter", title: "memory given to guests, as a share of the limit" },
      html("span", {}, "Allocated"), bar(load.allocated, "plain"),
      html("span", {}, format.share(load.allocated))),
  ] : [];
}

/** @param {Host} host */
function silence({ state, power, fenced, report_age_s: age, problem }) {
  if (state !== "unknown" || power !== "on" || fenced) return null;

  const when = age === null ? "It has not reported since placerd started" : `Last report ${format.duration(age)} ago`;
  return html("p", { class: "lapse" }, ...prose(problem ? `${when}: ${problem}` : when));
}

/** @param {Host} host */
function drainNote({ drained, drain_reason: reason, active_vms: left }) {
  const progress = left > 0 ? `${format.count(left, "guest")} still to leave.` : "It runs no guests.";
  return drained && note(reason ? `${progress} Reason: ${reason}` : progress);
}

/** @param {Host} host */
function capacity({ cpus, memory_bytes: memory, estimated_watts: watts, state, warming }) {
  return [
    cpus > 0 && format.count(cpus, "thread"),
    memory > 0 && format.size(memory),
    watts > 0 && format.watts(watts),
    state === "up" && warming && "warming up",
  ].filter(Boolean).join(" · ");
}

/** @param {Vm} vm */
export function describeVm(vm) {
  if (vm.last_state) {
    const when = vm.last_seen ? ` at ${format.moment(Date.parse(vm.last_seen))}` : "";

    return [`last seen ${vm.last_state}${when}`, format.size(vm.memory_bytes)].join(" · ");
  }

  const copy = vm.also_on ? `, and also on ${vm.also_on}` : "";
  const state = vm.migrating_to ? `moving to ${vm.migrating_to}` : vm.state + copy;
  const cpu = `${format.number(vm.cpu_used, 2)} of ${format.count(vm.vcpus, "vCPU")} busy`;

  return [state, cpu, format.size(vm.memory_bytes)].join(" · ");
}

/** @param {Vm} vm */
function chip(vm) {
  return html("li", {},
    vmLink(vm.name, vm.uuid, { class: vm.migrating_to ? "moving" : vm.state, title: describeVm(vm) }));
}

/**
 * @param {Vm[]} vms
 * @param {number} maxVms
 * @param {(text: string) => HTMLElement} buildMore
 */
function chips(vms, maxVms, buildMore) {
  return html("ul", { class: "guests", "aria-label": "Guests" }, ...vms.slice(0, maxVms).map(chip),
    vms.length > maxVms && html("li", {}, buildMore(`${format.number(vms.length - maxVms)} more`)));
}

/**
 * @param {Host} host
 * @param {Status} status
 * @param {Vm[]} vms
 * @param {number} maxVms
 */
export function card(host, status, vms, maxVms) {
  const state = stateOf(host);
  const { text, tone } = STATES[state];

  return html("article", { class: `panel card ${state}` },
    html("div", { class: "title" }, html("h3", {}, hostLink(host.name)), badge(text, tone)),
    note(capacity(host)),
    html("div", {}, ...meters(host, status), silence(host)),
    drainNote(host),
    chips(vms, maxVms, (more) => html("a", { class: "more", href: hostAddress(host.name) }, more)));
}

/**
 * The VMs that have no host.
 * @param {Vm[]} vms
 * @param {number} maxVms
 */
export function waitingCard(vms, maxVms) {
  return html("article", { class: "panel card waiting" },
    html("div", { class: "title" }, html("h3", {}, "No host yet"), badge("waiting", "warning")),
    chips(vms, maxVms, note));
}
