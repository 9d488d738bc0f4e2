/*
 * Failover capacity is checked by the cheapest method that decides it.
 *
 * 1. A bound, updated in constant time. In any packing, a host accepts VMs until less than the
 *    largest VM is free, so the rest of its free memory is sure to be usable. The check passes if
 *    the usable memory covers the k largest hosts, plus as many hosts as rules can forbid to one
 *    VM. Hugepages have a bound of their own, and both must hold.
 * 2. For one loss (N+1), a real packing for each host. Each target records a claim, so that after a
 *    move only its two hosts, and those whose claims no longer fit, are packed again.
 * 3. For more losses, the same bound for each VM size; then a packing for each set of hosts that
 *    the bound does not cover, the heaviest first.
 */
#include "planner/ledger/failover.h"

#include "base/units.h"
#include "planner/ledger/failover_private.h"

/* The work for one check of several losses, and for all of them until the budget is renewed. */
#define SETS_WORK 4000000
#define BUDGET_WORK 20000000

#define CLAIMS_BETWEEN_SWEEPS 64

/* The capacity that the packing for one host's loss uses on another host. */
typedef struct {
    int host;
    int proof;
    int64_t memory_bytes;
    int vcpus;
    bool fragile; /* it uses hugepages or pinned threads, so any change may invalidate it */
} Claim;

static GArray *int_array_new(void)
{
    return g_array_new(false, false, sizeof(int));
}

static void invalidate(Failover *failover, int host)
{
    if (host == NO_HOST || failover->hosts[host].unproved)
        return;
    failover->hosts[host].unproved = true;
    failover->hosts[host].proof++;
    g_array_append_val(failover->unproved, host);
}

/* An upper bound on the total size of the pooled VMs on a host. */
static int64_t most_pooled_bytes(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    int end = host + 1 < ledger->host_count ? h[1].first_pool : ledger->pool_count;
    int64_t bytes = 0;

    if (!ledger->pools)
        return 0;
    for (int n = h->first_pool; n < end; n++)
        bytes += ledger->pools[n].total_bytes - MIN(ledger->pools[n].free_bytes, 0);
    LEDGER_EACH_VM (ledger, host, vm)
        bytes += ledger->vms[vm].pooled ? ledger_ordinary_bytes(ledger, vm, host) : 0;
    return bytes;
}

static Failover *failover_new(Ledger *ledger)
{
    Failover *failover = g_new(Failover, 1);

    *failover = (Failover){
        .ledger = ledger,
        .hosts = g_new0(FailoverHost, ledger->host_count),
        .suitability = suitability_new(ledger),
        .tied = g_new(bool, ledger->vm_count),
        .retiring = NO_HOST,
        .weakest = NO_HOST,
        .page_samples = int_array_new(),
        .taken_pool_bytes = g_new0(int64_t, ledger->pool_count),
        .min_bytes_per_vcpu = (double)PIB,
        .touched = int_array_new(),
        .touched_rules = int_array_new(),
        .rule_touched = g_new0(bool, ledger->rules->count),
        .unproved = int_array_new(),
        .shortfall.lost = int_array_new(),
        .groups = g_array_new(false, false, sizeof(RestartGroup)),
        .members = int_array_new(),
        .scratch = int_array_new(),
        .grouped = g_new0(bool, ledger->vm_count),
    };
    for (int vm = 0; vm < ledger->vm_count; vm++)
        failover->tied[vm] = suitability_is_local(ledger, vm, NULL) ||
                             suitability_is_tied(failover->suitability, vm);
    failover_measure(failover);
    for (int host = ledger->host_count - 1; host >= 0; host--) {
        const LedgerHost *h = &ledger->hosts[host];

        failover->host_most_bytes =
            MAX(failover->host_most_bytes, MAX(h->allocatable_bytes, h->allocated_bytes));
        failover->host_most_pooled_bytes =
            MAX(failover->host_most_pooled_bytes, most_pooled_bytes(ledger, host));
        failover_update_bound(failover, host);
        if (h->state == HOST_UP)
            invalidate(failover, host);
    }
    return failover;
}

