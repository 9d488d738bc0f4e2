/*
 * The `balance` policy: largest demand first onto the least loaded host, after Chen, Gan and Li.
 *
 * A host's load f is the mean over its resources of used / total, F is the same for the cluster,
 * and the balance factor is the root mean square of f - F. Waiting VMs go, largest first, to the
 * host whose f would be lowest with them. So do VMs from the most loaded hosts, while that lowers
 * the balance factor. With power enabled, underloaded hosts are first emptied and powered off.
 */
#include "base/units.h"
#include "planner/ledger/priority.h"
#include "policies/lines.h"
#include "policies/passes.h"

/* Balancing compares this many of the least loaded hosts, and more only if none of them fits. */
#define HOSTS_COMPARED 256

/* How many targets are tried to find one that keeps N+1 capacity. */
#define TARGETS_TRIED 4

/* Balancing stops for the round after examining this many hosts without finding a move. */
#define WASTED_WORK_BUDGET 20000000

static double mean_share(const double *amounts, const double *capacity)
{
    double sum = 0;
    int count = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (capacity[r] > 0) {
            sum += amounts[r] / capacity[r];
            count++;
        }
    }
    return count ? sum / count : 0;
}

static double load_of(const Ledger *ledger, int host)
{
    return mean_share(ledger->hosts[host].used, ledger->hosts[host].capacity);
}

static double weight_on(const Ledger *ledger, const MoveGroup *group, int host)
{
    return mean_share(group->demand, ledger->hosts[host].capacity);
}

static double cluster_load(const Ledger *ledger)
{
    double used[RESOURCE_COUNT] = {0}, capacity[RESOURCE_COUNT] = {0};

    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        for (Resource r = 0; r < RESOURCE_COUNT && ledger_is_measured(ledger, host); r++) {
            used[r] += h->capacity[r] > 0 ? h->used[r] : 0;
            capacity[r] += h->capacity[r];
        }
    }
    return mean_share(used, capacity);
}

static double load_with(const Ledger *ledger, const MoveGroup *group, int host,
                        void *data G_GNUC_UNUSED)
{
    return load_of(ledger, host) + weight_on(ledger, group, host);
}

static double largest_first(const Ledger *ledger, int vm, void *data G_GNUC_UNUSED)
{
    return -mean_share(ledger->vms[vm].demand, ledger->hosts[ledger->vms[vm].host].capacity);
}

/* Ledger.state is the capacity of all hosts, against which a waiting VM's size is measured. */
static void *open_totals(Ledger *ledger)
{
    double *totals = g_new0(double, RESOURCE_COUNT);

    for (int host = 0; host < ledger->host_count; host++)
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            totals[r] += ledger->hosts[host].capacity[r];
    return totals;
}

static double largest_request_first(const Ledger *ledger, int vm)
{
    return -mean_share(ledger->vms[vm].demand, ledger->state);
}

/* Consolidation */

/* Underloaded hosts are the last choice of target, fullest first, so the rest can be emptied. */
static double packing_cost(const Ledger *ledger, const MoveGroup *group, int host, void *data)
{
    double load = load_with(ledger, group, host, data);

    if (!ledger_is_underloaded(ledger, host))
        return load;

    /* Among equal hosts the lowest index is emptied first, so fill the highest first. */
    return (ledger->snapshot->hosts[host].surplus ? 20 : 10) - load - host * LOAD_EPSILON;
}

static void power_off_underloaded(Ledger *ledger)
{
    const Scorer packer = {.cost = packing_cost};
    const SearchRequest request = {.cause = CAUSE_ENERGY, .scorer = &packer};
    g_autoptr(GArray) hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host) && ledger_is_underloaded(ledger, host))
            ranking_add(hosts, host,
                        load_of(ledger, host) - ledger->snapshot->hosts[host].surplus -
                            2 * (ledger->hosts[host].vm_count == 0));
    ranking_sort(hosts);
    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        HostLoad load = ledger_host_load(ledger, host);

        if (ledger_is_underloaded(ledger, host) &&
            search_empty_host(ledger, host, &request, false, NULL))
            passes_commit_underloaded(ledger, host, load, "");
    }
}

/* Balancing */

typedef struct {
    Ledger *ledger;
    double mean;   /* F */
    GArray *hosts; /* of Ranked: the measured hosts, by rising f */
    int64_t wasted_work;
} Balancer;

