/*
 * Largest demand first onto the least loaded host, after Chen, Gan and Li.
 *
 * A host's load f is the mean over its resources of used / total, F is the same for the cluster,
 * and the balance factor is the root mean square of f - F. Waiting VMs go, largest first, to the
 * host whose f would be lowest with them. So do VMs from the most loaded hosts, while that lowers
 * the balance factor. With power enabled, underloaded hosts are first emptied and switched off.
 */
#include "base/units.h"
#include "policies/passes.h"
#include "policies/table.h"

/* Evening out compares this many of the least loaded hosts, if one of them will do. */
#define HOSTS_COMPARED 256

/* How many targets are tried for one that keeps failover room. */
#define TARGETS_TRIED 4

/* Evening out stops for this round once it has looked at this many hosts in vain. */
#define FRUITLESS_WORK 20000000

/* Over all hosts: what a request's size is measured against. */
typedef struct {
    double capacity[RESOURCE_COUNT];
} Totals;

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

static void *open_totals(Ledger *ledger)
{
    Totals *totals = g_new0(Totals, 1);

    for (int host = 0; host < ledger->host_count; host++)
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            totals->capacity[r] += ledger->hosts[host].capacity[r];
    return totals;
}

static double largest_request_first(const Ledger *ledger, int vm)
{
    const Totals *totals = ledger->state;

    return -mean_share(ledger->vms[vm].demand, totals->capacity);
}

/* Switching off */

/* Filling a host that is itself underloaded comes last, and then the fullest, to spare the rest. */
static double packing_cost(const Ledger *ledger, const MoveGroup *group, int host, void *data)
{
    double load = load_with(ledger, group, host, data);

    if (!ledger_is_underloaded(ledger, host))
        return load;

    /* Of equals the first is emptied first, so the last is filled first. */
    return (ledger->snapshot->hosts[host].surplus ? 20 : 10) - load - host * LOAD_EPSILON;
}

static void switch_off_underloaded(Ledger *ledger)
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

/* Evening out */

typedef struct {
    Ledger *ledger;
    double mean;   /* F */
    GArray *hosts; /* of Ranked: those that are measured, by rising f */
    int64_t fruitless;
} Evening;

static bool is_outside_tolerance(const Ledger *ledger, double mean, int from, int to)
{
    double tolerance = ledger->settings->tolerance + LOAD_EPSILON;

    return load_of(ledger, from) - mean > tolerance || mean - load_of(ledger, to) > tolerance;
}

/* Two hosts' part of the square of the balance factor, times the number of hosts. */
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

static void rerank(Evening *evening, int host, double old_load)
{
    Ranked entry = {.key = load_of(evening->ledger, host), .index = host};

    g_array_remove_index(evening->hosts, rank_of(evening->hosts, host, old_load));
    g_array_insert_val(evening->hosts, rank_of(evening->hosts, host, entry.key), entry);
}

/* The host whose f would be lowest with the cargo, among those that take it and are not passed. */
static int least_loaded(Evening *evening, const MoveGroup *group, double above)
{
    Ledger *ledger = evening->ledger;
    double source = load_of(ledger, group->from), lowest = INFINITY;
    int best = NO_HOST;

    for (guint n = 0; n < evening->hosts->len && (n < HOSTS_COMPARED || best == NO_HOST); n++) {
        const Ranked *entry = &g_array_index(evening->hosts, Ranked, n);
        Fit fit;

        evening->fruitless++;
        if (entry->key >= MIN(lowest, source) ||
            !is_outside_tolerance(ledger, evening->mean, group->from, entry->index))
            break;

        double load = entry->key + weight_on(ledger, group, entry->index);
        if (load < lowest && load > above && ledger_fits(ledger, group, entry->index, &fit)) {
            lowest = load;
            best = entry->index;
        }
    }
    return best;
}

/* Moves a VM if that is worth anything, and returns the imbalance that it removed. */
static double even_out_with(Evening *evening, int vm, double least_gain)
{
    Ledger *ledger = evening->ledger;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_BALANCE, 0);
    Mark mark = ledger_mark(ledger);
    int64_t fruitless = evening->fruitless;
    double above = -INFINITY;

    for (int tries = 0; tries < TARGETS_TRIED && !group.blocked.code; tries++) {
        int to = least_loaded(evening, &group, above);
        double gain = to == NO_HOST ? 0 : gain_of(ledger, evening->mean, &group, to);

        if (gain < least_gain * group.count)
            break;

        double source = load_of(ledger, group.from), target = load_of(ledger, to);
        above = target + weight_on(ledger, &group, to);
        ledger_end_batch(ledger);
        if (ledger_move(ledger, vm, to, CAUSE_BALANCE, 0, NULL) && ledger_keeps_failover(ledger)) {
            rerank(evening, group.from, source);
            rerank(evening, to, target);
            evening->fruitless = fruitless;
            return gain;
        }
        ledger_undo(ledger, mark);
    }
    return 0;
}

