/* How many more guests fit, and how many hosts the cluster could do without. It is costly, so it is seldom asked. */
import { byId, fieldById, html, onEntered, show } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { remark } from "./prose.js";
import { bar, hostLink, inRow, lapse, note } from "./widgets.js";

/** @typedef {import("./types.js").Capacity} Capacity */

const FEW_HOSTS = 100;

/** @type {Record<string, string>} */
const RESOURCES = { cpu: "CPU", memory: "Memory in use", allocated_memory: "Allocated memory" };

/** @type {Record<string, string>} empty for the most common size */
let size = {};

/** @type {Feed<Capacity>} */
const feed = new Feed("capacity", 60000, showCapacity, () => size);

/** @type {number | null} null while the feed is stopped */
let hostsUp = null;

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} rest
 */
function panel(title, ...rest) {
  return html("div", { class: "panel" }, html("h3", {}, title), ...rest);
}

/** @param {Capacity} capacity */
function room({ size: shape, fits, fits_at_most: most, fits_without_failover: unsafe, reason }) {
  if (!shape) return panel("Room for more guests", note("There is no guest to take a size from. Enter one above."));

  return panel("Room for more guests",
    html("p", { class: "value" }, `${most > fits ? "At least " : ""}${format.count(fits, "guest")}`),
    html("p", {}, `of ${format.count(shape.vcpus, "vCPU")} and ${format.size(shape.memory_bytes)}`,
      shape.most_common && ", the most common size"),
    remark(reason && `${format.capitalized(reason)}.`),
    unsafe > fits && note(`${format.number(unsafe)} would fit with no failover capacity.`));
}

/** @param {Capacity} capacity */
function spareHosts({ can_lose: lose, can_lose_exact: isExact, failover, can_retire: count, retire }) {
  return panel("Hosts to spare",
    html("p", { class: `value ${lose < failover ? "bad" : ""}` },
      `${isExact ? "" : "At least "}${format.count(lose, "host")}`),
    html("p", {}, `could fail with room left for every guest; ${format.number(failover)} wanted`),
    count === 0 ? note("No host could be retired.")
      : html("p", { class: "note" }, `${format.count(count, "host")} could be retired: `, ...inRow(retire, hostLink)));
}

/** @param {Capacity["resources"][0]} resource */
function usage({ resource, used, limit }) {
  const amount = resource === "cpu" ? format.number : format.size;

  return html("div", {},
    html("div", { class: "title note" }, html("span", {}, RESOURCES[resource]),
      html("span", {}, `${amount(used)} of ${amount(limit)}${resource === "cpu" ? " threads" : ""}`)),
    bar(limit > 0 ? used / limit : 0, used > limit ? "bad" : "info"));
}

function showCapacity() {
  const { data, receivedMs } = feed;

  show(byId("capacity-time"), data && `as of ${format.moment(receivedMs)}`);
  show(byId("capacity-problem"), lapse(feed));
  show(byId("room"), ...(data ? [room(data), spareHosts(data),
    panel("Use against the limits", ...data.resources.map(usage), note(data.trend.text))] : []));
}

/**
 * Asks again early when the number of hosts that are up has changed. On a large cluster an answer takes
 * seconds, so it is asked only while the section is on the screen.
 * @param {import("./types.js").Status} status
 */
export function followCapacity({ hosts }) {
  const { top, bottom } = byId("capacity").getBoundingClientRect();
  const isWanted = hosts.length <= FEW_HOSTS || (bottom > 0 && top < innerHeight);
  const count = isWanted ? hosts.filter(({ state }) => state === "up").length : null;

  if (!isWanted) feed.stop();
  else if (count !== hostsUp) feed.refreshSoon();
  hostsUp = count;
}

export function listenToCapacityControls() {
  onEntered(byId("capacity-size"), () => {
    const [vcpus, memory] = ["vcpus", "memory"].map((id) => fieldById(id).value.trim());

    if (Boolean(vcpus) !== Boolean(memory)) return;
    size = vcpus ? { vcpus, memory: `${memory}GiB` } : {};
    feed.refresh();
  });
}
