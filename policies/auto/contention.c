#include "policies/auto/contention.h"

/* Waiting is overload from this share of the host's threads or, for memory, of the time. */
#define SERIOUS_WAITING 0.1

/* CPU pressure counts every wake-up that finds its CPU busy, so a busy host always has some. */
#define SERIOUS_CPU_PRESSURE 0.25

/* At most this share of a host's load is moved away before the host is measured again. */
#define MAX_SHED 0.3

/* Sums, in threads, over the VMs that ran on a host while it was measured. */
typedef struct {
    double delay;
    double used;
    int count;
} Waiting;

/* Returns one Waiting for each host. */
static Waiting *sum_waiting(const Ledger *ledger)
{
    Waiting *hosts = g_new0(Waiting, ledger->host_count);

    for (int n = 0; n < ledger->vm_count; n++) {
        const Vm *vm = &ledger->snapshot->vms[n];

        if (vm->host != NO_HOST && vm->state == VM_RUNNING) {
            hosts[vm->host].delay += isnan(vm->cpu_delay) ? 0 : vm->cpu_delay;
            hosts[vm->host].used += vm->cpu_used;
            hosts[vm->host].count++;
        }
    }
    return hosts;
}

/*
 * Returns the share of time that the host's tasks wait for CPU, or 0 if that is not serious. The
 * kernel averages pressure over the CPUs that are not idle, so it is a share of the busy ones. The
 * delay of a host's only VM is ignored, since that VM would wait on any other host too.
 */
static double cpu_stall(const Ledger *ledger, int host, const Waiting *waiting)
{
    const Host *given = &ledger->snapshot->hosts[host];
    double serious = SERIOUS_WAITING * ledger->hosts[host].capacity[RESOURCE_CPU];
    double stall = 0;

    if (given->cpu_pressure >= SERIOUS_CPU_PRESSURE &&
        given->cpu_pressure * (waiting->used + given->cpu_other) >= serious)
        stall = given->cpu_pressure;
    if (waiting->count > 1 && waiting->delay >= serious)
        stall = MAX(stall, waiting->delay / (waiting->delay + waiting->used));
    return stall;
}

static double held(const Ledger *ledger, int host, Resource resource)
{
    return resource == RESOURCE_CPU ? projection_of(ledger)->hosts[host].demand.mean[HORIZON_SOON]
                                    : ledger->hosts[host].used[resource];
}

/* The limit stays if the host is above its threshold anyway, or if a VM is already leaving it. */
static void note_stall(const Ledger *ledger, int host, Resource resource, double stall)
{
    const LedgerHost *given = &ledger->hosts[host];
    HostProjection *h = &projection_of(ledger)->hosts[host];

    h->stall[resource] = stall;
    if (stall > 0 && given->leaving_count == 0 &&
        ledger_load(ledger, host, resource) <= given->thresholds.of[resource].high)
        h->limit[resource] = CLAMP(held(ledger, host, resource) * (1 - MIN(stall, MAX_SHED)),
                                   LOAD_EPSILON, h->limit[resource]);
}

void contention_lower_limits(const Ledger *ledger)
{
    g_autofree Waiting *waiting = sum_waiting(ledger);

    for (int host = 0; host < ledger->host_count; host++) {
        double pressure = ledger->snapshot->hosts[host].memory_pressure;

        if (!ledger_is_measured(ledger, host))
            continue;
        note_stall(ledger, host, RESOURCE_CPU, cpu_stall(ledger, host, &waiting[host]));
        note_stall(ledger, host, RESOURCE_MEMORY, pressure >= SERIOUS_WAITING ? pressure : 0);
    }
}

/* Returns the resource in which contention has put the host above its limit, or RESOURCE_COUNT. */
static Resource contended_resource(const Ledger *ledger, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    Resource r = 0;

    while (r < RESOURCE_COUNT && !(h->stall[r] > 0 &&
                                   h->limit[r] < ledger->hosts[host].thresholds.of[r].high *
                                                     ledger->hosts[host].capacity[r] &&
                                   held(ledger, host, r) > h->limit[r] * (1 + LOAD_EPSILON)))
        r++;
    return r;
}

bool contention_holds(const Ledger *ledger, int host)
{
    return contended_resource(ledger, host) < RESOURCE_COUNT;
}

char *contention_text(const Ledger *ledger, int host)
{
    Resource r = contended_resource(ledger, host);

    if (r == RESOURCE_COUNT)
        return NULL;
    return g_strdup_printf(
        "%s is contended: work there waits for %s %s of the time, with %s at %s%s",
        ledger_host_name(ledger, host), resources[r].label,
        units_share(projection_of(ledger)->hosts[host].stall[r]).text, resources[r].label,
        units_share(ledger_load(ledger, host, r)).text, projection_as_measured(ledger, host));
}
