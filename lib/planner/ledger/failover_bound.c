/* Bounds that prove failover capacity without a packing. failover.c says how they are used. */
#include "planner/ledger/failover_private.h"

static int largest_domain(const RuleSet *rules, const int *domains)
{
    g_autofree int *sizes = g_new0(int, rules->host_count);
    int most_vcpus = 1;

    for (int host = 0; host < rules->host_count; host++) {
        sizes[domains[host]]++;
        most_vcpus = MAX(most_vcpus, sizes[domains[host]]);
    }
    return most_vcpus;
}

/* The most hosts that a rule can forbid to one of its members. */
static int64_t most_forbidden_hosts(const RuleSet *rules, const BoundRule *bound)
{
    int64_t forbidden = 0;

    if (!bound->rule->hard || bound->rule->type == RULE_TOGETHER || bound->members->len == 0)
        return 0;
    if (!bound->allowed)
        return (int64_t)(bound->members->len - 1) *
               (bound->domains ? largest_domain(rules, bound->domains) : 1);
    for (int host = 0; host < rules->host_count; host++)
        forbidden += !bound->allowed[host];
    return forbidden;
}

/* Updates the bound's figures with the largest restart group that a VM could belong to. */
static void measure_group(Failover *failover, int vm, const int64_t *forbidden_by_rule,
                          int *seen_in)
{
    Ledger *ledger = failover->ledger;
    const RuleSet *rules = ledger->rules;
    int64_t memory_bytes = 0, pooled_bytes = 0, forbidden = 0;
    int pinned = 0;

    g_array_set_size(failover->scratch, 0);
    affinity_group(ledger->rules, ledger->snapshot, vm, WAIVE_SOFT_RULES, false, failover->scratch);
    for (guint i = 0; i < failover->scratch->len; i++) {
        int member = g_array_index(failover->scratch, int, i);

        failover->grouped[member] = true;
        *(ledger->vms[member].pooled ? &pooled_bytes : &memory_bytes) +=
            ledger->vms[member].memory_bytes;
        pinned += ledger->vms[member].pinned;
        for (int n = 0; n < affinity_count_of(rules, member); n++) {
            int r = affinity_nth_of(rules, member, n);
            bool contradicts =
                seen_in[r] == vm + 1 && forbidden_by_rule[r] && !rules->all[r].allowed;

            forbidden += contradicts ? ledger->host_count : forbidden_by_rule[r];
            seen_in[r] = vm + 1;
        }
    }

    /* No bound covers a group that needs both kinds of memory, or whose own pinning may clash. */
    if ((memory_bytes > 0 && pooled_bytes > 0) || pinned > 1)
        forbidden = ledger->host_count;
    failover->largest_bytes = MAX(failover->largest_bytes, memory_bytes);
    failover->largest_pooled_bytes = MAX(failover->largest_pooled_bytes, pooled_bytes);
    failover->forbidden = MAX(failover->forbidden, MIN(forbidden, ledger->host_count));
}

static void measure_pooled(Failover *failover, int vm)
{
    const Vm *vms = failover->ledger->snapshot->vms;

    failover->largest_pooled_bytes =
        MAX(failover->largest_pooled_bytes, vms[vm].spec->memory_bytes);
    for (guint n = 0; n < failover->page_samples->len; n++)
        if (vms[g_array_index(failover->page_samples, int, n)].spec->needs.hugepage_bytes ==
            vms[vm].spec->needs.hugepage_bytes)
            return;
    g_array_append_val(failover->page_samples, vm);
}

void failover_measure(Failover *failover)
{
    const Ledger *ledger = failover->ledger;
    g_autofree int64_t *forbidden_by_rule = g_new(int64_t, ledger->rules->count);
    g_autofree int *seen_in = g_new0(int, ledger->rules->count);

    for (int r = 0; r < ledger->rules->count; r++)
        forbidden_by_rule[r] = most_forbidden_hosts(ledger->rules, &ledger->rules->all[r]);
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const LedgerVm *v = &ledger->vms[vm];

        if (v->stopped)
            continue;
        failover->most_vcpus = MAX(failover->most_vcpus, v->vcpus);
        if (v->vcpus > 0)
            failover->min_bytes_per_vcpu =
                MIN(failover->min_bytes_per_vcpu, (double)v->memory_bytes / v->vcpus);
        if (v->pooled)
            measure_pooled(failover, vm);
        else
            failover->largest_bytes = MAX(failover->largest_bytes, v->memory_bytes);
        if (affinity_count_of(ledger->rules, vm) > 0 && !failover->grouped[vm])
            measure_group(failover, vm, forbidden_by_rule, seen_in);
    }
    for (int vm = 0; ledger->rules->count > 0 && vm < ledger->vm_count; vm++)
        failover->grouped[vm] = false;

    /* Each other pinned VM can exclude a pinned VM from one host. */
    failover->forbidden =
        MIN(failover->forbidden + MAX(ledger->pinned_count - 1, 0), ledger->host_count);
}

