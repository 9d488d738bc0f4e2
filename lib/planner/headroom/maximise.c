/*
 * A greedy pass raises as many hosts at once as it can, and halves a range of hosts that fails. It
 * usually meets the upper bound in its first trial. If it does not, and the hosts are few, every
 * way of reaching the next higher sum is tried.
 */
#include "planner/headroom/maximise.h"

#include <string.h>

#define GREEDY_WORK 200000000
#define EXHAUSTIVE_WORK 100000000
#define EXHAUSTIVE_MOST_HOSTS 16

typedef struct {
    const CountProblem *problem;
    int64_t *counts;
    int64_t sum;
    int64_t at_most;
    bool *taken; /* for each list of domains, and each domain */
    int64_t work_left;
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

/* The highest count for a host that has none. */
static int64_t limit_of(const CountSearch *search, int host)
{
    for (guint list = 0; list < list_count(search->problem); list++)
        if (*taken_flag(search, list, host))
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
    search->certain &= result.holds || result.certain;
    return result.holds;
}

/* Leaves the host at the highest count that holds, which is known to be below `failed`. */
static void bisect_count(CountSearch *search, int host, int64_t failed)
{
    int64_t held = 0;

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

        set_count(search, host, MIN(limit, search->at_most - search->sum));
    }
    if (search->sum == before || (!known_to_fail && holds(search)))
        return true;

    int64_t added = search->sum - before;
    guint middle = first + MAX((reached - first) / 2, 1);

    for (guint n = first; n < reached; n++)
        set_count(search, ranking_at(order, n), 0);
    if (search->work_left <= 0)
        return false;
    if (reached - first == 1) {
        bisect_count(search, ranking_at(order, first), added);
        raise_range(search, middle, end, false);
    } else {
        raise_range(search, middle, end, raise_range(search, first, middle, false));
    }
    return false;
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

static void improve_exhaustively(CountSearch *search)
{
    const GArray *order = search->problem->order;
    size_t size = search->problem->host_count * sizeof(int64_t);
    g_autofree int64_t *best = g_malloc(size);
    int64_t best_sum = 0;

    search->work_left = EXHAUSTIVE_WORK;
    do {
        memcpy(best, search->counts, size);
        best_sum = search->sum;
        search->certain = true;
        for (guint n = 0; n < order->len; n++)
            set_count(search, ranking_at(order, n), 0);
    } while (best_sum < search->at_most && add_exactly(search, 0, best_sum + 1));
    memcpy(search->counts, best, size);
    search->sum = best_sum;
    if (search->certain)
        search->at_most = best_sum;
}

int64_t maximise_counts(const CountProblem *problem, int64_t *counts, int64_t *at_most)
{
    g_autofree bool *taken = g_new0(bool, (size_t)list_count(problem) * problem->host_count);
    CountSearch search = {problem, counts, .at_most = *at_most, taken, GREEDY_WORK, true};

    for (int host = 0; host < problem->host_count; host++)
        counts[host] = 0;
    raise_range(&search, 0, problem->order->len, false);
    if (search.sum < search.at_most && problem->order->len > 0 &&
        problem->order->len <= EXHAUSTIVE_MOST_HOSTS)
        improve_exhaustively(&search);
    *at_most = search.at_most;
    return search.sum;
}
