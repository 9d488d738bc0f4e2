#include "policies/auto/seating.h"

#include "policies/auto/arrivals.h"

#define MOST_SEATED 64
#define MOST_PASSES 8

typedef struct {
    const Ledger *ledger;
    int *seats;
    double (*distance)[RESOURCE_COUNT]; /* of each host above the mean, with those seated there */
    int64_t *room_bytes;
} Seating;

/* `joins` and `leaves` are VMs, or NO_VM. */
static double change_in(const Seating *seating, int host, Resource r, int joins, int leaves)
{
    const Ledger *ledger = seating->ledger;

    if (ledger->hosts[host].capacity[r] == 0)
        return 0;
    return ((joins == NO_VM ? 0 : ledger->vms[joins].demand[r]) -
            (leaves == NO_VM ? 0 : ledger->vms[leaves].demand[r])) /
           outlook_of(ledger)->hosts[host].limit[r];
}

static int64_t bytes_of(const Seating *seating, int vm)
{
    return vm == NO_VM ? 0 : seating->ledger->vms[vm].memory_bytes;
}

/* The rise in the squares of a host's distances; INFINITY if it has no room. */
static double cost_of(const Seating *seating, int host, int joins, int leaves)
{
    double cost = 0;

    if (bytes_of(seating, joins) - bytes_of(seating, leaves) > seating->room_bytes[host])
        return INFINITY;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double change = change_in(seating, host, r, joins, leaves);

        cost += change * (2 * seating->distance[host][r] + change);
    }
    return cost;
}

static void exchange(Seating *seating, int host, int joins, int leaves)
{
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        seating->distance[host][r] += change_in(seating, host, r, joins, leaves);
    seating->room_bytes[host] -= bytes_of(seating, joins) - bytes_of(seating, leaves);
    if (joins != NO_VM)
        seating->seats[joins] = host;
}

/* Returns whether the VM found a better seat. */
static bool reseat(Seating *seating, int vm)
{
    const Ledger *ledger = seating->ledger;
    int old = seating->seats[vm], best = old;
    double least = INFINITY;

    if (old != NO_HOST) {
        exchange(seating, old, NO_VM, vm);
        least = cost_of(seating, old, vm, NO_VM) - LOAD_EPSILON;
    }
    for (int host = 0; host < ledger->host_count; host++) {
        double cost =
            ledger_is_measured(ledger, host) ? cost_of(seating, host, vm, NO_VM) : INFINITY;

        if (cost < least) {
            least = cost;
            best = host;
        }
    }
    if (best != NO_HOST)
        exchange(seating, best, vm, NO_VM);
    return best != old;
}

static bool swap_if_better(Seating *seating, int a, int b)
{
    int x = seating->seats[a], y = seating->seats[b];

    if (x == y || x == NO_HOST || y == NO_HOST ||
        cost_of(seating, x, b, a) + cost_of(seating, y, a, b) > -LOAD_EPSILON)
        return false;
    exchange(seating, x, b, a);
    exchange(seating, y, a, b);
    return true;
}

static bool make_pass(Seating *seating, const GArray *queue)
{
    bool changed = false;

    for (guint n = 0; n < queue->len; n++)
        changed |= reseat(seating, ranking_at(queue, n));
    for (guint n = 0; n < queue->len; n++)
        for (guint i = 0; i < n; i++)
            changed |= swap_if_better(seating, ranking_at(queue, i), ranking_at(queue, n));
    return changed;
}

static void survey_host(Seating *seating, int host)
{
    const Ledger *ledger = seating->ledger;

    seating->room_bytes[host] = MAX(ledger_room_bytes(ledger, host), 0);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        seating->distance[host][r] = outlook_distance(ledger, host, r);
}

void seating_arrange(const Ledger *ledger)
{
    Outlook *outlook = outlook_of(ledger);

    if (!outlook->room_for_all || outlook->waiting_count < 2 ||
        outlook->waiting_count > MOST_SEATED)
        return;

    g_autoptr(GArray) queue = ranking_new();
    Seating seating = {
        .ledger = ledger,
        .seats = outlook->seats = g_new(int, ledger->vm_count),
        .distance = g_malloc_n(ledger->host_count, sizeof *seating.distance),
        .room_bytes = g_new(int64_t, ledger->host_count),
    };

    for (int host = 0; host < ledger->host_count; host++)
        survey_host(&seating, host);
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        seating.seats[vm] = NO_HOST;
        if (ledger->vms[vm].host == NO_HOST && !ledger->vms[vm].stopped)
            ranking_add(queue, vm, arrivals_order(ledger, vm));
    }
    ranking_sort(queue);
    for (int passes = 0; passes < MOST_PASSES && make_pass(&seating, queue); passes++)
        continue;
    g_free(seating.distance);
    g_free(seating.room_bytes);
}
