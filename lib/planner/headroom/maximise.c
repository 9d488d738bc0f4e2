/*
 * A greedy pass raises as many hosts at once as it can, and halves a range of hosts that fails. It
 * usually meets the upper bound in its first trial. If not, it runs twice: from counts that leave
 * the same small gap on every host, and from 0, which leaves a few large gaps. If the hosts are
 * few, every way of reaching the next higher sum is then tried.
 */
#include "planner/headroom/maximise.h"

#include <string.h>

#define GREEDY_WORK 100000000
#define GREEDY_FAILURES 32 /* in a row, after which little is left to gain */
#define EXHAUSTIVE_WORK 100000000
#define EXHAUSTIVE_MOST_HOSTS 16

typedef struct {
    const CountProblem *problem;
    int64_t *counts;
    int64_t sum;
    int64_t at_most;
    int64_t *start; /* the counts from which the greedy pass began */
    int64_t *best;
    int64_t best_sum;
    bool *taken; /* for each list of domains, and each domain */
    int64_t work_left;
    int failures;
    bool certain; /* every failure so far is real */
} CountSearch;

static bool *taken_flag(const CountSearch *search, guint list, int host)
{
    const int *domains = search->problem->domains->pdata[list];

    return &search->taken[(size_t)list * search->problem->host_count + domains[host]];
}

static guint list_count(const CountProblem *problem)
{
    return problem->domains ? problem->domains->len : 0;
}

/* The highest count for a host, given those of the others. */
static int64_t limit_of(const CountSearch *search, int host)
{
    for (guint list = 0; list < list_count(search->problem); list++)
        if (*taken_flag(search, list, host) && search->counts[host] == 0)
            return 0;
    return search->problem->limits[host];
}

static void set_count(CountSearch *search, int host, int64_t count)
{
    if (count == search->counts[host])
        return;
    search->sum += count - search->counts[host];
    search->counts[host] = count;
    for (guint list = 0; list < list_count(search->problem); list++)
        *taken_flag(search, list, host) = count > 0;
}

static bool holds(CountSearch *search)
{
    TrialResult result = {0};

    if (search->work_left > 0)
        result = search->problem->try_counts(search->counts, search->problem->context);
    search->work_left -= result.work;
    search->failures = result.holds ? 0 : search->failures + 1;
    search->certain &= result.holds || result.certain;
    return result.holds;
}

/* Leaves the host at the highest count that holds, which is known to be below `failed`. */
static void bisect_count(CountSearch *search, int host, int64_t failed)
{
    int64_t held = search->start[host];

    while (failed - held > 1) {
        int64_t middle = held + (failed - held) / 2;

        set_count(search, host, middle);
        *(holds(search) ? &held : &failed) = middle;
    }
    set_count(search, host, held);
}

/* Raises the hosts from `first` up to `end` in the order. Returns whether all reached their limit.
 */
static bool raise_range(CountSearch *search, guint first, guint end, bool known_to_fail)
{
    const GArray *order = search->problem->order;
    int64_t before = search->sum;
    guint reached = first;

    for (; reached < end && search->sum < search->at_most; reached++) {
        int host = ranking_at(order, reached);
        int64_t limit = limit_of(search, host);

        set_count(search, host, MIN(limit, search->counts[host] + search->at_most - search->sum));
    }
    if (search->sum == before || (!known_to_fail && holds(search)))
        return true;

    int64_t failed = search->counts[ranking_at(order, first)];
    guint middle = first + MAX((reached - first) / 2, 1);

    for (guint n = first; n < reached; n++)
        set_count(search, ranking_at(order, n), search->start[ranking_at(order, n)]);
    if (search->work_left <= 0 || search->failures >= GREEDY_FAILURES)
        return false;
    if (reached - first == 1) {
        bisect_count(search, ranking_at(order, first), failed);
        raise_range(search, middle, end, false);
    } else {
        raise_range(search, middle, end, raise_range(search, first, middle, false));
    }
    return false;
}

static void keep_if_best(CountSearch *search)
{
    if (search->sum <= search->best_sum)
        return;
    memcpy(search->best, search->counts, search->problem->host_count * sizeof *search->best);
    search->best_sum = search->sum;
}

