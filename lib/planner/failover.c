/*
 * The question is answered by the cheapest means that settles it.
 *
 * 1. A bound, kept up to date in constant time. However VMs are packed, a host takes them until
 *    less than the largest is left, so all its free memory but that much is sure to be usable. If
 *    the usable memory covers the k largest hosts, and as many again as rules can bar one VM from,
 *    nothing can go wrong.
 * 2. For one loss, a real packing for each host. Its targets remember the claim on them, so that a
 *    move calls for packing again only its two hosts and those whose claims no longer fit.
 * 3. For more, the same bound size by size; then a packing for each set of hosts that the bound
 *    does not cover, the heaviest first.
 */
#include "base/units.h"
#include "planner/failover_private.h"
#include "planner/search.h"

/* For one question about several losses, and for all of them until the allowance is renewed. */
#define SETS_WORK 4000000
#define ALLOWANCE_WORK 20000000

#define CLAIMS_BETWEEN_SWEEPS 64

/* What the packing for one host's loss puts on another. */
typedef struct {
    int host;
    int proof;
    int64_t memory_bytes;
    int vcpus;
} Claim;

static GArray *int_array_new(void)
{
    return g_array_new(false, false, sizeof(int));
}

static int widest_domain(const RuleSet *rules, const int *domains)
{
    g_autofree int *sizes = g_new0(int, rules->host_count);
    int widest = 1;

    for (int host = 0; host < rules->host_count; host++) {
        sizes[domains[host]]++;
        widest = MAX(widest, sizes[domains[host]]);
    }
    return widest;
}

/* The most hosts that a rule can bar one of its members from. */
static int64_t barred_by(const RuleSet *rules, const BoundRule *bound)
{
    int64_t barred = 0;

    if (!bound->rule->hard || bound->rule->type == RULE_TOGETHER || bound->members->len == 0)
        return 0;
    if (!bound->allowed)
        return (int64_t)(bound->members->len - 1) *
               (bound->domains ? widest_domain(rules, bound->domains) : 1);
    for (int host = 0; host < rules->host_count; host++)
        barred += !bound->allowed[host];
    return barred;
}

/* Takes in the largest unit that a VM could ever be part of. */
static void measure_group(Failover *failover, int vm, const int64_t *barred_by_rule, int *seen_in)
{
    Ledger *ledger = failover->ledger;
    const RuleSet *rules = ledger->rules;
    int64_t memory_bytes = 0, barred = 0;

    g_array_set_size(failover->group, 0);
    rules_group(ledger->rules, ledger->snapshot, vm, WAIVE_SOFT_RULES, false, failover->group);
    for (guint i = 0; i < failover->group->len; i++) {
        int member = g_array_index(failover->group, int, i);

        failover->grouped[member] = true;
        memory_bytes += ledger->vms[member].memory_bytes;
        for (int n = 0; n < rules_count_of(rules, member); n++) {
            int r = rules_nth_of(rules, member, n);
            bool contradicts = seen_in[r] == vm + 1 && barred_by_rule[r] && !rules->all[r].allowed;

            barred += contradicts ? ledger->host_count : barred_by_rule[r];
            seen_in[r] = vm + 1;
        }
    }
    failover->largest_bytes = MAX(failover->largest_bytes, memory_bytes);
    failover->barred = MAX(failover->barred, MIN(barred, ledger->host_count));
}

static void measure_vms(Failover *failover)
{
    const Ledger *ledger = failover->ledger;
    g_autofree int64_t *barred_by_rule = g_new(int64_t, ledger->rules->count);
    g_autofree int *seen_in = g_new0(int, ledger->rules->count);

    for (int r = 0; r < ledger->rules->count; r++)
        barred_by_rule[r] = barred_by(ledger->rules, &ledger->rules->all[r]);
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        if (ledger->vms[vm].stopped)
            continue;
        failover->widest = MAX(failover->widest, ledger->vms[vm].vcpus);
        failover->largest_bytes = MAX(failover->largest_bytes, ledger->vms[vm].memory_bytes);
        if (rules_count_of(ledger->rules, vm) > 0 && !failover->grouped[vm])
            measure_group(failover, vm, barred_by_rule, seen_in);
    }
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const LedgerVm *v = &ledger->vms[vm];

        failover->grouped[vm] = false;
        if (!v->stopped && v->vcpus > 0)
            failover->leanest = MIN(failover->leanest, (double)v->memory_bytes / v->vcpus);
    }
}