static void take_back(Evening *evening)
{
    Ledger *ledger = evening->ledger;

    for (Mark mark = ledger_mark(ledger) - 1; mark >= ledger->committed; mark--) {
        int from = ledger_step(ledger, mark)->action.from,
            to = ledger_step(ledger, mark)->action.to;
        double source = load_of(ledger, from), target = load_of(ledger, to);

        ledger_undo(ledger, mark);
        rerank(evening, from, source);
        rerank(evening, to, target);
    }
}

/*
 * The margin is asked of a host's moves together, or many small VMs could never be evened out. Each
 * alone must bring the margin's share of that, which keeps idle VMs from going along for nothing.
 */
static bool even_out_host(Evening *evening, int host)
{
    Ledger *ledger = evening->ledger;
    int lightest = ranking_at(evening->hosts, 0);
    double load = load_of(ledger, host), lowest = load_of(ledger, lightest);
    double margin = ledger->settings->margin;
    double wanted = margin * imbalance(evening->mean, load, lowest), gained = 0;

    if (load <= evening->mean || !is_outside_tolerance(ledger, evening->mean, host, lightest))
        return false;

    g_autoptr(GArray) vms = ranking_new();
    LEDGER_EACH_VM (ledger, host, vm)
        ranking_add(vms, vm, largest_first(ledger, vm, NULL));
    ranking_sort(vms);
    for (guint n = 0; n < vms->len && load_of(ledger, host) > evening->mean; n++)
        if (ledger->vms[ranking_at(vms, n)].host == host)
            gained +=
                even_out_with(evening, ranking_at(vms, n), MAX(margin * wanted, LOAD_EPSILON));
    if (gained == 0 || (gained < wanted && ledger->moves_left > 0)) {
        take_back(evening);
        return false;
    }
    return ledger_commit(ledger,
                         "load is uneven: %s is at %s and %s at %s, against a mean of %s and a "
                         "tolerance of %s",
                         ledger_host_name(ledger, host), units_share(load).text,
                         ledger_host_name(ledger, lightest), units_share(lowest).text,
                         units_share(evening->mean).text,
                         units_share(ledger->settings->tolerance).text);
}

static bool even_out_once(Evening *evening)
{
    g_autoptr(GArray) sources = g_array_copy(evening->hosts);
    bool moved = false;

    for (guint n = sources->len; n-- > 0;)
        if (evening->ledger->moves_left > 0 && evening->fruitless < FRUITLESS_WORK)
            moved |= even_out_host(evening, ranking_at(sources, n));
    return moved;
}

static void even_out(Ledger *ledger)
{
    g_autoptr(GArray) hosts = ranking_new();
    Evening evening = {.ledger = ledger, .mean = cluster_load(ledger), .hosts = hosts};

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host))
            ranking_add(hosts, host, load_of(ledger, host));
    ranking_sort(hosts);
    while (even_out_once(&evening))
        continue;
}

/* Switching off comes first, and to its end, so that no VM is spread onto a host about to go. */
static void improve(Ledger *ledger)
{
    Mark mark = ledger_mark(ledger);

    if (ledger->settings->power.enabled)
        switch_off_underloaded(ledger);
    if (ledger_mark(ledger) == mark)
        even_out(ledger);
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
    g_ptr_array_add(
        lines,
        g_strdup_printf("The load of %s, as the mean over its resources, is %s: %s the "
                        "tolerance of %s around the cluster's %s. The balance factor is %.3f.",
                        ledger_host_name(ledger, host), units_share(load).text,
                        fabs(load - mean) > ledger->settings->tolerance ? "outside" : "within",
                        units_share(ledger->settings->tolerance).text, units_share(mean).text,
                        sqrt(squares / count)));
}

static void explain_vm_load(Ledger *ledger, int vm, GPtrArray *lines)
{
    if (ledger->vms[vm].host != NO_HOST && !ledger->vms[vm].stopped)
        explain_load(ledger, ledger->vms[vm].host, lines);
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
    .explain_vm = explain_vm_load,
    .explain_host = explain_load,
    .explain_move = explain_move,
};
