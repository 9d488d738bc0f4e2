/*
 * The dialog that explains one VM or host. The address says which, as #vm=UUID or #host=NAME, so it
 * can be sent to a colleague. It is redrawn with the page. Explaining costs placerd a plan, so it is
 * asked only now and then, and whenever the page shows that the subject has changed.
 */
import { card, describeVm } from "./card.js";
import { Chart } from "./chart.js";
import { copyList, poolList } from "./disks.js";
import { byId, fieldById, focusLink, html, show } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { historyTable } from "./history.js";
import { list } from "./lists.js";
import { operationEntry } from "./operations.js";
import { outageBanner } from "./overview.js";
import { prose, remark } from "./prose.js";
import { protectionOf } from "./recovery.js";
import { stateOf } from "./states.js";
import { LOAD_CHART } from "./trends.js";
import { badge, hostLink, lapse, note, vmLink } from "./widgets.js";

/**
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 * @typedef {{status: Feed<Status>, vms: Feed<{vms: Vm[]}>}} Page
 */

const MAX_CANDIDATES = 20;

/** @type {import("./chart.js").ChartSpec} */
const VM_CHART = { title: "CPU", lines: { cpu_used: "busy threads" }, format: (n) => format.number(n, 2), least: 1 };

const dialog = /** @type {HTMLDialogElement} */ (byId("details"));

/** @type {Details | null} */
let current = null;

function subjectOfAddress() {
  const [[kind, key] = []] = new URLSearchParams(location.hash.slice(1));
  return (kind === "vm" || kind === "host") && key ? { kind, key } : null;
}

/**
 * Why the plan that an explanation speaks of will not simply be carried out.
 * @param {Status} status
 */
function caveat({ mode, hold, paused }) {
  if (mode === "dry-run") return "This is a dry run: placerd moves nothing.";
  if (hold) return `placerd is not acting: ${hold}`;
  if (paused) return "placerd is paused, and moves nothing until `placerctl resume`.";
  return mode === "approve" ? "placerd's own moves wait for your approval." : null;
}

/** One opening of the dialog. */
class Details {
  /**
   * @param {{kind: string, key: string}} subject
   * @param {Page} page
   */
  constructor({ kind, key }, page) {
    const draw = () => this.draw();
    const query = { [kind]: key };

    this.isVm = kind === "vm";
    this.key = key;
    this.page = page;
    this.chart = new Chart(this.isVm ? VM_CHART : LOAD_CHART);
    /** @type {Feed<import("./types.js").Explanation>} */
    this.explanation = new Feed("explain", 15000, draw, () => query);
    /** @type {Feed<import("./types.js").Series>} */
    this.load = new Feed("load", 15000, draw, () => ({ ...query, since: fieldById("period").value }));
    /** @type {Feed<import("./types.js").History>} */
    this.history = new Feed("history", 4000, draw, () => ({ ...query, limit: "10" }));
    /** @type {Feed<import("./types.js").HostRecovery>} */
    this.recovery = new Feed("recovery", 4000, draw, () => this.recoveryQuery());
    /** @type {Feed<import("./types.js").Disks>} */
    this.disks = new Feed("disks", 4000, draw, () => (this.isVm ? { vm: this.name() } : query));
    this.feeds = [this.explanation, this.load, this.history, this.recovery, this.disks];
    this.situation = this.describeSituation();
    byId("details-chart").replaceChildren(this.chart.element);
    this.feeds.forEach((feed) => feed.refresh());
  }

  /** The VM itself, or those of the host. */
  vms() {
    const { key, isVm, page: { vms: { data } } } = this;
    return data ? data.vms.filter((vm) => (isVm ? vm.uuid === key || vm.name === key : vm.host === key)) : [];
  }

  /** The address may hold a VM's UUID instead. */
  name() {
    return ((this.isVm && this.vms()[0]) || this.explanation.data || { name: this.key }).name;
  }

  /** The host itself, or that of the VM. */
  host() {
    const name = this.isVm ? this.vms().map((vm) => vm.host)[0] : this.key;
    return this.page.status.data && this.page.status.data.hosts.find((host) => host.name === name);
  }

  operations() {
    const { key, isVm, page: { status: { data } } } = this;
    return data ? data.operations.filter(({ vm, uuid, from, to, host }) =>
      (isVm ? [vm, uuid] : [from, to, host]).includes(key)) : [];
  }

  recoveryQuery() {
    const host = this.host();
    const status = this.page.status.data;

    return host && status && status.recovery.mode !== "off" ? { host: host.name } : null;
  }