/* Free memory that any VM could use. Under a limit on vCPUs, only what cannot run out of them. */
static int64_t open_bytes(const Failover *failover, int host)
{
    const Ledger *ledger = failover->ledger;
    int64_t free_bytes = failover_free_bytes(ledger, host);

    if (!failover_counts(failover, host) || ledger->hosts[host].cpus < failover->widest)
        return 0;
    if (ledger->settings->vcpus_per_thread == 0)
        return free_bytes;
    return (int64_t)CLAMP(failover->leanest * failover_free_vcpus(ledger, host), 0,
                          (double)free_bytes);
}

static void update_bound(Failover *failover, int host)
{
    FailoverHost *h = &failover->hosts[host];

    failover->usable_bytes -= h->usable_bytes;
    h->usable_bytes = MAX(open_bytes(failover, host) - failover->largest_bytes, 0);
    failover->usable_bytes += h->usable_bytes;
}

static void unprove(Failover *failover, int host)
{
    if (host == NO_HOST || failover->hosts[host].unproved)
        return;
    failover->hosts[host].unproved = true;
    failover->hosts[host].proof++;
    g_array_append_val(failover->unproved, host);
}

Failover *failover_new(Ledger *ledger)
{
    Failover *failover = g_new(Failover, 1);

    *failover = (Failover){
        .ledger = ledger,
        .hosts = g_new0(FailoverHost, ledger->host_count),
        .retiring = NO_HOST,
        .leanest = (double)PIB,
        .touched = int_array_new(),
        .touched_rules = int_array_new(),
        .rule_touched = g_new0(bool, ledger->rules->count),
        .unproved = int_array_new(),
        .shortfall.lost = int_array_new(),
        .units = g_array_new(false, false, sizeof(Unit)),
        .members = int_array_new(),
        .group = int_array_new(),
        .grouped = g_new0(bool, ledger->vm_count),
    };
    measure_vms(failover);
    for (int host = ledger->host_count - 1; host >= 0; host--) {
        const LedgerHost *h = &ledger->hosts[host];

        failover->host_most_bytes =
            MAX(failover->host_most_bytes, MAX(h->allocatable_bytes, h->allocated_bytes));
        update_bound(failover, host);
        if (h->state == HOST_UP)
            unprove(failover, host);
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
    g_array_unref(failover->units);
    g_array_unref(failover->members);
    g_array_unref(failover->group);
    g_free(failover->rule_touched);
    g_free(failover->grouped);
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
    update_bound(failover, host);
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

    for (int n = 0; n < rules_count_of(rules, vm); n++) {
        int r = rules_nth_of(rules, vm, n);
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
             claim->memory_bytes > failover_free_bytes(ledger, host) ||
             claim->vcpus > failover_free_vcpus(ledger, host)))
            unprove(failover, claim->host);
        if (claim->proof != failover->hosts[claim->host].proof)
            g_array_remove_index_fast(claims, i);
    }
}

static void catch_up(Failover *failover)
{
    const Ledger *ledger = failover->ledger;

    for (guint i = 0; i < failover->touched_rules->len; i++) {
        int r = g_array_index(failover->touched_rules, int, i);
        const GArray *members = ledger->rules->all[r].members;

        failover->rule_touched[r] = false;
        for (guint m = 0; m < members->len; m++)
            unprove(failover, ledger->rules->where[g_array_index(members, int, m)]);
    }
    for (guint i = 0; i < failover->touched->len; i++) {
        int host = g_array_index(failover->touched, int, i);

        failover->hosts[host].touched = false;
        unprove(failover, host);
        sweep_claims(failover, host);
    }
    g_array_set_size(failover->touched_rules, 0);
    g_array_set_size(failover->touched, 0);
}

static void stake_claim(Failover *failover, const Unit *unit)
{
    FailoverHost *target = &failover->hosts[unit->target];
    Claim claim = {unit->home, failover->hosts[unit->home].proof, unit->memory_bytes, unit->vcpus};

    if (!target->claims)
        target->claims = g_array_new(false, false, sizeof(Claim));

    guint count = target->claims->len;
    Claim *last = count > 0 ? &g_array_index(target->claims, Claim, count - 1) : NULL;
    if (last && last->host == claim.host && last->proof == claim.proof) {
        last->memory_bytes += claim.memory_bytes;
        last->vcpus += claim.vcpus;
        return;
    }
    if ((count + 1) % CLAIMS_BETWEEN_SWEEPS == 0)
        sweep_claims(failover, unit->target);
    g_array_append_val(target->claims, claim);
}