static bool is_outside_tolerance(const Ledger *ledger, double mean, int from, int to)
{
    double tolerance = ledger->settings->tolerance + LOAD_EPSILON;

    return load_of(ledger, from) - mean > tolerance || mean - load_of(ledger, to) > tolerance;
}

/* Two hosts' contribution to the squared balance factor, times the number of hosts. */
static double imbalance(double mean, double source_load, double target_load)
{
    return (source_load - mean) * (source_load - mean) +
           (target_load - mean) * (target_load - mean);
}

static double gain_of(const Ledger *ledger, double mean, const MoveGroup *group, int to)
{
    double source = load_of(ledger, group->from), target = load_of(ledger, to);

    return imbalance(mean, source, target) -
           imbalance(mean, source - weight_on(ledger, group, group->from),
                     target + weight_on(ledger, group, to));
}

static guint rank_of(const GArray *hosts, int host, double load)
{
    guint low = 0, high = hosts->len;

    while (low < high) {
        guint middle = (low + high) / 2;
        const Ranked *entry = &g_array_index(hosts, Ranked, middle);

        if (entry->key < load || (entry->key == load && entry->index < host))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void rerank(Balancer *balancer, int host, double old_load)
{
    Ranked entry = {.key = load_of(balancer->ledger, host), .index = host};

    g_array_remove_index(balancer->hosts, rank_of(balancer->hosts, host, old_load));
    g_array_insert_val(balancer->hosts, rank_of(balancer->hosts, host, entry.key), entry);
}

/* Returns the host that fits the group with the lowest resulting f greater than `above`. */
static int least_loaded(Balancer *balancer, const MoveGroup *group, double above)
{
    Ledger *ledger = balancer->ledger;
    double source = load_of(ledger, group->from), lowest = INFINITY;
    int best = NO_HOST;

    for (guint n = 0; n < balancer->hosts->len && (n < HOSTS_COMPARED || best == NO_HOST); n++) {
        const Ranked *entry = &g_array_index(balancer->hosts, Ranked, n);
        Fit fit;

        balancer->wasted_work++;
        if (entry->key >= MIN(lowest, source) ||
            !is_outside_tolerance(ledger, balancer->mean, group->from, entry->index))
            break;

        double load = entry->key + weight_on(ledger, group, entry->index);
        if (load < lowest && load > above && ledger_fits(ledger, group, entry->index, &fit)) {
            lowest = load;
            best = entry->index;
        }
    }
    return best;
}

/* Moves a VM if that gains at least `min_gain` per VM. Returns the imbalance removed, or 0. */
static double balance_vm(Balancer *balancer, int vm, double min_gain)
{
    Ledger *ledger = balancer->ledger;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_BALANCE, 0);
    Mark mark = ledger_mark(ledger);
    int64_t wasted_work = balancer->wasted_work;
    double above = -INFINITY;

    for (int tries = 0; tries < TARGETS_TRIED && !group.blocked.code; tries++) {
        int to = least_loaded(balancer, &group, above);
        double gain = to == NO_HOST ? 0 : gain_of(ledger, balancer->mean, &group, to);

        if (gain < min_gain * group.count)
            break;

        double source = load_of(ledger, group.from), target = load_of(ledger, to);
        above = target + weight_on(ledger, &group, to);
        ledger_end_batch(ledger);
        if (ledger_move(ledger, vm, to, CAUSE_BALANCE, 0, NULL) && ledger_keeps_failover(ledger)) {
            rerank(balancer, group.from, source);
            rerank(balancer, to, target);
            balancer->wasted_work = wasted_work;
            return gain;
        }
        ledger_undo(ledger, mark);
    }
    return 0;
}

static void undo_uncommitted(Balancer *balancer)
{
    Ledger *ledger = balancer->ledger;

    for (Mark mark = ledger_mark(ledger) - 1; mark >= ledger->committed; mark--) {
        int from = ledger_step(ledger, mark)->action.from,
            to = ledger_step(ledger, mark)->action.to;
        double source = load_of(ledger, from), target = load_of(ledger, to);

        ledger_undo(ledger, mark);
        rerank(balancer, from, source);
        rerank(balancer, to, target);
    }
}

/*
 * The margin applies to a host's moves together, or many small VMs could never be balanced. Each
 * move must still gain `margin` times that total, so that idle VMs are not migrated for nothing.
 */
static bool balance_host(Balancer *balancer, int host)
{
    Ledger *ledger = balancer->ledger;
    int lightest = ranking_at(balancer->hosts, 0);
    double load = load_of(ledger, host), lowest = load_of(ledger, lightest);
    double margin = ledger->settings->margin;
    double wanted = margin * imbalance(balancer->mean, load, lowest), gained = 0;

    if (load <= balancer->mean || !is_outside_tolerance(ledger, balancer->mean, host, lightest))
        return false;

    g_autoptr(GArray) vms = ranking_new();
    LEDGER_EACH_VM (ledger, host, vm)
        ranking_add(vms, vm, largest_first(ledger, vm, NULL));
    ranking_sort(vms);
    priority_sort_ranking(ledger, vms, LOWEST_FIRST);
    for (guint n = 0; n < vms->len && load_of(ledger, host) > balancer->mean; n++)
        if (ledger->vms[ranking_at(vms, n)].host == host)
            gained += balance_vm(balancer, ranking_at(vms, n), MAX(margin * wanted, LOAD_EPSILON));
    if (gained == 0 || (gained < wanted && ledger->moves_left > 0)) {
        undo_uncommitted(balancer);
        return false;
    }
    return ledger_commit(ledger,
                         "load is uneven: %s is at %s and %s at %s, against a mean of %s and a "
                         "tolerance of %s",
                         ledger_host_name(ledger, host), units_share(load).text,
                         ledger_host_name(ledger, lightest), units_share(lowest).text,
                         units_share(balancer->mean).text,
                         units_share(ledger->settings->tolerance).text);
}

static bool balance_pass(Balancer *balancer)
{
    g_autoptr(GArray) sources = g_array_copy(balancer->hosts);
    bool moved = false;

    for (guint n = sources->len; n-- > 0;)
        if (balancer->ledger->moves_left > 0 && balancer->wasted_work < WASTED_WORK_BUDGET)
            moved |= balance_host(balancer, ranking_at(sources, n));
    return moved;
}

static void balance_hosts(Ledger *ledger)
{
    g_autoptr(GArray) hosts = ranking_new();
    Balancer balancer = {.ledger = ledger, .mean = cluster_load(ledger), .hosts = hosts};

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host))
            ranking_add(hosts, host, load_of(ledger, host));
    ranking_sort(hosts);
    while (balance_pass(&balancer))
        continue;
}

