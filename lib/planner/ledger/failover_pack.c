/* Packs the VMs of lost hosts onto the rest: greedily, and then by bounded backtracking. */
#include "planner/ledger/capacity.h"
#include "planner/ledger/failover_private.h"

#define NEIGHBOURS_TRIED 8
#define BACKTRACK_WORK 20000

static RestartGroup *group_at(const Failover *failover, guint n)
{
    return &g_array_index(failover->groups, RestartGroup, n);
}

static int member_at(const Failover *failover, const RestartGroup *group, int n)
{
    return g_array_index(failover->members, int, group->first + n);
}

static void add_member(Failover *failover, RestartGroup *group, int vm)
{
    const LedgerVm *v = &failover->ledger->vms[vm];

    g_array_append_val(failover->members, vm);
    group->count++;
    *(v->pooled ? &group->pooled_bytes : &group->memory_bytes) += v->memory_bytes;
    group->pinned |= v->pinned;
    group->vcpus += v->vcpus;
    group->most_vcpus = MAX(group->most_vcpus, v->vcpus);
}

static void add_group(Failover *failover, int vm)
{
    Ledger *ledger = failover->ledger;
    RestartGroup group = {
        .first = (int)failover->members->len, .home = ledger->vms[vm].host, .target = NO_HOST};

    if (affinity_count_of(ledger->rules, vm) == 0) {
        add_member(failover, &group, vm);
    } else {
        g_array_set_size(failover->scratch, 0);
        affinity_group(ledger->rules, ledger->snapshot, vm, WAIVE_SOFT_RULES, true,
                       failover->scratch);
        for (guint i = 0; i < failover->scratch->len; i++) {
            int mate = g_array_index(failover->scratch, int, i);

            if (failover->tied[mate])
                continue;
            failover->grouped[mate] = true;
            add_member(failover, &group, mate);
        }
    }
    g_array_append_val(failover->groups, group);
}

static int compare_groups(const void *left, const void *right)
{
    const RestartGroup *a = left, *b = right;

    if (a->memory_bytes != b->memory_bytes)
        return a->memory_bytes > b->memory_bytes ? -1 : 1;
    if (a->pooled_bytes != b->pooled_bytes)
        return a->pooled_bytes > b->pooled_bytes ? -1 : 1;
    return b->most_vcpus - a->most_vcpus;
}

void failover_list_groups(Failover *failover, const int *hosts, int count)
{
    bool has_rules = failover->ledger->rules->count > 0;

    g_array_set_size(failover->groups, 0);
    g_array_set_size(failover->members, 0);
    for (int n = 0; n < count; n++)
        LEDGER_EACH_VM (failover->ledger, hosts[n], vm)
            if (!failover->tied[vm] && (!has_rules || !failover->grouped[vm]))
                add_group(failover, vm);
    for (guint i = 0; has_rules && i < failover->members->len; i++)
        failover->grouped[g_array_index(failover->members, int, i)] = false;
    g_array_sort(failover->groups, compare_groups);
    failover->work += failover->members->len;
}

static bool rules_allow(const RuleSet *rules, int vm, int host)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        int r = affinity_nth_of(rules, vm, n);
        const BoundRule *bound = &rules->all[r];

        if (bound->rule->hard && bound->rule->type != RULE_TOGETHER &&
            (bound->allowed ? !bound->allowed[host] : affinity_present(rules, r, host) > 0))
            return false;
    }
    return true;
}

static int64_t left_bytes(const Failover *failover, int host)
{
    return failover->hosts[host].free_bytes - failover->hosts[host].taken_bytes;
}

static bool survives(const Failover *failover, int host)
{
    return failover_counts(failover, host) && !failover->hosts[host].lost;
}

/* Takes a VM's hugepages, or releases them if `sign` is -1. False if the pool is too small. */
static bool take_hugepages(Failover *failover, int vm, int host, int sign)
{
    const Ledger *ledger = failover->ledger;
    const LedgerPool *pool = ledger_pool(ledger, vm, host);

    if (!pool)
        return false;

    int64_t *taken_bytes = &failover->taken_pool_bytes[pool - ledger->pools];
    *taken_bytes += sign * ledger->vms[vm].memory_bytes;
    return *taken_bytes <= pool->free_bytes;
}

