#include "policies/auto/dirty_rates.h"

/* The controller measures only a few for each plan, and skips those measured recently. */
#define MAX_WANTED 64

/* A host at this share of a limit has its VMs measured before it becomes overloaded. */
#define NEARLY_FULL 0.95

/* A VM that uses fewer threads than this cannot be dirtying much memory. */
#define IDLE_CPU 0.05

static void want(Ledger *ledger, int vm)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    GArray *wanted = ledger->plan->dirty_wanted;

    if (wanted->len < MAX_WANTED && given->state == VM_RUNNING && given->cpu_used >= IDLE_CPU &&
        isnan(given->dirty_bytes_per_s))
        g_array_append_val(wanted, vm);
}

static void want_residents(Ledger *ledger, int host)
{
    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_OVERLOAD, 0);

        if (!group.blocked.code && ledger->vms[vm].moves == 0)
            want(ledger, vm);
    }
}

/* The fast averages show a coming overload before the window's mean does. */
static bool is_nearly_full(const Ledger *ledger, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    double latest = ledger->snapshot->hosts[host].cpu_other;

    LEDGER_EACH_VM (ledger, host, vm)
        latest += ledger->snapshot->vms[vm].forecast.averages[TIMESCALE_FAST].mean;
    return latest > NEARLY_FULL * h->limit[RESOURCE_CPU] ||
           ledger->hosts[host].used[RESOURCE_MEMORY] > NEARLY_FULL * h->limit[RESOURCE_MEMORY] ||
           projection_cpu_fill(ledger, host, &h->demand, RISK_KEEP) > NEARLY_FULL;
}

/* Prefers moves that are late in the plan or wait for a power hold: those can still be dropped. */
void dirty_rates_request(Ledger *ledger)
{
    for (Mark n = ledger_mark(ledger); n-- > 0;) {
        const Action *action = &ledger_step(ledger, n)->action;
        bool waits = action->cause == CAUSE_ENERGY ||
                     (action->cause == CAUSE_BALANCE && n >= ledger->settings->migration.per_host);

        if (action->type == ACTION_MIGRATE && waits)
            want(ledger, action->vm);
    }
    for (int host = 0; host < ledger->host_count && ledger->plan->dirty_wanted->len < MAX_WANTED;
         host++) {
        if (ledger_is_measured(ledger, host) && is_nearly_full(ledger, host))
            want_residents(ledger, host);
    }
}
