/*
 * A chart of recorded load. Each point is a mean over a span, so it is drawn as a step, and time
 * that was not recorded stays blank. The pointer and the arrow keys read out a point.
 */
import { html, show, svg } from "./dom.js";
import * as format from "./format.js";
import { note } from "./widgets.js";

/**
 * @typedef {import("./types.js").Point} Point
 * @typedef {object} ChartSpec
 * @property {string} title
 * @property {Record<string, string>} lines the label for each key of a point
 * @property {(value: number) => string} format
 * @property {number} least the axis reaches at least this
 */

const SCALE = 1000; /* the plot's own width and height, which are stretched to fit */
const DAY_MS = 86400e3;

/** @param {Point} point */
const startOf = (point) => Date.parse(point.time);

/** @param {Point} point */
const endOf = (point) => startOf(point) + 1000 * point.span_s;

/**
 * A round figure, whose half is round too, at or above `value`.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((factor) => factor * power >= value) || 10);
}

/**
 * The unbroken stretches in which `key` is known.
 * @param {Point[]} points
 * @param {string} key
 */
function stretches(points, key) {
  /** @type {Point[][]} */
  const found = [];

  points.filter((point) => point[key] !== null).forEach((point, i, known) => {
    /* Times are given to the second. */
    if (i === 0 || startOf(point) - endOf(known[i - 1]) > 1000) found.push([]);
    found[found.length - 1].push(point);
  });
  return found;
}

export class Chart {
  /** @param {ChartSpec} spec */
  constructor(spec) {
    this.spec = spec;
    /** @type {Point[]} */
    this.points = [];
    /** @type {number | null} the index of the point that is read out; null for the latest */
    this.cursor = null;
    this.element = html("figure", { class: "panel chart", tabindex: 0, "aria-label": spec.title });
    this.element.addEventListener("pointermove", (event) => this.follow(event));
    this.element.addEventListener("keydown", (event) => this.step(event));
    this.element.addEventListener("pointerleave", () => this.readOut(null));
    this.element.addEventListener("blur", () => this.readOut(null));
  }

  /** @param {Point[]} points */
  setPoints(points) {
    this.points = points;
    this.readOut(this.cursor);
  }

  /** @param {PointerEvent} event */
  follow(event) {
    const plot = this.element.querySelector(".plot");
    if (!plot) return;

    const { left, width } = plot.getBoundingClientRect();
    const x = SCALE * (event.clientX - left) / width;
    this.readOut(this.points.filter((point) => this.xOf(endOf(point)) < x).length);
  }

  /** @param {KeyboardEvent} event */
  step(event) {
    const last = this.points.length - 1;
    const at = this.cursor === null ? last : this.cursor;
    const wanted = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];

    if (wanted === undefined || event.altKey) return;
    event.preventDefault();
    this.readOut(wanted);
  }

  /** @param {number | null} index */
  readOut(index) {
    this.cursor = index === null ? null : Math.max(Math.min(index, this.points.length - 1), 0);
    if (this.points.length > 0) show(this.element, this.caption(), this.drawing());
    else show(this.element, html("figcaption", {}, html("h3", {}, this.spec.title)), note("Nothing is recorded yet."));
  }

  /** @param {number} ms */
  xOf(ms) {
    const firstMs = startOf(this.points[0]);
    return Math.round(SCALE * (ms - firstMs) / (endOf(this.points[this.points.length - 1]) - firstMs));
  }

  caption() {
    const point = this.points[this.cursor === null ? this.points.length - 1 : this.cursor];
    const readings = Object.entries(this.spec.lines).map(([key, label], i) => {
      const value = point[key];
      return html("span", {}, html("i", { class: `line${i}` }), `${label} `,
        html("b", {}, value === null ? "–" : this.spec.format(value)));
    });

    return html("figcaption", {},
      html("h3", {}, this.spec.title),
      html("p", { class: "legend", "aria-live": this.cursor === null ? "off" : "polite" },
        ...readings, html("time", {}, format.moment(startOf(point)))));
  }

  /**
   * @param {string} key
   * @param {number} top
   */
  paths(key, top) {
    return stretches(this.points, key).flatMap((stretch) => {
      const left = this.xOf(startOf(stretch[0]));
      const yOf = (/** @type {Point} */ point) => Math.round(SCALE * (1 - Number(point[key]) / top));
      const steps = stretch.map((point) => `V${yOf(point)}H${this.xOf(endOf(point))}`).join("");

      return [svg("path", { class: "area", d: `M${left} ${SCALE}${steps}V${SCALE}` }),
        svg("path", { class: "edge", d: `M${left} ${yOf(stretch[0])}${steps}` })];
    });
  }

  timeAxis() {
    const firstMs = startOf(this.points[0]);
    const spanMs = endOf(this.points[this.points.length - 1]) - firstMs;
    const label = spanMs > 2 * DAY_MS ? format.day : format.moment;

    return html("div", { class: "times" },
      ...[0, 0.5, 1].map((part) => html("span", {}, label(firstMs + part * spanMs))));
  }

  drawing() {
    const keys = Object.keys(this.spec.lines);
    const values = this.points.flatMap((point) => keys.map((key) => Number(point[key])));
    const top = roundUp(Math.max(this.spec.least, ...values));
    const marked = this.cursor === null ? null : this.points[this.cursor];

    return html("div", { class: "drawing", "aria-hidden": "true" },
      html("div", { class: "scale" }, ...[top, top / 2, 0].map((value) => html("span", {}, this.spec.format(value)))),
      svg("svg", { class: "plot", viewBox: `0 0 ${SCALE} ${SCALE}`, preserveAspectRatio: "none" },
        svg("path", { class: "grid", d: [0, SCALE / 2, SCALE].map((y) => `M0 ${y}H${SCALE}`).join("") }),
        ...keys.map((key, i) => svg("g", { class: `line${i}` }, ...this.paths(key, top))).reverse(),
        marked &&
          svg("path", { class: "cursor", d: `M${this.xOf((startOf(marked) + endOf(marked)) / 2)} 0V${SCALE}` })),
      this.timeAxis());
  }
}
