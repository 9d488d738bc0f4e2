/*
 * After any loss, the copies and the lost hosts' VMs must all fit in what the other hosts have free
 * today. So every set of lost hosts gives a bound, and the largest hosts give the lowest.
 */
#include "planner/ledger/failover_limit.h"

#include "planner/ledger/failover.h"
#include "planner/ledger/failover_private.h"

#define LOSSES_TRIED 16

typedef int64_t (*SlotCount)(const Ledger *ledger, int vm, int host);

static int64_t memory_slots(const Ledger *ledger, int vm, int host)
{
    return failover_free_bytes(ledger, host) / ledger->vms[vm].memory_bytes;
}

static int64_t vcpu_slots(const Ledger *ledger, int vm, int host)
{
    return MAX(failover_free_vcpus(ledger, host), 0) / ledger->vms[vm].vcpus;
}

/* Under an apart rule: one, unless a member is there. */
static int64_t apart_slots(const Ledger *ledger, int vm, int host)
{
    for (int n = 0; n < affinity_count_of(ledger->rules, vm); n++) {
        int r = affinity_nth_of(ledger->rules, vm, n);
        const Rule *rule = ledger->rules->all[r].rule;

        if (rule->hard && rule->type == RULE_APART && !rule->across &&
            affinity_present(ledger->rules, r, host) > 0)
            return 0;
    }
    return 1;
}

static bool is_kept_apart(const RuleSet *rules, int vm)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        const Rule *rule = rules->all[affinity_nth_of(rules, vm, n)].rule;

        if (rule->hard && rule->type == RULE_APART)
            return true;
    }
    return false;
}

/* The slots of the hosts that may run the VM, without the hosts that have the most. */
static int64_t slots_after_loss(const Failover *failover, int vm, SlotCount count_slots)
{
    const Ledger *ledger = failover->ledger;
    g_autoptr(GArray) hosts = ranking_new();
    int64_t slots = 0;

    for (int host = 0; host < ledger->host_count; host++)
        if (failover_counts(failover, host) && ledger->vms[vm].vcpus <= ledger->hosts[host].cpus &&
            affinity_permits_host(ledger->rules, vm, host))
            ranking_add(hosts, host, -(double)count_slots(ledger, vm, host));
    ranking_sort(hosts);
    for (guint n = (guint)ledger->settings->failover; n < hosts->len; n++)
        slots += count_slots(ledger, vm, ranking_at(hosts, n));
    return slots;
}

/* VMs of at least `least_bytes` can fill only multiples of their sizes' common divisor. */
static int64_t fillable_bytes(const Failover *failover, int64_t least_bytes, int64_t divisor)
{
    int64_t bytes = 0;

    for (int host = 0; host < failover->ledger->host_count; host++) {
        int64_t free_bytes = failover->hosts[host].free_bytes;

        if (free_bytes >= least_bytes && !failover->hosts[host].lost)
            bytes += free_bytes - free_bytes % divisor;
    }
    return bytes;
}

/* Counts the lost VMs from the largest down, so that small ones do not hide a lack of large gaps.
 */
static int64_t copies_by_memory(const Failover *failover, int64_t size_bytes)
{
    const RestartGroup *groups = (const void *)failover->groups->data;
    int64_t need_bytes = 0, divisor = size_bytes, copies = INT64_MAX;

    for (guint n = 0; n < failover->groups->len && groups[n].memory_bytes > 0; n++) {
        int64_t bytes = groups[n].memory_bytes;

        need_bytes += bytes;
        divisor = common_divisor(bytes, divisor);
        if (n + 1 < failover->groups->len && groups[n + 1].memory_bytes == bytes)
            continue;

        int64_t left_bytes = fillable_bytes(failover, MIN(bytes, size_bytes), divisor) - need_bytes;
        copies = MIN(copies, MAX(left_bytes, 0) / size_bytes);
    }
    return copies;
}

static int64_t copies_by_vcpus(const Failover *failover, int vcpus)
{
    int64_t left = 0;

    for (int host = 0; host < failover->ledger->host_count; host++)
        if (failover_counts(failover, host) && !failover->hosts[host].lost)
            left += MAX(failover_free_vcpus(failover->ledger, host), 0);
    for (guint n = 0; n < failover->groups->len; n++)
        left -= g_array_index(failover->groups, RestartGroup, n).vcpus;
    return MAX(left, 0) / vcpus;
}

static void limit_by_loss(Failover *failover, int vm, const int *lost, FailoverLimit *limit)
{
    const Ledger *ledger = failover->ledger;
    int losses = ledger->settings->failover;

    failover_list_groups(failover, lost, losses);
    for (int n = 0; n < losses; n++)
        failover->hosts[lost[n]].lost = true;

    int64_t by_memory = copies_by_memory(failover, ledger->vms[vm].memory_bytes);
    int64_t by_vcpus = ledger->settings->vcpus_per_thread > 0
                           ? copies_by_vcpus(failover, ledger->vms[vm].vcpus)
                           : INT64_MAX;

    limit->by_memory = MIN(limit->by_memory, by_memory);
    limit->by_vcpus = MIN(limit->by_vcpus, by_vcpus);
    for (int n = 0; n < losses; n++)
        failover->hosts[lost[n]].lost = false;
}

FailoverLimit failover_limit(Ledger *ledger, int vm)
{
    Failover *failover = failover_of(ledger);
    FailoverLimit limit = {slots_after_loss(failover, vm, memory_slots), INT64_MAX, INT64_MAX};
    g_autoptr(GArray) ranking = ranking_new();
    g_autofree int *largest = g_new(int, ledger->host_count);

    if (ledger->settings->vcpus_per_thread > 0)
        limit.by_vcpus = slots_after_loss(failover, vm, vcpu_slots);
    if (is_kept_apart(ledger->rules, vm))
        limit.by_rules = slots_after_loss(failover, vm, apart_slots);
    for (int host = 0; host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (failover_counts(failover, host))
            ranking_add(ranking, host, -(double)MAX(h->allocatable_bytes, h->allocated_bytes));
    }
    ranking_sort(ranking);
    for (guint n = 0; n < ranking->len; n++)
        largest[n] = ranking_at(ranking, n);
    for (int n = 0; n < LOSSES_TRIED && n + ledger->settings->failover <= (int)ranking->len; n++)
        limit_by_loss(failover, vm, largest + n, &limit);
    return limit;
}
