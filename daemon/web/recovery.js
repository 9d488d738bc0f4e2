/* Which guests would be restarted if their host died, and how far the recovery of a fenced host has come. */
import { html } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { entry, list } from "./lists.js";
import { remark } from "./prose.js";
import { badge, command, hostLink, inRow, lapse, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").HostRecovery} HostRecovery
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").VmRecovery} VmRecovery
 */

const MAX_FOLLOWED = 10;

/** @type {Map<string, Feed<HostRecovery>>} by the name of a fenced host */
const followed = new Map();

/**
 * Keeps a feed running for each fenced host.
 * @param {Status} status
 * @param {() => void} changed
 */
export function followRecoveries({ hosts }, changed) {
  const fenced = hosts.filter((host) => host.fenced).slice(0, MAX_FOLLOWED).map(({ name }) => name);

  for (const [name, feed] of followed) {
    if (fenced.includes(name)) continue;
    feed.stop();
    followed.delete(name);
  }
  for (const host of fenced.filter((name) => !followed.has(name))) {
    const feed = new Feed("recovery", 4000, changed, () => ({ host }));

    followed.set(host, feed);
    feed.refresh();
  }
}

/** @param {VmRecovery} vm */
const isDown = ({ state }) => state === "waiting" || state === "blocked";

/**
 * @param {VmRecovery[]} vms
 * @param {(vm: VmRecovery) => boolean} isWanted
 */
function choose(vms, isWanted) {
  return vms.filter(isWanted).sort((a, b) => format.byName({ name: a.vm }, { name: b.vm }));
}

/** @param {VmRecovery} vm */
function vmEntry(vm) {
  const name = vmLink(vm.vm, vm.uuid);

  if (isDown(vm)) return entry([name], badge(vm.state, vm.state === "blocked" ? "bad" : "warning"), remark(vm.reason));
  if (vm.state === "stopped") return entry([name], badge("stopped", "plain"), remark(vm.reason));
  return entry([name, ...(vm.lost_from && vm.host ? [" runs on ", hostLink(vm.host), " after a recovery"] : [])],
    vm.protected ? badge("protected", "good") : badge("not protected", "warning"), remark(vm.reason));
}

/** @param {HostRecovery} recovery */
function progressOf({ host, vms }) {
  const running = vms.filter((vm) => vm.state === "running" && vm.host !== host).length;

  return [
    vms.length > 0 && note(`${format.number(running)} of ${format.count(vms.length, "guest")} restarted elsewhere`),
    html("ul", {}, ...choose(vms, isDown).map(vmEntry)),
  ];
}

/** A fenced host stays off until a person has looked at it. */
export function fencedList() {
  return list("Fenced hosts", [...followed], ([name, feed]) =>
    entry([hostLink(name), " stays off until you power it on"], null,
      lapse(feed), ...(feed.data ? progressOf(feed.data) : []), command("power", "on", name)));
}

/**
 * Guests that share a reason, as when their host has no fence device, share an entry.
 * @param {Status["recovery"]} recovery
 */
export function unprotectedList({ unprotected, unprotected_vms: total }) {
  const reasons = [...new Set(unprotected.map(({ reason }) => reason))];
  const build = (/** @type {string | null} */ reason) =>
    entry(inRow(choose(unprotected, (vm) => vm.reason === reason), ({ vm, uuid }) => vmLink(vm, uuid)), null,
      remark(reason));

  return list("Unprotected guests", reasons, build, total, unprotected.length);
}

/**
 * For the dialog of a host, or of the VM with this UUID.
 * @param {HostRecovery} recovery
 * @param {string | null} uuid
 */
export function protectionOf({ host, fence_problem: problem, hook_proved: hasHook, vms }, uuid) {
  const listed = choose(vms, (vm) => !uuid || vm.uuid === uuid);

  return uuid && listed.length === 0 ? [] : [
    html("h3", {}, "Recovery"),
    !uuid && remark(problem ? `${host} cannot be fenced: ${problem}.` : `${host} can be fenced.`),
    !uuid && !hasHook && note("Its libvirt hook has not been proved."),
    html("ul", { class: "entries" }, ...listed.map(vmEntry)),
  ];
}
