/* Shows placerd's sentences, with commands as code and the names of hosts and VMs as links. */
import { html } from "./dom.js";
import { hostLink, vmLink } from "./widgets.js";

const COMMAND = /`([^`]+)`/;
const WORD = /([\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*)/u;

/* A VM may be called "local" or "80", so a plain word or number is never taken for a name. */
const PLAIN = /^(\p{L}+|[\d.]+)$/u;

/** @type {Set<string>} */
let hostNames = new Set();

/** @type {Set<string>} */
let vmNames = new Set();

/** @param {{name: string}[]} hosts */
export function learnHosts(hosts) {
  hostNames = new Set(hosts.map(({ name }) => name));
}

/** @param {{name: string}[]} vms */
export function learnVms(vms) {
  vmNames = new Set(vms.map(({ name }) => name));
}

/** @param {string} name */
export function isHost(name) {
  return hostNames.has(name);
}

/**
 * A link if exactly one of a host and a VM has this name, and otherwise the name itself.
 * @param {string} name
 */
export function nameLink(name) {
  if (hostNames.has(name) === vmNames.has(name)) return name;
  return hostNames.has(name) ? hostLink(name) : vmLink(name, null);
}

/**
 * Each name is a link the first time only. The lines of an error are joined.
 * @param {string} text
 */
export function prose(text) {
  const seen = new Set();
  const link = (/** @type {string} */ word) => {
    if (PLAIN.test(word) || seen.has(word)) return word;
    seen.add(word);
    return nameLink(word);
  };

  /* Splitting puts what a pattern matched at the odd places. */
  return text.replace(/\n/g, " ").split(COMMAND).flatMap((part, i) =>
    (i % 2 ? [html("code", {}, part)] : part.split(WORD).map((word, j) => (j % 2 ? link(word) : word))));
}

/** @param {string | null | undefined} text */
export function remark(text) {
  return text ? html("p", { class: "note" }, ...prose(text)) : null;
}
