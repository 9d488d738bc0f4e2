#include "policies/auto/contention.h"

/* The shares of time from which waiting counts as overload. */
#define SERIOUS_DELAY 0.1
#define SERIOUS_CPU_PRESSURE 0.25
#define SERIOUS_MEMORY_PRESSURE 0.1

/* Guests that are nearly idle wait for a large share of very little. */
#define LEAST_DELAY_OF_CAPACITY 0.05

/* No more than this share of a host's load is shed before it has been measured again. */
#define MOST_SHED 0.3

typedef struct {
    double delay;
    double used;
    int count;
} Waiting;

/* For each host. */
static Waiting *sum_waiting(const Ledger *ledger)
{
    Waiting *hosts = g_new0(Waiting, ledger->host_count);

    for (int n = 0; n < ledger->vm_count; n++) {
        const Vm *vm = &ledger->snapshot->vms[n];

        if (vm->host != NO_HOST && vm->state == VM_RUNNING && !isnan(vm->cpu_delay)) {
            hosts[vm->host].delay += vm->cpu_delay;
            hosts[vm->host].used += vm->cpu_used;
            hosts[vm->host].count++;
        }
    }
    return hosts;
}

/* A VM that waits though it is alone would take its trouble with it. */
static double cpu_stall(const Ledger *ledger, int host, const Waiting *waiting)
{
    double pressure = ledger->snapshot->hosts[host].cpu_pressure;
    double stall = pressure >= SERIOUS_CPU_PRESSURE ? pressure : 0;

    /* Above its threshold, waiting is no news: the host is relieved for its load. */
    if (ledger_load(ledger, host, RESOURCE_CPU) >
        ledger->hosts[host].thresholds.of[RESOURCE_CPU].high)
        return 0;
    if (waiting->count < 2 ||
        ledger_share(ledger, host, RESOURCE_CPU, waiting->delay) < LEAST_DELAY_OF_CAPACITY)
        return stall;

    double delay = waiting->delay / (waiting->delay + waiting->used);
    return delay >= SERIOUS_DELAY ? MAX(stall, delay) : stall;
}

static void lower_limit(HostOutlook *h, Resource resource, double stall, double held)
{
    if (stall == 0)
        return;
    h->stall[resource] = stall;
    h->limit[resource] =
        CLAMP(held * (1 - MIN(stall, MOST_SHED)), LOAD_EPSILON, h->limit[resource]);
}

void contention_lower_limits(const Ledger *ledger)
{
    g_autofree Waiting *waiting = sum_waiting(ledger);

    for (int host = 0; host < ledger->host_count; host++) {
        HostOutlook *h = &outlook_of(ledger)->hosts[host];
        double pressure = ledger->snapshot->hosts[host].memory_pressure;

        if (!ledger_is_measured(ledger, host) || ledger->hosts[host].leaving_count > 0)
            continue;
        lower_limit(h, RESOURCE_CPU, cpu_stall(ledger, host, &waiting[host]),
                    h->demand.mean[HORIZON_SOON]);
        lower_limit(h, RESOURCE_MEMORY, pressure >= SERIOUS_MEMORY_PRESSURE ? pressure : 0,
                    ledger->hosts[host].used[RESOURCE_MEMORY]);
    }
}

char *contention_text(const Ledger *ledger, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];
    const double held[] = {h->demand.mean[HORIZON_SOON], ledger->hosts[host].used[RESOURCE_MEMORY]};

    for (Resource r = 0; r < G_N_ELEMENTS(held); r++)
        if (h->stall[r] > 0 && held[r] > h->limit[r] * (1 + LOAD_EPSILON))
            return g_strdup_printf("%s is contended: work there waits for %s %s of the time, with "
                                   "%s at %s",
                                   ledger_host_name(ledger, host), refusal_resource_word(r),
                                   units_share(h->stall[r]).text, refusal_resource_word(r),
                                   units_share(ledger_load(ledger, host, r)).text);
    return NULL;
}
