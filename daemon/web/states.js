/* The one word for each host's condition, which the figures, the filter, the map and the cards share. */

/**
 * @typedef {import("./types.js").Host} Host
 * @typedef {{text: string, tone: import("./widgets.js").Tone}} State
 */

/**
 * The most urgent comes first. Overloaded hosts come before silent ones, since an outage can silence hundreds.
 * @type {Record<string, State>}
 */
export const STATES = {
  overloaded: { text: "overloaded", tone: "bad" },
  suspect: { text: "suspect", tone: "bad" },
  silent: { text: "not reporting", tone: "bad" },
  fenced: { text: "fenced", tone: "warning" },
  draining: { text: "draining", tone: "warning" },
  drained: { text: "drained", tone: "info" },
  waking: { text: "powering on", tone: "info" },
  stopping: { text: "powering off", tone: "info" },
  up: { text: "up", tone: "good" },
  excluded: { text: "excluded", tone: "plain" },
  off: { text: "off", tone: "plain" },
};

/**
 * @param {Host} host
 * @returns {string} a key of STATES
 */
export function stateOf(host) {
  if (host.power === "waking" || host.power === "stopping") return host.power;
  if (host.fenced) return "fenced";
  if (host.suspect) return "suspect";
  if (host.state === "unknown") return "silent";
  if (host.state === "maintenance") return host.active_vms > 0 ? "draining" : "drained";
  return host.overloaded ? "overloaded" : host.state;
}

/**
 * How many hosts are in each of STATES.
 * @param {Host[]} hosts
 */
export function countStates(hosts) {
  const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, 0]));

  for (const host of hosts) counts[stateOf(host)]++;
  return counts;
}