static bool takes_any_vm(const Failover *failover, int host)
{
    return failover_counts(failover, host) &&
           failover->ledger->hosts[host].cpus >= failover->most_vcpus &&
           suitability_allows_all(failover->suitability, host);
}

/* Free memory that any VM could use. Under vcpus_per_thread, only what the free vCPUs cover. */
static int64_t open_bytes(const Failover *failover, int host)
{
    const Ledger *ledger = failover->ledger;
    int64_t free_bytes = failover_free_bytes(ledger, host);

    if (!takes_any_vm(failover, host))
        return 0;
    if (ledger->settings->vcpus_per_thread == 0)
        return free_bytes;
    return (int64_t)CLAMP(failover->min_bytes_per_vcpu * failover_free_vcpus(ledger, host), 0,
                          (double)free_bytes);
}

/* Free hugepages that any pooled VM could use. */
static int64_t open_pool_bytes(const Failover *failover, int host)
{
    const Ledger *ledger = failover->ledger;
    int64_t free_bytes = INT64_MAX;

    if (!takes_any_vm(failover, host) || ledger->settings->vcpus_per_thread > 0)
        return 0;
    for (guint n = 0; n < failover->page_samples->len; n++) {
        const LedgerPool *pool =
            ledger_pool(ledger, g_array_index(failover->page_samples, int, n), host);

        free_bytes = MIN(free_bytes, pool ? pool->free_bytes : 0);
    }
    return free_bytes;
}

void failover_update_bound(Failover *failover, int host)
{
    FailoverHost *h = &failover->hosts[host];

    h->free_bytes =
        failover_counts(failover, host) ? failover_free_bytes(failover->ledger, host) : -1;
    failover->usable_bytes -= h->usable_bytes;
    h->usable_bytes = MAX(open_bytes(failover, host) - failover->largest_bytes, 0);
    failover->usable_bytes += h->usable_bytes;
    if (failover->largest_pooled_bytes == 0)
        return;
    failover->usable_pool_bytes -= h->usable_pool_bytes;
    h->usable_pool_bytes = MAX(open_pool_bytes(failover, host) - failover->largest_pooled_bytes, 0);
    failover->usable_pool_bytes += h->usable_pool_bytes;
}

static bool pools_are_covered(const Failover *failover, int losses)
{
    return failover->largest_pooled_bytes == 0 ||
           (double)failover->usable_pool_bytes >
               (double)(losses + failover->forbidden) * (double)failover->host_most_pooled_bytes;
}

double failover_spare_bytes(const Failover *failover, int losses)
{
    if (!pools_are_covered(failover, losses))
        return -INFINITY;
    return (double)failover->usable_bytes -
           (double)failover->forbidden * (double)failover->host_most_bytes;
}

static double sum_of_largest(GArray *negated, int64_t count)
{
    double sum = 0;

    ranking_sort(negated);
    for (guint i = 0; i < negated->len && i < count; i++)
        sum -= g_array_index(negated, Ranked, i).key;
    return sum;
}

/*
 * In a largest-first packing, a group fails only when groups at least as large have filled every
 * host that had room for it. What they take on a host is a multiple of their common divisor.
 */
static bool size_is_covered(Failover *failover, const GArray *up, int losses, int64_t size_bytes,
                            int64_t divisor, const int64_t *larger_bytes)
{
    g_autoptr(GArray) affected = ranking_new();
    g_autoptr(GArray) usable = ranking_new();
    double total = 0;

    for (guint i = 0; i < up->len; i++) {
        int host = g_array_index(up, int, i);
        int64_t spare_bytes = open_bytes(failover, host) - size_bytes;
        int64_t bytes =
            spare_bytes < 0 ? 0 : MAX((spare_bytes / divisor + 1) * divisor, size_bytes);

        total += (double)bytes;
        ranking_add(affected, host, -(double)(bytes + larger_bytes[host]));
        if (failover->forbidden > 0)
            ranking_add(usable, host, -(double)bytes);
    }
    failover->work += up->len;
    return sum_of_largest(affected, losses) + sum_of_largest(usable, failover->forbidden) <= total;
}

bool failover_sizes_are_covered(Failover *failover, const GArray *up, int losses, int64_t deadline)
{
    g_autofree int64_t *larger_bytes = g_new0(int64_t, failover->ledger->host_count);
    int64_t divisor = 0;

    if (!pools_are_covered(failover, losses))
        return false;
    failover_list_groups(failover, (const int *)(const void *)up->data, (int)up->len);
    for (guint n = 0; n < failover->groups->len; n++) {
        const RestartGroup *group = &g_array_index(failover->groups, RestartGroup, n);

        if (group->memory_bytes == 0 && group->pooled_bytes > 0)
            continue;
        larger_bytes[group->home] += group->memory_bytes;
        if (n + 1 < failover->groups->len && group[1].memory_bytes == group->memory_bytes)
            continue;
        divisor = common_divisor(group->memory_bytes, divisor);
        if (group->memory_bytes == 0 || failover->work > deadline ||
            !size_is_covered(failover, up, losses, group->memory_bytes, divisor, larger_bytes))
            return false;
    }
    return true;
}
