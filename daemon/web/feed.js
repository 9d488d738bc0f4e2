/* Polls placerd's routes. Addresses are relative, so a proxy may add a prefix. */

/* A route that is seldom asked is a costly one, so it may take two of its periods if that is longer. */
const MIN_TIMEOUT_MS = 10000;
const HTTP_NOT_FOUND = 404;

/* A feed waits this many times as long as its reply took, so a large cluster is polled less. */
const BACKOFF_FACTOR = 10;
const MAX_BACKOFF_PERIODS = 5;

/** @type {Set<Feed<any>>} */
const running = new Set();

/**
 * Never throws.
 * @param {string} url
 * @param {number} timeoutMs
 * @returns {Promise<{data: any, problem: string | null, isGone?: boolean}>}
 */
async function ask(url, timeoutMs) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), timeoutMs);

  try {
    const reply = await fetch(url, { signal: request.signal });
    const body = await reply.json();

    if (reply.ok) return { data: body, problem: null };
    return { data: null, problem: body.error.message, isGone: reply.status === HTTP_NOT_FOUND };
  } catch (error) {
    return { data: null, problem: "placerd does not answer" };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A route's latest reply, kept fresh from the first refresh on, while the page is in view.
 * @template T
 */
export class Feed {
  /**
   * @param {string} route
   * @param {number} periodMs
   * @param {() => void} changed
   * @param {() => Record<string, string> | null} query null while there is nothing to ask
   */
  constructor(route, periodMs, changed, query = () => ({})) {
    /** @type {T | null} the latest that came */
    this.data = null;
    /** @type {string | null} why the latest attempt failed */
    this.problem = null;
    this.receivedMs = 0;
    /** @type {string | null} of the latest attempt that has ended */
    this.url = null;
    this.route = route;
    this.periodMs = periodMs;
    this.changed = changed;
    this.query = query;
    this.attempts = 0;
    this.timer = 0;
    /** when the backoff ends */
    this.restedMs = 0;
    this.isAsking = false;
    this.asksAgain = false;
  }

  /** Asks now, in place of any request that is under way or due. */
  async refresh() {
    const attempt = ++this.attempts;
    const beganMs = performance.now();
    const query = this.query();
    const url = query && `v1/${this.route}?${new URLSearchParams(query)}`;

    running.add(this);
    clearTimeout(this.timer);
    this.isAsking = true;
    this.asksAgain = false;
    /* The data is old, as after the tab was hidden or the computer suspended. */
    if (this.data && !this.problem && Date.now() - this.receivedMs > 2 * MAX_BACKOFF_PERIODS * this.periodMs) {
      this.problem = "placerd is being asked again";
      this.changed();
    }

    const { data, problem, isGone } = await (url ? ask(url, Math.max(MIN_TIMEOUT_MS, 2 * this.periodMs))
      : { data: null, problem: null, isGone: true });
    if (attempt !== this.attempts) return;

    const backoffMs = Math.min(problem ? 0 : BACKOFF_FACTOR * (performance.now() - beganMs),
      MAX_BACKOFF_PERIODS * this.periodMs);
    this.restedMs = performance.now() + backoffMs;
    this.schedule(this.asksAgain ? backoffMs : Math.max(this.periodMs, backoffMs));
    this.isAsking = false;
    this.problem = problem;
    /* Old data outlives a failure only if it answers the same question. */
    if (data || isGone || url !== this.url) {
      this.data = data;
      this.receivedMs = Date.now();
    }
    this.url = url;
    this.changed();
  }

  /** Asks without waiting for the period, but after any request under way and its backoff, to spare placerd. */
  refreshSoon() {
    if (this.isAsking) this.asksAgain = true;
    else this.schedule(this.restedMs - performance.now());
  }

  /** @param {number} delayMs */
  schedule(delayMs) {
    running.add(this);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => document.hidden || this.refresh(), delayMs);
  }

  stop() {
    this.attempts++;
    this.isAsking = false;
    clearTimeout(this.timer);
    running.delete(this);
  }
}

document.addEventListener("visibilitychange", () => document.hidden || running.forEach((feed) => feed.refresh()));