/* Sets each count to `gap` below its limit, as far as the upper bound allows. */
static void leave_gap(CountSearch *search, int64_t gap)
{
    const GArray *order = search->problem->order;

    for (guint n = 0; n < order->len; n++)
        set_count(search, ranking_at(order, n), 0);
    for (guint n = 0; n < order->len; n++) {
        int64_t limit = limit_of(search, ranking_at(order, n));

        set_count(search, ranking_at(order, n),
                  CLAMP(limit - gap, 0, search->at_most - search->sum));
    }
}

/* The smallest gap that holds, given that none does not. */
static int64_t smallest_gap(CountSearch *search, int64_t highest_limit)
{
    int64_t failed = 0, held = highest_limit;

    while (held - failed > 1) {
        int64_t gap = MIN(2 * failed + 1, failed + (held - failed) / 2);

        leave_gap(search, gap);
        *(holds(search) ? &held : &failed) = gap;
    }
    return held;
}

static void raise_from_gap(CountSearch *search, int64_t gap, bool known_to_fail)
{
    leave_gap(search, gap);
    memcpy(search->start, search->counts, search->problem->host_count * sizeof *search->start);
    search->work_left = GREEDY_WORK;
    search->failures = 0;
    raise_range(search, 0, search->problem->order->len, known_to_fail);
    keep_if_best(search);
}

static void search_greedily(CountSearch *search)
{
    int64_t highest_limit = 0;

    leave_gap(search, 0);
    if (search->sum == 0 || holds(search)) {
        keep_if_best(search);
        return;
    }
    for (int host = 0; host < search->problem->host_count; host++)
        highest_limit = MAX(highest_limit, search->problem->limits[host]);

    int64_t gap = smallest_gap(search, highest_limit);

    if (gap < highest_limit)
        raise_from_gap(search, gap, false);
    if (search->best_sum < search->at_most)
        raise_from_gap(search, highest_limit, true);
}

/* Tries every way in which the hosts from the nth on can add `missing`. */
static bool add_exactly(CountSearch *search, guint n, int64_t missing)
{
    const GArray *order = search->problem->order;
    int64_t later = 0;
    bool held = false;

    if (missing == 0 || n == order->len)
        return missing == 0;
    for (guint i = n + 1; i < order->len; i++)
        later += limit_of(search, ranking_at(order, i));

    int host = ranking_at(order, n);
    int64_t limit = limit_of(search, host);

    for (int64_t count = MIN(limit, missing); count >= MAX(missing - later, 0); count--) {
        if (search->work_left <= 0) {
            search->certain = false;
            break;
        }
        set_count(search, host, count);
        held = held || count == 0 || holds(search);
        if (held && add_exactly(search, n + 1, missing - count))
            return true;
    }
    set_count(search, host, 0);
    return false;
}

static void search_exhaustively(CountSearch *search)
{
    search->work_left = EXHAUSTIVE_WORK;
    while (search->best_sum < search->at_most) {
        leave_gap(search, INT64_MAX);
        search->certain = true;
        if (!add_exactly(search, 0, search->best_sum + 1))
            break;
        keep_if_best(search);
    }
    if (search->certain)
        search->at_most = search->best_sum;
}

int64_t maximise_counts(const CountProblem *problem, int64_t *counts, int64_t *at_most)
{
    g_autofree bool *taken = g_new0(bool, (size_t)list_count(problem) * problem->host_count);
    g_autofree int64_t *tried = g_new0(int64_t, problem->host_count);
    g_autofree int64_t *start = g_new0(int64_t, problem->host_count);
    CountSearch search = {
        .problem = problem,
        .counts = tried,
        .at_most = *at_most,
        .start = start,
        .best = counts,
        .taken = taken,
        .work_left = GREEDY_WORK,
    };

    for (int host = 0; host < problem->host_count; host++)
        counts[host] = 0;
    search_greedily(&search);
    if (problem->order->len <= EXHAUSTIVE_MOST_HOSTS)
        search_exhaustively(&search);
    *at_most = search.at_most;
    return search.best_sum;
}