void failover_free(Failover *failover)
{
    for (int host = 0; host < failover->ledger->host_count; host++)
        g_clear_pointer(&failover->hosts[host].claims, g_array_unref);
    g_array_unref(failover->touched);
    g_array_unref(failover->touched_rules);
    g_array_unref(failover->unproved);
    g_array_unref(failover->shortfall.lost);
    g_array_unref(failover->groups);
    g_array_unref(failover->members);
    g_array_unref(failover->scratch);
    suitability_free(failover->suitability);
    g_array_unref(failover->page_samples);
    g_free(failover->taken_pool_bytes);
    g_free(failover->rule_touched);
    g_free(failover->grouped);
    g_free(failover->tied);
    g_free(failover->hosts);
    g_free(failover);
}

Failover *failover_of(Ledger *ledger)
{
    if (!ledger->failover)
        ledger->failover = failover_new(ledger);
    return ledger->failover;
}

void failover_note_host(Failover *failover, int host)
{
    if (host == NO_HOST)
        return;
    failover->last_losses = 0;
    failover_update_bound(failover, host);
    if (!failover->hosts[host].touched)
        g_array_append_val(failover->touched, host);
    failover->hosts[host].touched = true;
}

void failover_retire(Failover *failover, int host)
{
    int previous = failover->retiring;

    failover->retiring = host;
    failover_note_host(failover, previous);
    failover_note_host(failover, host);
}

void failover_note_vm(Failover *failover, int vm)
{
    const RuleSet *rules = failover->ledger->rules;

    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        int r = affinity_nth_of(rules, vm, n);
        const Rule *rule = rules->all[r].rule;

        if (rule->hard && rule->type == RULE_APART && !failover->rule_touched[r]) {
            failover->rule_touched[r] = true;
            g_array_append_val(failover->touched_rules, r);
        }
    }
}

/* Drops stale claims on a host, and the packings whose claims it can no longer meet. */
static void sweep_claims(Failover *failover, int host)
{
    const Ledger *ledger = failover->ledger;
    GArray *claims = failover->hosts[host].claims;

    for (guint i = claims ? claims->len : 0; i-- > 0;) {
        const Claim *claim = &g_array_index(claims, Claim, i);

        if (claim->proof == failover->hosts[claim->host].proof &&
            (!failover_counts(failover, host) ||
             (claim->fragile && failover->hosts[host].touched) ||
             claim->memory_bytes > failover_free_bytes(ledger, host) ||
             claim->vcpus > failover_free_vcpus(ledger, host)))
            invalidate(failover, claim->host);
        if (claim->proof != failover->hosts[claim->host].proof)
            g_array_remove_index_fast(claims, i);
    }
}

static void apply_changes(Failover *failover)
{
    const Ledger *ledger = failover->ledger;

    for (guint i = 0; i < failover->touched_rules->len; i++) {
        int r = g_array_index(failover->touched_rules, int, i);
        const GArray *members = ledger->rules->all[r].members;

        failover->rule_touched[r] = false;
        for (guint m = 0; m < members->len; m++)
            invalidate(failover, ledger->rules->where[g_array_index(members, int, m)]);
    }
    for (guint i = 0; i < failover->touched->len; i++) {
        int host = g_array_index(failover->touched, int, i);

        invalidate(failover, host);
        sweep_claims(failover, host);
        failover->hosts[host].touched = false;
    }
    g_array_set_size(failover->touched_rules, 0);
    g_array_set_size(failover->touched, 0);
}

static void add_claim(Failover *failover, const RestartGroup *group)
{
    FailoverHost *target = &failover->hosts[group->target];
    Claim claim = {group->home, failover->hosts[group->home].proof, group->memory_bytes,
                   group->vcpus, group->pooled_bytes > 0 || group->pinned};

    if (!target->claims)
        target->claims = g_array_new(false, false, sizeof(Claim));

    guint count = target->claims->len;
    Claim *last = count > 0 ? &g_array_index(target->claims, Claim, count - 1) : NULL;
    if (last && last->host == claim.host && last->proof == claim.proof) {
        last->memory_bytes += claim.memory_bytes;
        last->vcpus += claim.vcpus;
        last->fragile |= claim.fragile;
        return;
    }
    if ((count + 1) % CLAIMS_BETWEEN_SWEEPS == 0)
        sweep_claims(failover, group->target);
    g_array_append_val(target->claims, claim);
}

