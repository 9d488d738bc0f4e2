/* Figures and times as people like to read them. */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {number} value
 * @param {number} [decimals] at most
 */
export function number(value, decimals = Math.abs(value) < 10 ? 1 : 0) {
  return value.toLocaleString("en", { maximumFractionDigits: decimals });
}

/**
 * @param {number} value
 * @param {string} noun in the singular
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * A half is rounded to the even side, as printf does in placerctl.
 * @param {number} value from 0 to 1
 */
export function share(value) {
  const percent = 100 * value;
  return `${percent % 2 === 0.5 ? Math.floor(percent) : Math.round(percent)}%`;
}

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units
 */
function scaled(value, base, units) {
  const power = units.slice(1).filter((_, i) => value >= base ** (i + 1)).length;
  return `${number(value / base ** power)} ${units[power]}`;
}

/** @param {number} bytes */
export function size(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

/** @param {number} value */
export function watts(value) {
  return scaled(value, 1000, ["W", "kW", "MW"]);
}

/** @param {number} kwh */
export function energy(kwh) {
  return scaled(1000 * kwh, 1000, ["Wh", "kWh", "MWh"]);
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  if (seconds < 2 * 3600) return `${number(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${number(seconds / 3600)} h`;
  return `${number(seconds / 86400)} days`;
}

/** @param {number} ms since 1970 */
export function clock(ms) {
  return new Date(ms).toLocaleTimeString("en-GB");
}

/** @param {number} ms since 1970 */
export function day(ms) {
  return new Date(ms).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

/**
 * The time, with the day unless that is today.
 * @param {number} ms since 1970
 */
export function moment(ms) {
  return day(ms) === day(Date.now()) ? clock(ms) : `${day(ms)} ${clock(ms)}`;
}

/**
 * Puts h2 before h10.
 * @param {{name: string}} a
 * @param {{name: string}} b
 */
export function byName(a, b) {
  return collator.compare(a.name, b.name);
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
