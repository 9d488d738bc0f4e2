/* One host: its state, its load against its thresholds, and its VMs. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { badge, bar, hostAddress, hostLink, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").Host} Host
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 */

/**
 * A host's most important condition. `rank` is higher for more trouble.
 * @param {Host} host
 * @returns {{text: string, tone: import("./widgets.js").Tone, rank: number}}
 */
export function condition(host) {
  if (host.power === "waking") return { text: "powering on", tone: "info", rank: 1 };
  if (host.power === "stopping") return { text: "powering off", tone: "info", rank: 1 };
  if (host.state === "off") return { text: "off", tone: "plain", rank: -1 };
  if (host.state === "unknown") return { text: "not reporting", tone: "bad", rank: 4 };
  if (host.state === "maintenance") return { text: "maintenance", tone: "warning", rank: 2 };
  if (host.overloaded) return { text: "overloaded", tone: "bad", rank: 3 };
  if (host.state === "excluded") return { text: "excluded", tone: "plain", rank: 0 };
  if (host.warming) return { text: "warming up", tone: "info", rank: 0 };
  return { text: "up", tone: "good", rank: 0 };
}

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
function silence({ state, power, report_age_s: age, problem }) {
  if (state !== "unknown" || power !== "on") return null;

  const when = age === null ? "It has not reported since placerd started" : `Last report ${format.duration(age)} ago`;
  return html("p", { class: "lapse" }, problem ? `${when}: ${problem}` : when);
}

/** @param {Host} host */
function capacity({ cpus, memory_bytes: memory, estimated_watts: watts }) {
  return [
    cpus > 0 && format.count(cpus, "thread"),
    memory > 0 && format.size(memory),
    watts > 0 && format.watts(watts),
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
 * @param {Host} host
 * @param {Status} status
 * @param {Vm[]} vms
 * @param {number} maxVms
 */
export function card(host, status, vms, maxVms) {
  const { text, tone } = condition(host);
  const more = vms.length - maxVms;

  return html("article", { class: `panel card ${host.overloaded ? "overloaded" : host.state}` },
    html("div", { class: "title" }, html("h3", {}, hostLink(host.name)), badge(text, tone)),
    note(capacity(host)),
    html("div", {}, ...meters(host, status), silence(host)),
    html("ul", { class: "guests", "aria-label": "Guests" },
      ...vms.slice(0, maxVms).map(chip),
      more > 0 && html("li", {}, html("a", { class: "more", href: hostAddress(host.name) }, `${more} more`))));
}
