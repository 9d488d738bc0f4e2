#include "policies/auto/arrivals.h"

/* Departures needed per waiting VM, since not every departure frees room that it can use. */
#define DEPARTURES_PER_PLACE 4

static double departures_per_s(const Snapshot *snapshot)
{
    double sum = 0;

    for (guint n = 0; n < snapshot->turnover->len; n++) {
        const Turnover *turnover = &g_array_index(snapshot->turnover, Turnover, n);

        for (int i = 0; turnover->services_per_s > 0 && i < snapshot->vm_count; i++) {
            const Vm *vm = &snapshot->vms[i];

            if (vm->host != NO_HOST && vm->state != VM_STOPPED &&
                g_strcmp0(vm->spec->template_name, turnover->template_name) == 0)
                sum += turnover->services_per_s;
        }
    }
    return sum;
}

static bool is_room_for_all(const Ledger *ledger)
{
    const Projection *projection = projection_of(ledger);
    double room_bytes = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (projection->mean_load[r] > 1)
            return false;
    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_UP)
            room_bytes += (double)MAX(ledger_room_bytes(ledger, host), 0);
    return room_bytes >= projection->waiting.allocated;
}

void arrivals_init(const Ledger *ledger)
{
    Projection *projection = projection_of(ledger);

    projection->departures_per_s = departures_per_s(ledger->snapshot);
    projection->room_for_all = projection->waiting_count > 0 && is_room_for_all(ledger);
}

/* Largest first packs best, but if not all the VMs fit they start in order of arrival. */
double arrivals_order(const Ledger *ledger, int vm)
{
    const Projection *projection = projection_of(ledger);
    const LedgerVm *v = &ledger->vms[vm];

    if (!projection->room_for_all)
        return 0;
    return -(v->demand[RESOURCE_CPU] / MAX(projection->waiting.cpu, LOAD_EPSILON) +
             (double)v->memory_bytes / MAX(projection->waiting.allocated, 1));
}

/* A VM waits at most one boot time, and only if its max_wait still allows for a slow boot. */
char *arrivals_why_wait(const Ledger *ledger, int vm)
{
    const Projection *projection = projection_of(ledger);
    const Vm *given = &ledger->snapshot->vms[vm];
    double departures = projection->departures_per_s * (double)projection->boot_ms / SECOND_MS;

    if (departures < DEPARTURES_PER_PLACE * MAX(projection->waiting_count, 1) ||
        given->waited_ms >= projection->boot_ms ||
        given->max_wait_ms <= projection->boot_ms * 3 / 2 + ledger->settings->interval_ms)
        return NULL;
    return g_strdup_printf(
        "no host is powered on yet, as about %.0f VMs will end in the %s that a boot "
        "takes",
        departures, units_duration(projection->boot_ms).text);
}