/* Takes the threads that a VM is pinned to. False if another VM has one of them. */
static bool take_threads(Failover *failover, int vm, int host)
{
    FailoverHost *h = &failover->hosts[host];
    bool alone = capacity_pin_conflict(failover->ledger, vm, host) == NO_VM;

    for (const GSList *pin = h->taken_pins; pin && alone; pin = pin->next)
        alone = capacity_shared_thread(failover->ledger, vm, GPOINTER_TO_INT(pin->data)) < 0;
    h->taken_pins = g_slist_prepend(h->taken_pins, GINT_TO_POINTER(vm));
    failover->work += failover->ledger->hosts[host].vm_count;
    return alone;
}

/* Releases the capacity that a group took. The group keeps its target. */
static void release(Failover *failover, const RestartGroup *group)
{
    FailoverHost *h = &failover->hosts[group->target];

    h->taken_bytes -= group->memory_bytes;
    h->taken_vcpus -= group->vcpus;
    for (int n = 0; (group->pooled_bytes > 0 || group->pinned) && n < group->count; n++) {
        int vm = member_at(failover, group, n);

        if (failover->ledger->vms[vm].pooled)
            take_hugepages(failover, vm, group->target, -1);
        if (failover->ledger->vms[vm].pinned)
            h->taken_pins = g_slist_remove(h->taken_pins, GINT_TO_POINTER(vm));
    }
    for (int n = 0; failover->ledger->rules->count > 0 && n < group->count; n++)
        affinity_put(failover->ledger->rules, member_at(failover, group, n), NO_HOST);
}

/* Takes all that the group needs, so that release() can undo it. False if any is lacking. */
static bool take(Failover *failover, RestartGroup *group, int host)
{
    Ledger *ledger = failover->ledger;
    bool fits = true;

    failover->hosts[host].taken_bytes += group->memory_bytes;
    failover->hosts[host].taken_vcpus += group->vcpus;
    group->target = host;
    if (!group->pooled_bytes && !group->pinned && ledger->rules->count == 0 &&
        !failover->suitability)
        return true;
    for (int n = 0; n < group->count; n++) {
        int vm = member_at(failover, group, n);

        if (ledger->vms[vm].pooled)
            fits &= take_hugepages(failover, vm, host, 1);
        if (ledger->vms[vm].pinned)
            fits &= take_threads(failover, vm, host);
        fits = fits && suitability_allows(failover->suitability, vm, host) &&
               rules_allow(ledger->rules, vm, host);
        if (fits && ledger->rules->count > 0)
            affinity_put(ledger->rules, vm, host);
    }
    return fits;
}

static bool put_beside_others(Failover *failover, RestartGroup *group, int host)
{
    const Ledger *ledger = failover->ledger;

    if (failover->hosts[host].lost || group->most_vcpus > ledger->hosts[host].cpus ||
        group->vcpus > failover_free_vcpus(ledger, host) - failover->hosts[host].taken_vcpus)
        return false;
    if (take(failover, group, host))
        return true;
    release(failover, group);
    return false;
}

/* In a full cluster nearly every host fails on memory, so that cheap check comes first. */
static inline bool put(Failover *failover, RestartGroup *group, int host)
{
    failover->work++;
    return group->memory_bytes <= left_bytes(failover, host) &&
           put_beside_others(failover, group, host);
}

/* Neighbours come first, so that each host has few claims and a move invalidates few packings. */
static bool put_anywhere(Failover *failover, RestartGroup *group)
{
    int count = failover->ledger->host_count;

    for (int n = 1; n <= MIN(NEIGHBOURS_TRIED, count - 1); n++)
        if (put(failover, group, group->home + n - (group->home + n < count ? 0 : count)))
            return true;
    for (int n = 0; n < count; n++) {
        if (put(failover, group, failover->cursor))
            return true;
        failover->cursor = failover->cursor + 1 < count ? failover->cursor + 1 : 0;
    }
    return false;
}

/* Returns how many groups were placed before the first failure. */
static guint pack_greedily(Failover *failover)
{
    guint placed = 0;

    while (placed < failover->groups->len && put_anywhere(failover, group_at(failover, placed)))
        placed++;
    for (guint n = 0; n < placed; n++)
        release(failover, group_at(failover, n));
    return placed;
}

static bool are_alike(const Failover *failover, int a, int b)
{
    const Ledger *ledger = failover->ledger;

    return ledger->rules->count == 0 && ledger->settings->vcpus_per_thread == 0 &&
           ledger->pinned_count == 0 && failover->largest_pooled_bytes == 0 &&
           suitability_allows_all(failover->suitability, a) &&
           suitability_allows_all(failover->suitability, b) &&
           left_bytes(failover, a) == left_bytes(failover, b) &&
           ledger->hosts[a].cpus == ledger->hosts[b].cpus;
}