  /** All that makes an explanation wrong when it changes. Load is left out, because it always changes. */
  describeSituation() {
    const host = this.host();
    const { data: status, problem } = this.page.status;

    return JSON.stringify([problem, status && caveat(status), host && [stateOf(host), host.active_vms, host.warming],
      this.vms().map((vm) => [vm.uuid, vm.host, vm.state, vm.frozen]),
      this.operations().map(({ id, stage }) => [id, stage])]);
  }

  /** The page has new data. */
  follow() {
    const situation = this.describeSituation();

    if (situation !== this.situation) this.feeds.forEach((feed) => feed.refreshSoon());
    this.situation = situation;
    this.draw();
  }

  /** @param {Status} status */
  facts(status) {
    const host = this.host();
    const [vm] = this.vms();

    if (this.isVm) return [vm && html("p", {}, ...(vm.host ? ["On ", hostLink(vm.host), " · "] : []), describeVm(vm))];
    return host ? [card(host, status, this.vms().sort(format.byName), Infinity),
      remark(host.power_note && `Its power cannot be changed now: ${host.power_note}`)] : [];
  }

  /**
   * @param {Status} status
   * @param {import("./types.js").Explanation} explanation
   */
  reasons(status, { summary, verdicts }) {
    const link = (/** @type {string} */ name) =>
      (this.isVm ? hostLink(name) : vmLink(name, null, { title: name }));
    const listed = [...verdicts].sort((a, b) => Number(b.possible) - Number(a.possible) || format.byName(a, b))
      .slice(0, MAX_CANDIDATES);

    return [
      html("h3", {}, "Explanation", html("small", {}, `as of ${format.moment(this.explanation.receivedMs)}`)),
      html("div", { class: "summary" }, ...summary.map((sentence) => html("p", {}, ...prose(sentence))),
        remark(caveat(status))),
      listed.length > 0 && html("h3", {}, this.isVm ? "Where it could go" : "Which guests could leave"),
      html("ul", { class: "verdicts" }, ...listed.map(({ name, possible, text }) =>
        html("li", {}, link(name), badge(possible ? "yes" : "no", possible ? "good" : "plain"), remark(text)))),
      verdicts.length > listed.length &&
        remark(`And ${format.number(verdicts.length - listed.length)} more: see \`placerctl explain\`.`),
    ];
  }

  draw() {
    const { explanation, load, history: past, recovery, disks, page } = this;
    const status = page.status.data;
    const [vm] = this.isVm ? this.vms() : [];
    const isKnown = Boolean(explanation.data || vm || this.host());

    show(byId("details-title"), this.name(),
      status && html("small", {}, `as of ${format.moment(page.status.receivedMs)}`));
    show(byId("details-outage"), outageBanner(page.status));
    show(byId("details-facts"), ...(status ? this.facts(status) : []), lapse(page.vms),
      list("Under way", this.operations(), (operation) => operationEntry(operation)));
    show(byId("details-reasons"), lapse(explanation), !explanation.url && note("Loading…"),
      ...(status && explanation.data ? this.reasons(status, explanation.data) : []));
    show(byId("details-recovery"), lapse(recovery),
      ...(recovery.data ? protectionOf(recovery.data, vm ? vm.uuid : null) : []));
    show(byId("details-disks"), !this.isVm && poolList(disks.data), copyList("Disk copies", disks.data));
    this.chart.setPoints(load.data ? load.data.points : []);
    byId("details-chart").hidden = !isKnown || !load.data;
    show(byId("details-history"), ...(isKnown || past.data ? [html("h3", {}, "History"), ...historyTable(past)] : []));
  }
}

/** @param {Page} page */
function followAddress(page) {
  const subject = subjectOfAddress();

  if (current) current.feeds.forEach((feed) => feed.stop());
  current = subject && new Details(subject, page);
  if (!current) return dialog.close();

  current.draw();
  if (!dialog.open) dialog.showModal();
  byId("details-body").scrollTop = 0;
  byId("close").focus();
}

export function showDetails() {
  if (current) current.follow();
}

/** @param {Page} page */
export function listenForDetails(page) {
  window.addEventListener("hashchange", () => followAddress(page));
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    if (!subjectOfAddress() || dialog.open) return;
    /* The link that opened it may have moved meanwhile. */
    if (!byId("page").contains(document.activeElement)) focusLink(byId("page"), location.hash);
    history.pushState(null, "", location.pathname);
    followAddress(page);
  });
  followAddress(page);
}
