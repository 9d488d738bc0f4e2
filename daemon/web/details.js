/*
 * The dialog that explains one VM or host. The address says which, as #vm=UUID or #host=NAME, so it
 * can be sent to a colleague. Explaining costs placerd a plan, so it is asked once for each opening.
 */
import { historyTable } from "./activity.js";
import { card, describeVm } from "./card.js";
import { Chart } from "./chart.js";
import { byId, fieldById, focusLink, html, show } from "./dom.js";
import { ask } from "./feed.js";
import * as format from "./format.js";
import { LOAD_CHART } from "./trends.js";
import { badge, hostLink, lapse, note } from "./widgets.js";

/**
 * @typedef {import("./types.js").Status} Status
 * @typedef {import("./types.js").Vm} Vm
 * @typedef {{kind: "vm" | "host", key: string}} Subject
 * @typedef {() => {status: Status | null, vms: Vm[]}} Latest
 */

const MAX_CANDIDATES = 20;

/** @type {import("./chart.js").ChartSpec} */
const VM_CHART = { title: "CPU", lines: { cpu_used: "busy threads" }, format: (n) => format.number(n, 2), least: 1 };

const dialog = /** @type {HTMLDialogElement} */ (byId("details"));

/** @returns {Subject | null} */
function subjectOfAddress() {
  const [[kind, key] = []] = new URLSearchParams(location.hash.slice(1));
  return (kind === "vm" || kind === "host") && key ? { kind, key } : null;
}

/**
 * @param {Subject} subject
 * @param {ReturnType<Latest>} latest
 */
function facts({ kind, key }, { status, vms }) {
  const vm = kind === "vm" && vms.find((each) => each.uuid === key || each.name === key);
  const host = kind === "host" && status && status.hosts.find((each) => each.name === key);

  if (vm) return [html("p", { class: "note" }, ...(vm.host ? ["on ", hostLink(vm.host), " · "] : []), describeVm(vm))];
  if (!host) return [];
  return [card(host, status, vms.filter((each) => each.host === key), Infinity),
    host.power_note && note(`Its power cannot be changed now: ${host.power_note}`)];
}

/**
 * @param {Subject} subject
 * @param {import("./types.js").Explanation} explanation
 */
function reasons({ kind }, { summary, verdicts }) {
  const listed = [...verdicts].sort((a, b) => Number(b.possible) - Number(a.possible)).slice(0, MAX_CANDIDATES);

  return [
    html("div", { class: "summary" }, ...summary.map((sentence) => html("p", {}, sentence))),
    listed.length > 0 && html("h3", {}, kind === "vm" ? "Where it could go" : "Which guests could leave"),
    html("ul", { class: "verdicts" }, ...listed.map(({ name, possible, text }) =>
      html("li", {}, html("b", {}, name), badge(possible ? "yes" : "no", possible ? "good" : "plain"), note(text)))),
    verdicts.length > listed.length &&
      note(`And ${format.number(verdicts.length - listed.length)} more: see placerctl explain.`),
  ];
}

/** @param {Latest} latest */
async function open(latest) {
  const address = location.hash;
  const subject = subjectOfAddress();
  if (!subject) return dialog.close();

  const query = { [subject.kind]: subject.key };
  show(byId("details-title"), subject.kind === "vm" ? "Guest" : "Host");
  byId("details-body").replaceChildren(note("Asking placerd…"));
  if (!dialog.open) dialog.showModal();
  byId("close").focus();

  const [explanation, series, past] = await Promise.all([ask("explain", query),
    ask("load", { ...query, since: fieldById("period").value }), ask("history", { ...query, limit: "10" })]);
  if (location.hash !== address) return;
  if (!explanation.data) return show(byId("details-body"), lapse(explanation));

  const chart = new Chart(subject.kind === "vm" ? VM_CHART : LOAD_CHART);
  chart.setPoints(series.data ? series.data.points : []);
  show(byId("details-title"), explanation.data.name, html("small", {}, `as of ${format.clock(Date.now())}`));
  byId("details-body").replaceChildren();
  show(byId("details-body"), ...facts(subject, latest()), ...reasons(subject, explanation.data),
    chart.element, html("h3", {}, "History"), ...historyTable(past));
}

/** @param {Latest} latest */
export function listenForDetails(latest) {
  window.addEventListener("hashchange", () => open(latest));
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    if (!subjectOfAddress() || dialog.open) return;
    /* The link that opened it may have moved meanwhile. */
    if (!byId("page").contains(document.activeElement)) focusLink(byId("page"), location.hash);
    history.pushState(null, "", location.pathname);
  });
  open(latest);
}
