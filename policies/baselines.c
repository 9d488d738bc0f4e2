/*
 * The simple placement policies that the papers use as baselines. They share pf's overload and
 * underload passes, so they differ only in their choice of host.
 */
#include "policies/passes.h"

/* A random key that depends only on the snapshot's seed, the VM and the host (SplitMix64). */
static double random_key(const Ledger *ledger, int vm, int host)
{
    uint64_t bits = ledger->snapshot->seed * UINT64_C(0x9e3779b97f4a7c15) +
                    ((uint64_t)(uint32_t)vm << 32 | (uint32_t)host);

    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ (bits >> 31)) >> 11);
}

static double any_host(const Ledger *ledger, const MoveGroup *group, int host,
                       void *data G_GNUC_UNUSED)
{
    return random_key(ledger, group->vm, host);
}

static double any_off_host(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return random_key(ledger, NO_VM, host);
}

static double any_vm(const Ledger *ledger, int vm, void *data G_GNUC_UNUSED)
{
    return random_key(ledger, vm, NO_HOST);
}

static double next_off_host(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return host > ledger->last_target ? host : host + ledger->host_count;
}

static double next_host(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                        void *data)
{
    return next_off_host(ledger, host, data);
}

static double first_off_host(const Ledger *ledger G_GNUC_UNUSED, int host, void *data G_GNUC_UNUSED)
{
    return host;
}

static double first_host(const Ledger *ledger G_GNUC_UNUSED, const MoveGroup *group G_GNUC_UNUSED,
                         int host, void *data G_GNUC_UNUSED)
{
    return host;
}

static double emptiest_host(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                            void *data G_GNUC_UNUSED)
{
    return ledger_load(ledger, host, RESOURCE_CPU);
}

static double fullest_host(const Ledger *ledger, const MoveGroup *group, int host, void *data)
{
    return -emptiest_host(ledger, group, host, data);
}

static void improve(Ledger *ledger)
{
    passes_power_off_underloaded(ledger, false, "");
}

static char *detail(const Ledger *ledger, const Step *step)
{
    if (!action_kinds[step->action.type].has_vm || step->action.cause == CAUSE_OPERATOR)
        return NULL;
    return g_strdup_printf("%s is the %s choice of the hosts that fit",
                           ledger_host_name(ledger, step->action.to), ledger->policy->name);
}

#define BASELINE(policy_name, host, off_host, vm)                                                  \
    {                                                                                              \
        .name = (policy_name),                                                                     \
        .scorer = {.cost = (host), .power_on_cost = (off_host), .leave_order = (vm)},              \
        .relieve = passes_relieve, .improve = improve, .detail = detail,                           \
    }

const Policy POLICY_RANDOM = BASELINE("random", any_host, any_off_host, any_vm);
const Policy POLICY_ROUND_ROBIN =
    BASELINE("round-robin", next_host, next_off_host, passes_busiest_first);
const Policy POLICY_FIRST_FIT =
    BASELINE("first-fit", first_host, first_off_host, passes_busiest_first);
const Policy POLICY_LEAST_FULL =
    BASELINE("least-full", emptiest_host, first_off_host, passes_busiest_first);
const Policy POLICY_MOST_FULL =
    BASELINE("most-full", fullest_host, first_off_host, passes_busiest_first);