static bool survives_any_one(Failover *failover)
{
    GArray *unproved = failover->unproved;

    apply_changes(failover);

    /* The host whose packing failed last is the most likely to fail again. */
    if (failover->weakest != NO_HOST && failover->hosts[failover->weakest].unproved &&
        failover_counts(failover, failover->weakest) &&
        !failover_pack(failover, &failover->weakest, 1))
        return false;
    while (unproved->len > 0) {
        int host = g_array_index(unproved, int, unproved->len - 1);
        bool up = failover_counts(failover, host);

        if (up && !failover_pack(failover, &host, 1)) {
            failover->weakest = host;
            return false;
        }
        g_array_set_size(unproved, unproved->len - 1);
        failover->hosts[host].unproved = false;
        for (guint n = 0; up && n < failover->groups->len; n++)
            add_claim(failover, &g_array_index(failover->groups, RestartGroup, n));
    }
    return true;
}

/* The search through sets of lost hosts. */
typedef struct {
    Failover *failover;
    GArray *hosts; /* of Ranked: the up hosts, by the memory that their loss costs, negated */
    int *lost;
    int losses;
    int64_t deadline;
} Sets;

static double loss_bytes_at(const Sets *sets, guint n)
{
    return -g_array_index(sets->hosts, Ranked, n).key;
}

static bool survives_sets(Sets *sets, int chosen, guint next, double spare_bytes)
{
    Failover *failover = sets->failover;
    guint wanted = (guint)(sets->losses - chosen);

    if (failover->work++ > sets->deadline) {
        failover->shortfall.kind = SHORTFALL_UNPROVED;
        return false;
    }
    if (wanted == 0)
        return failover_pack(failover, sets->lost, sets->losses);
    for (guint n = next; n + wanted <= sets->hosts->len; n++) {
        double worst_bytes = 0;

        for (guint i = n; i < n + wanted; i++)
            worst_bytes += loss_bytes_at(sets, i);
        if (worst_bytes < spare_bytes)
            break;
        sets->lost[chosen] = ranking_at(sets->hosts, n);
        if (!survives_sets(sets, chosen + 1, n + 1, spare_bytes - loss_bytes_at(sets, n)))
            return false;
    }
    return true;
}

static bool survives_any(Failover *failover, int losses)
{
    const Ledger *ledger = failover->ledger;
    g_autoptr(GArray) up = int_array_new();
    g_autoptr(GArray) hosts = ranking_new();
    g_autofree int *lost = g_new(int, losses);
    int64_t deadline = failover->work + SETS_WORK;

    for (int host = 0; host < ledger->host_count; host++) {
        if (!failover_counts(failover, host))
            continue;
        g_array_append_val(up, host);
        ranking_add(
            hosts, host,
            -(double)(ledger->hosts[host].allocated_bytes + failover->hosts[host].usable_bytes));
    }
    if (failover_sizes_are_covered(failover, up, losses, deadline))
        return true;
    ranking_sort(hosts);

    Sets sets = {failover, hosts, lost, losses, deadline};
    return survives_sets(&sets, 0, 0, failover_spare_bytes(failover, losses));
}

bool failover_holds(Failover *failover, int losses)
{
    int up_count = failover->ledger->up_count - (failover->retiring != NO_HOST);
    int64_t work = failover->work;

    if (losses == 0 ||
        failover_spare_bytes(failover, losses) > (double)losses * (double)failover->host_most_bytes)
        return true;
    if (failover->last_losses == losses)
        return failover->last_answer;
    failover->last_losses = losses;
    if (losses > 1 && failover->work > failover->renewed_at + BUDGET_WORK) {
        failover->last_answer = false;
        failover->shortfall.kind = SHORTFALL_UNPROVED;
    } else if (up_count <= losses) {
        failover->last_answer = false;
        failover->shortfall.kind = SHORTFALL_HOSTS;
        failover->shortfall.up_count = up_count;
    } else {
        failover->last_answer =
            losses == 1 ? survives_any_one(failover) : survives_any(failover, losses);
    }
    failover->ledger->work += failover->work - work;
    return failover->last_answer;
}

int failover_capacity(Failover *failover)
{
    int wanted = failover->ledger->settings->failover;
    int room = 0;

    if (failover_holds(failover, wanted))
        return wanted;
    while (room + 1 < wanted && failover_holds(failover, room + 1))
        room++;
    return room;
}

void failover_renew_budget(Failover *failover)
{
    failover->renewed_at = failover->work;
    failover->last_losses = 0;
}

const Suitability *failover_suitability(const Failover *failover)
{
    return failover->suitability;
}

int64_t failover_work(const Failover *failover)
{
    return failover->work;
}

const Shortfall *failover_shortfall(const Failover *failover)
{
    return &failover->shortfall;
}