static bool backtrack(Failover *failover, const GArray *hosts, guint n, int64_t deadline)
{
    if (n == failover->groups->len)
        return true;

    RestartGroup *group = group_at(failover, n);
    int tried = NO_HOST;

    for (guint i = 0; i < hosts->len && failover->work < deadline; i++) {
        int host = ranking_at(hosts, i);

        if ((tried != NO_HOST && are_alike(failover, tried, host)) || !put(failover, group, host))
            continue;

        bool packed = backtrack(failover, hosts, n + 1, deadline);
        release(failover, group);
        if (packed)
            return true;
        tried = host;
    }
    return false;
}

/* A quick refusal: groups of one size or larger fill only multiples of their common divisor. */
static bool sizes_may_fit(Failover *failover, const GArray *hosts)
{
    int64_t divisor = 0, need_bytes = 0;

    for (guint n = 0; n < failover->groups->len; n++) {
        const RestartGroup *group = &g_array_index(failover->groups, RestartGroup, n);
        int64_t have_bytes = 0;

        need_bytes += group->memory_bytes;
        if (group->memory_bytes == 0 ||
            (n + 1 < failover->groups->len && group[1].memory_bytes == group->memory_bytes))
            continue;
        divisor = common_divisor(group->memory_bytes, divisor);
        for (guint i = 0; i < hosts->len && have_bytes < need_bytes; i++) {
            int64_t free_bytes = failover_free_bytes(failover->ledger, ranking_at(hosts, i));

            have_bytes += free_bytes >= group->memory_bytes ? free_bytes - free_bytes % divisor : 0;
            failover->work++;
        }
        if (have_bytes < need_bytes)
            return false;
    }
    return true;
}

static bool pack_thoroughly(Failover *failover, RestartGroup *blocked)
{
    Shortfall *shortfall = &failover->shortfall;
    int64_t smallest_bytes = group_at(failover, failover->groups->len - 1)->memory_bytes;
    int64_t need_bytes = 0, have_bytes = 0;
    g_autoptr(GArray) hosts = ranking_new();

    for (guint n = 0; n < failover->groups->len; n++)
        need_bytes += group_at(failover, n)->memory_bytes;
    for (int host = 0; host < failover->ledger->host_count; host++) {
        if (!survives(failover, host))
            continue;
        have_bytes += left_bytes(failover, host);
        if (left_bytes(failover, host) >= smallest_bytes)
            ranking_add(hosts, host, (double)left_bytes(failover, host));
    }
    shortfall->stopped = false;
    if (need_bytes <= have_bytes && sizes_may_fit(failover, hosts) &&
        put_anywhere(failover, blocked)) {
        int64_t deadline =
            failover->work + BACKTRACK_WORK + (int64_t)hosts->len * failover->groups->len;

        release(failover, blocked);
        ranking_sort(hosts);
        if (backtrack(failover, hosts, 0, deadline))
            return true;
        shortfall->stopped = failover->work >= deadline;
    }
    shortfall->kind = need_bytes > have_bytes ? SHORTFALL_MEMORY : SHORTFALL_PACKING;
    shortfall->vm = member_at(failover, blocked, 0);
    shortfall->need_bytes = need_bytes;
    shortfall->have_bytes = have_bytes;
    return false;
}

/* The rules no longer see a lost host's VMs, including those that are tied to it. */
static void set_lost(Failover *failover, int host, bool lost)
{
    const Ledger *ledger = failover->ledger;

    failover->hosts[host].lost = lost;
    if (ledger->rules->count == 0)
        return;
    LEDGER_EACH_VM (ledger, host, vm)
        affinity_put(ledger->rules, vm, lost ? NO_HOST : host);
}

bool failover_pack(Failover *failover, const int *lost, int count)
{
    failover_list_groups(failover, lost, count);
    for (int n = 0; n < count; n++)
        set_lost(failover, lost[n], true);

    guint placed = pack_greedily(failover);
    bool packed =
        placed == failover->groups->len || pack_thoroughly(failover, group_at(failover, placed));

    for (int n = 0; n < count; n++)
        set_lost(failover, lost[n], false);
    if (!packed) {
        g_array_set_size(failover->shortfall.lost, 0);
        g_array_append_vals(failover->shortfall.lost, lost, count);
    }
    return packed;
}
