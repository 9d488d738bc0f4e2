/* Fetches from placerd, once or by polling. Addresses are relative, so a proxy may add a prefix. */

const TIMEOUT_MS = 10000;

/* A feed waits this many times as long as its reply took, so a large cluster is polled less. */
const BACKOFF_FACTOR = 10;
const MAX_BACKOFF_PERIODS = 5;

/**
 * @template T
 * @typedef {object} Answer
 * @property {T | null} data the latest that came, or null
 * @property {string | null} problem why the latest attempt failed, or null
 */

/**
 * Never throws.
 * @param {string} route
 * @param {Record<string, string>} query
 * @returns {Promise<Answer<any>>}
 */
export async function ask(route, query) {
  const url = `v1/${route}?${new URLSearchParams(query)}`;
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), TIMEOUT_MS);

  try {
    const reply = await fetch(url, { signal: request.signal });
    const body = await reply.json();
    return reply.ok ? { data: body, problem: null } : { data: null, problem: body.error.message };
  } catch (error) {
    return { data: null, problem: "placerd does not answer" };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A route's latest reply, kept fresh while the page is in view.
 * @template T
 */
export class Feed {
  /**
   * @param {string} route
   * @param {number} periodMs
   * @param {() => void} changed
   * @param {() => Record<string, string>} query
   */
  constructor(route, periodMs, changed, query = () => ({})) {
    /** @type {T | null} */
    this.data = null;
    /** @type {string | null} */
    this.problem = null;
    this.receivedMs = 0;
    this.route = route;
    this.periodMs = periodMs;
    this.changed = changed;
    this.query = query;
    this.attempts = 0;
    this.timer = 0;
  }

  /** Asks now, in place of any request that is under way or due. */
  async refresh() {
    const attempt = ++this.attempts;
    const beganMs = performance.now();

    clearTimeout(this.timer);
    /* The data is old, as after the tab was hidden or the computer suspended. */
    if (this.data && !this.problem && Date.now() - this.receivedMs > 2 * MAX_BACKOFF_PERIODS * this.periodMs) {
      this.problem = "placerd is being asked again";
      this.changed();
    }

    const { data, problem } = await ask(this.route, this.query());
    if (attempt !== this.attempts) return;

    const backoffMs = problem ? 0 : BACKOFF_FACTOR * (performance.now() - beganMs);
    this.timer = setTimeout(() => document.hidden || this.refresh(),
      Math.max(this.periodMs, Math.min(backoffMs, MAX_BACKOFF_PERIODS * this.periodMs)));
    this.problem = problem;
    if (data) {
      this.data = data;
      this.receivedMs = Date.now();
    }
    this.changed();
  }
}