static bool survives_any_one(Failover *failover)
{
    GArray *unproved = failover->unproved;

    catch_up(failover);
    while (unproved->len > 0) {
        int host = g_array_index(unproved, int, unproved->len - 1);
        bool up = failover_counts(failover, host);

        if (up && !failover_pack(failover, &host, 1))
            return false;
        g_array_set_size(unproved, unproved->len - 1);
        failover->hosts[host].unproved = false;
        for (guint n = 0; up && n < failover->units->len; n++)
            stake_claim(failover, &g_array_index(failover->units, Unit, n));
    }
    return true;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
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
 * Packing largest first, a unit fails only when each host that had room for it has taken so much in
 * units at least as large that it has none. That much is a multiple of their common divisor.
 */
static bool size_is_covered(Failover *failover, const GArray *up, int losses, int64_t size_bytes,
                            int64_t divisor, const int64_t *larger_bytes)
{
    g_autoptr(GArray) at_stake = ranking_new();
    g_autoptr(GArray) usable = ranking_new();
    double total = 0;

    for (guint i = 0; i < up->len; i++) {
        int host = g_array_index(up, int, i);
        int64_t spare_bytes = open_bytes(failover, host) - size_bytes;
        int64_t bytes =
            spare_bytes < 0 ? 0 : MAX((spare_bytes / divisor + 1) * divisor, size_bytes);

        total += (double)bytes;
        ranking_add(at_stake, host, -(double)(bytes + larger_bytes[host]));
        if (failover->barred > 0)
            ranking_add(usable, host, -(double)bytes);
    }
    failover->work += up->len;
    return sum_of_largest(at_stake, losses) + sum_of_largest(usable, failover->barred) <= total;
}

static bool sizes_are_covered(Failover *failover, const GArray *up, int losses, int64_t deadline)
{
    g_autofree int64_t *larger_bytes = g_new0(int64_t, failover->ledger->host_count);
    int64_t divisor = 0;

    failover_list_units(failover, (const int *)(const void *)up->data, (int)up->len);
    for (guint n = 0; n < failover->units->len; n++) {
        const Unit *unit = &g_array_index(failover->units, Unit, n);

        larger_bytes[unit->home] += unit->memory_bytes;
        if (n + 1 < failover->units->len && unit[1].memory_bytes == unit->memory_bytes)
            continue;
        divisor = common_divisor(unit->memory_bytes, divisor);
        if (unit->memory_bytes == 0 || failover->work > deadline ||
            !size_is_covered(failover, up, losses, unit->memory_bytes, divisor, larger_bytes))
            return false;
    }
    return true;
}

/* The search through sets of lost hosts. */
typedef struct {
    Failover *failover;
    GArray *hosts; /* of Ranked: those that are up, by what their loss takes, negated */
    int *lost;
    int losses;
    int64_t deadline;
} Sets;

static double stake_at(const Sets *sets, guint n)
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
            worst_bytes += stake_at(sets, i);
        if (worst_bytes < spare_bytes)
            break;
        sets->lost[chosen] = ranking_at(sets->hosts, n);
        if (!survives_sets(sets, chosen + 1, n + 1, spare_bytes - stake_at(sets, n)))
            return false;
    }
    return true;
}

static double spare_bytes(const Failover *failover)
{
    return (double)failover->usable_bytes -
           (double)failover->barred * (double)failover->host_most_bytes;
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
    if (sizes_are_covered(failover, up, losses, deadline))
        return true;
    ranking_sort(hosts);

    Sets sets = {failover, hosts, lost, losses, deadline};
    return survives_sets(&sets, 0, 0, spare_bytes(failover));
}

bool failover_holds(Failover *failover, int losses)
{
    int up_count = failover->ledger->up_count - (failover->retiring != NO_HOST);
    int64_t work = failover->work;

    if (losses == 0 || spare_bytes(failover) > (double)losses * (double)failover->host_most_bytes)
        return true;
    if (failover->last_losses == losses)
        return failover->last_answer;
    failover->last_losses = losses;
    if (losses > 1 && failover->work > failover->renewed_at + ALLOWANCE_WORK) {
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

int failover_room(Failover *failover)
{
    int wanted = failover->ledger->settings->failover;
    int room = 0;

    if (failover_holds(failover, wanted))
        return wanted;
    while (room + 1 < wanted && failover_holds(failover, room + 1))
        room++;
    return room;
}

void failover_renew_allowance(Failover *failover)
{
    failover->renewed_at = failover->work;
    failover->last_losses = 0;
}

int64_t failover_work(const Failover *failover)
{
    return failover->work;
}

const Shortfall *failover_shortfall(const Failover *failover)
{
    return &failover->shortfall;
}
