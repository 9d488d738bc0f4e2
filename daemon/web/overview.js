/* The top of the page: what placerd is doing or not doing, and the cluster in a few figures. */
import { byId, html, show } from "./dom.js";
import * as format from "./format.js";
import { prose } from "./prose.js";
import { countStates, STATES } from "./states.js";
import { badge } from "./widgets.js";

/**
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Host} Host
 * @typedef {import("./widgets.js").Tone} Tone
 */

/**
 * @param {string} kind
 * @param {string} title
 * @param {import("./dom.js").Child[]} text
 */
function banner(kind, title, ...text) {
  return html("p", { class: `banner ${kind}` }, html("strong", {}, title), " ", ...text);
}

/** @param {Status} status */
function conditions({ mode, alarms, hold, paused, pause_reason: why, quiet, leadership }) {
  if (!leadership.leading) {
    const leader = leadership.leader ? `${leadership.leader} leads, and has the full picture.` : "No leader is known.";
    return [banner(leadership.problem ? "bad" : "warning", "Standby", leadership.problem || leader)];
  }
  return [
    mode === "dry-run" &&
      banner("dry-run", "Dry-run", "placerd only proposes: no guest is moved, no host powered off."),
    mode === "approve" && banner("info", "Approval", ...prose("Proposals wait for `placerctl approve`.")),
    alarms.length > 0 && banner("bad", "Alarm", ...prose(alarms[0]), " ",
      alarms.length > 1 && html("a", { href: "#attention" }, `(and ${format.number(alarms.length - 1)} more)`)),
    leadership.problem && banner("bad", "About to step down", leadership.problem),
    hold && banner("bad", "Not acting", ...prose(hold)),
    paused && banner("warning", "Paused", why || "By the operator."),
    quiet && banner("info", "Quiet hours", "Only drains, and starts that need no move."),
  ];
}

/** @param {import("./feed.js").Feed<Status>} feed */
export function outageBanner({ data, problem, receivedMs }) {
  const since = data ? ` All below is from ${format.moment(receivedMs)}.` : "";
  return problem && banner("outage", data ? "Stale" : "No data", `${problem}.${since}`);
}

/** @param {import("./feed.js").Feed<Status>} feed */
export function showCondition(feed) {
  const { data: status, problem, receivedMs } = feed;
  const role = status && (status.leadership.leading ? status.mode : "standby");
  const label = problem ? "stale" : role;

  document.title = label && label !== "active" ? `[${label}] placerd` : "placerd";
  document.body.classList.toggle("stale", problem !== null);
  show(byId("outage"), outageBanner(feed));
  show(byId("banners"), ...(status ? conditions(status) : []));
  if (status && role) {
    show(byId("identity"),
      html("span", {}, `policy ${status.policy} · version ${status.version} · as of ${format.moment(receivedMs)}`),
      badge(role, role === "active" ? "good" : "warning"));
  }
}

/**
 * @param {string} title
 * @param {string} value
 * @param {string} remark
 * @param {Tone} tone of the remark
 */
function figure(title, value, remark, tone = "plain") {
  const [amount, whole] = value.split(" of ");

  return html("div", { class: "panel" },
    html("dt", {}, title), html("dd", { class: "value" }, amount, whole && html("small", {}, ` of ${whole}`)),
    html("dd", { class: tone }, ...remark.split(", ").flatMap((part, i) => [i > 0 && ", ", html("span", {}, part)])));
}

/**
 * @param {Host[]} hosts
 * @param {(host: Host) => number | boolean} amount
 */
function sum(hosts, amount) {
  return hosts.reduce((total, host) => total + Number(amount(host)), 0);
}

/** @param {Record<string, number>} counts by what is counted */
function listCounts(counts) {
  return Object.entries(counts).filter(([, n]) => n > 0)
    .map(([what, n]) => `${format.number(n)} ${what}`).join(", ");
}

/** @param {Host[]} hosts */
function hostsFigure(hosts) {
  const { up, ...others } = countStates(hosts);
  const listed = Object.entries(others).filter(([, n]) => n > 0);

  return figure("Hosts up", `${format.number(up + others.overloaded)} of ${format.number(hosts.length)}`,
    listCounts(Object.fromEntries(listed.map(([state, n]) => [STATES[state].text, n]))) || "all reporting",
    listed.some(([state]) => STATES[state].tone === "bad") ? "bad" : "plain");
}

/**
 * @param {string} title
 * @param {Host[]} hosts
 * @param {"cpu" | "memory"} resource
 * @param {(host: Host) => number} capacity
 * @param {(total: number) => string} describe
 */
function loadFigure(title, hosts, resource, capacity, describe) {
  const total = sum(hosts, (host) => (host.load ? capacity(host) : 0));
  const used = sum(hosts, (host) => (host.load ? host.load[resource] * capacity(host) : 0));

  return total > 0 ? figure(title, format.share(used / total), `of ${describe(total)}`)
    : figure(title, "–", "no host reports");
}

/** @param {Status["failover"]} failover */
function failoverFigure(failover) {
  if (!failover || failover.wanted === 0) {
    return figure("Failover capacity", "–", failover ? "none is wanted" : "not known");
  }
  return figure("Failover capacity", format.count(failover.room, "host"), `${failover.wanted} wanted`,
    failover.room < failover.wanted ? "bad" : "plain");
}

/** @param {Status["recovery"]} recovery */
function protectionFigure({ mode, protected_vms: safe, unprotected_vms: unsafe }) {
  if (mode === "off") return figure("Guests protected", "–", "recovery is off");
  return figure("Guests protected", `${format.number(safe)} of ${format.number(safe + unsafe)}`,
    mode === "auto" ? "automatic recovery" : "manual recovery", unsafe > 0 ? "warning" : "plain");
}

/** @param {Status} status */
export function showFigures({ hosts, counts, failover, recovery, estimates }) {
  /* A fenced host has only the stale definitions of guests that run elsewhere. */
  const vms = { waiting: counts.waiting_vms, stopped: sum(hosts, (host) => (host.fenced ? 0 : host.stopped_vms)) };

  show(byId("figures"),
    hostsFigure(hosts),
    figure("Guests", format.number(sum(hosts, (host) => host.active_vms)), listCounts(vms) || "running or paused"),
    loadFigure("CPU", hosts, "cpu", (host) => host.cpus, (cpus) => format.count(cpus, "thread")),
    loadFigure("Memory", hosts, "memory", (host) => host.memory_bytes, format.size),
    failoverFigure(failover),
    protectionFigure(recovery),
    figure("Power, estimated", format.watts(estimates.watts), `${format.watts(estimates.saved_watts)} saved`,
      estimates.saved_watts > 0 ? "good" : "plain"));
}
