#include "policies/auto/batch_placement.h"

#include "policies/auto/arrivals.h"

/* The batch is limited because each pass compares every pair of its VMs. */
#define MAX_BATCH_VMS 64

typedef struct {
    const Ledger *ledger;
    int *choices;
    double (*distance)[RESOURCE_COUNT]; /* each host's from the mean, with its chosen VMs */
    int64_t *room_bytes;
} BatchPlacement;

/* Returns the change in the host's load. `joins` and `leaves` are VMs, or NO_VM. */
static double change_in(const BatchPlacement *batch, int host, Resource r, int joins, int leaves)
{
    const Ledger *ledger = batch->ledger;

    if (ledger->hosts[host].capacity[r] == 0)
        return 0;
    return ((joins == NO_VM ? 0 : ledger->vms[joins].demand[r]) -
            (leaves == NO_VM ? 0 : ledger->vms[leaves].demand[r])) /
           projection_of(ledger)->hosts[host].limit[r];
}

static int64_t bytes_of(const BatchPlacement *batch, int vm)
{
    return vm == NO_VM || batch->ledger->vms[vm].pooled ? 0 : batch->ledger->vms[vm].memory_bytes;
}

/* Returns the rise in the host's squared distances from the mean; INFINITY if it has no room. */
static double cost_of(const BatchPlacement *batch, int host, int joins, int leaves)
{
    double cost = 0;

    if (bytes_of(batch, joins) - bytes_of(batch, leaves) > batch->room_bytes[host])
        return INFINITY;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double change = change_in(batch, host, r, joins, leaves);

        cost += change * (2 * batch->distance[host][r] + change);
    }
    return cost;
}

static void exchange(BatchPlacement *batch, int host, int joins, int leaves)
{
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        batch->distance[host][r] += change_in(batch, host, r, joins, leaves);
    batch->room_bytes[host] -= bytes_of(batch, joins) - bytes_of(batch, leaves);
    if (joins != NO_VM)
        batch->choices[joins] = host;
}

/* Assigns the VM to its best host, and returns whether that changed its choice. */
static bool choose_again(BatchPlacement *batch, int vm)
{
    const Ledger *ledger = batch->ledger;
    int old = batch->choices[vm], best = old;
    double least = INFINITY;

    if (old != NO_HOST) {
        exchange(batch, old, NO_VM, vm);
        least = cost_of(batch, old, vm, NO_VM) - LOAD_EPSILON;
    }
    for (int host = 0; host < ledger->host_count; host++) {
        double cost = ledger_is_measured(ledger, host) ? cost_of(batch, host, vm, NO_VM) : INFINITY;

        if (cost < least) {
            least = cost;
            best = host;
        }
    }
    if (best != NO_HOST)
        exchange(batch, best, vm, NO_VM);
    return best != old;
}

static bool swap_if_better(BatchPlacement *batch, int a, int b)
{
    int x = batch->choices[a], y = batch->choices[b];

    if (x == y || x == NO_HOST || y == NO_HOST ||
        cost_of(batch, x, b, a) + cost_of(batch, y, a, b) > -LOAD_EPSILON)
        return false;
    exchange(batch, x, b, a);
    exchange(batch, y, a, b);
    return true;
}

static bool make_pass(BatchPlacement *batch, const GArray *queue)
{
    bool changed = false;

    for (guint n = 0; n < queue->len; n++)
        changed |= choose_again(batch, ranking_at(queue, n));
    for (guint n = 0; n < queue->len; n++)
        for (guint i = 0; i < n; i++)
            changed |= swap_if_better(batch, ranking_at(queue, i), ranking_at(queue, n));
    return changed;
}

void batch_placement_run(const Ledger *ledger)
{
    Projection *projection = projection_of(ledger);

    if (!projection->room_for_all || projection->waiting_count < 2 ||
        projection->waiting_count > MAX_BATCH_VMS)
        return;

    g_autoptr(GArray) queue = ranking_new();
    BatchPlacement batch = {
        .ledger = ledger,
        .choices = projection->choices = g_new(int, ledger->vm_count),
        .distance = g_malloc_n(ledger->host_count, sizeof *batch.distance),
        .room_bytes = g_new(int64_t, ledger->host_count),
    };

    for (int host = 0; host < ledger->host_count; host++) {
        batch.room_bytes[host] = MAX(ledger_room_bytes(ledger, host), 0);
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            batch.distance[host][r] = projection_distance(ledger, host, r);
    }
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        batch.choices[vm] = NO_HOST;
        if (ledger->vms[vm].host == NO_HOST && !ledger->vms[vm].stopped)
            ranking_add(queue, vm, arrivals_order(ledger, vm));
    }
    ranking_sort(queue);
    for (guint passes = 0; passes < queue->len && make_pass(&batch, queue); passes++)
        continue;
    g_free(batch.distance);
    g_free(batch.room_bytes);
}
