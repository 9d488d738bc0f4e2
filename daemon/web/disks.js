/* Storage pools, and the copies of local disks that placerd is making or has still to remove. */
import { html } from "./dom.js";
import * as format from "./format.js";
import { entry, list } from "./lists.js";
import { remark } from "./prose.js";
import { badge, bar, hostLink, note, vmLink } from "./widgets.js";

/** @typedef {import("./types.js").Disks} Disks */

/** @type {Record<string, import("./widgets.js").Tone>} */
const TONES = { copying: "info", in_doubt: "bad", partial: "warning", stale: "plain" };

/** @param {Disks["copies"][0]} copy */
function copyEntry({ vm, host, path, state, bytes, remove_after: removal, note: why }) {
  const fate = removal ? `, to be removed after ${format.moment(Date.parse(removal))}` : "";

  return entry([vmLink(vm, null), " on ", hostLink(host)], badge(state.replace("_", " "), TONES[state]),
    note(`${path}: ${format.size(bytes)}${fate}`), remark(why));
}

/**
 * @param {string} title
 * @param {Disks | null} disks
 * @param {string[]} states
 */
export function copyList(title, disks, states = Object.keys(TONES)) {
  return disks && list(title, disks.copies.filter(({ state }) => states.includes(state)), copyEntry);
}

/** @param {Disks["pools"][0]} pool */
function poolEntry({ name, path, capacity_bytes: total, free_bytes: free, incoming_bytes, stale_bytes }) {
  const claims = [incoming_bytes > 0 && `, ${format.size(incoming_bytes)} on its way`,
    stale_bytes > 0 && `, ${format.size(stale_bytes)} in stale copies`];

  return entry([name, " ", html("span", { class: "note" }, path)], null, bar(total > 0 ? 1 - free / total : 0, "plain"),
    note(`${format.size(free)} free of ${format.size(total)}${claims.filter(Boolean).join("")}`));
}

/** @param {Disks | null} disks */
export function poolList(disks) {
  return disks && list("Storage pools", disks.pools, poolEntry);
}