/* Consolidation finishes first, so that no VM is balanced onto a host about to be powered off. */
static void improve(Ledger *ledger)
{
    Mark mark = ledger_mark(ledger);

    if (ledger->settings->power.enabled)
        power_off_underloaded(ledger);
    if (ledger_mark(ledger) == mark)
        balance_hosts(ledger);
}

/* Explaining */

static void explain_load(Ledger *ledger, int host, GPtrArray *lines)
{
    double mean = cluster_load(ledger), load = load_of(ledger, host), squares = 0;
    int count = 0;

    if (!ledger_is_measured(ledger, host))
        return;
    for (int other = 0; other < ledger->host_count; other++) {
        if (ledger_is_measured(ledger, other)) {
            squares += imbalance(mean, load_of(ledger, other), mean);
            count++;
        }
    }
    lines_add(lines,
              "The load of %s, as the mean over its resources, is %s: %s the "
              "tolerance of %s around the cluster's %s. The balance factor is %.3f.",
              ledger_host_name(ledger, host), units_share(load).text,
              fabs(load - mean) > ledger->settings->tolerance ? "outside" : "within",
              units_share(ledger->settings->tolerance).text, units_share(mean).text,
              sqrt(squares / count));
}

static char *explain_move(Ledger *ledger, const MoveGroup *group, int host)
{
    double mean = cluster_load(ledger);
    double before = imbalance(mean, load_of(ledger, group->from), load_of(ledger, host));
    double gain = gain_of(ledger, mean, group, host);

    if (gain <= LOAD_EPSILON)
        return g_strdup("load would be no more even");
    if (!is_outside_tolerance(ledger, mean, group->from, host))
        return g_strdup_printf("load is already even within the tolerance of %s",
                               units_share(ledger->settings->tolerance).text);
    return g_strdup_printf("it would remove %s of the two hosts' imbalance, and the margin is %s",
                           units_share(gain / before).text,
                           units_share(ledger->settings->margin).text);
}

const Policy POLICY_BALANCE = {
    .name = "balance",
    .open = open_totals,
    .close = g_free,
    .scorer = {.cost = load_with, .leave_order = largest_first},
    .queue_order = largest_request_first,
    .improve = improve,
    .explain_vm = passes_explain_host_of_vm,
    .explain_host = explain_load,
    .explain_move = explain_move,
};
