#include "planner/headroom/slots.h"

/* One count for each resource's threshold, and then one for each other code. */
#define LIMIT_KINDS (RESOURCE_COUNT + REFUSAL_FAILOVER)

/* Asks the ledger about one VM that is as large as `count` copies. */
static bool copies_fit(Ledger *ledger, const MoveGroup *one, int64_t count, int host,
                       Refusal *refusal)
{
    MoveGroup all = *one;
    Fit fit;

    all.memory_bytes *= count;
    all.ordinary_bytes *= count;
    all.vcpus = (int)MIN((double)one->vcpus * (double)count, G_MAXINT / 2);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        all.demand[r] *= (double)count;
    if (ledger_fits(ledger, &all, host, &fit))
        return true;
    *refusal = fit.refusal;
    return false;
}

/* Sets `refusal` to why one more does not fit. */
static int64_t count_on(Ledger *ledger, const MoveGroup *one, int host, Refusal *refusal)
{
    int64_t fits = 0;
    int64_t fails = MAX(ledger_room_bytes(ledger, host), 0) / one->memory_bytes + 1;

    copies_fit(ledger, one, fails, host, refusal);
    while (fails - fits > 1) {
        int64_t middle = fits + (fails - fits) / 2;

        *(copies_fit(ledger, one, middle, host, refusal) ? &fits : &fails) = middle;
    }
    return fits;
}

static void limit_by_rule(Slots *slots, int64_t count, int rule)
{
    if (count >= slots->at_most)
        return;
    slots->at_most = count;
    slots->limit = (Refusal){.code = REFUSAL_RULE, .rule = rule};
}

static void apply_rule(const Ledger *ledger, Slots *slots, int rule)
{
    const BoundRule *bound = &ledger->rules->all[rule];
    g_autofree bool *seen = g_new0(bool, ledger->host_count);
    int64_t domains = 0, most = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        int domain = affinity_domain(ledger->rules, rule, host);

        most = MAX(most, slots->of_host[host]);
        domains += slots->of_host[host] > 0 && !seen[domain];
        seen[domain] |= slots->of_host[host] > 0;
        if (bound->rule->type == RULE_APART)
            slots->of_host[host] = MIN(slots->of_host[host], 1);
    }
    if (bound->domains)
        g_ptr_array_add(slots->domains, bound->domains);
    slots->together |= bound->rule->type == RULE_TOGETHER;
    limit_by_rule(slots, bound->rule->type == RULE_APART ? domains : most, rule);
}

/* A host weighs as much as it takes. One that can never run the VM says little about the cluster.
 */
static double vote_weight(const Ledger *ledger, const Refusal *refusal, int64_t slots)
{
    bool is_short = refusal->code >= REFUSAL_MEMORY && refusal->code != REFUSAL_RULE;

    return is_short ? (double)(slots + 1) : 1.0 / ledger->host_count;
}

static bool binds_copies(const Rule *rule)
{
    return rule->hard && (rule->type == RULE_APART || rule->type == RULE_TOGETHER);
}

Slots slots_count(Ledger *ledger, int vm)
{
    MoveGroup alone = {
        .vm = vm,
        .from = NO_HOST,
        .count = 1,
        .memory_bytes = ledger->vms[vm].memory_bytes,
        .ordinary_bytes = ledger->vms[vm].memory_bytes,
        .vcpus = ledger->vms[vm].vcpus,
        .cause = CAUSE_PLACEMENT,
        .waivers = WAIVE_POLICY | WAIVE_SOFT_RULES,
    };
    Slots slots = {g_new0(int64_t, ledger->host_count), .domains = g_ptr_array_new()};
    double votes[LIMIT_KINDS] = {0}, most_votes = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        alone.demand[r] = ledger->vms[vm].demand[r];
    for (int host = 0; host < ledger->host_count; host++) {
        Refusal refusal = {0};

        if (ledger->hosts[host].state != HOST_UP)
            continue;
        slots.of_host[host] = count_on(ledger, &alone, host, &refusal);
        slots.at_most += slots.of_host[host];

        double *tally =
            &votes[refusal.code == REFUSAL_THRESHOLD ? (int)refusal.resource
                                                     : RESOURCE_COUNT + (int)refusal.code];
        *tally += vote_weight(ledger, &refusal, slots.of_host[host]);
        if (*tally > most_votes) {
            most_votes = *tally;
            slots.limit = refusal;
        }
    }
    for (int n = 0; n < affinity_count_of(ledger->rules, vm); n++)
        if (binds_copies(ledger->rules->all[affinity_nth_of(ledger->rules, vm, n)].rule))
            apply_rule(ledger, &slots, affinity_nth_of(ledger->rules, vm, n));
    return slots;
}

void slots_clear(Slots *slots)
{
    g_clear_pointer(&slots->of_host, g_free);
    g_clear_pointer(&slots->domains, g_ptr_array_unref);
}

const char *slots_limit_key(const Slots *slots)
{
    switch (slots->limit.code) {
    case REFUSAL_MEMORY:
    case REFUSAL_PHYSICAL_MEMORY:
    case REFUSAL_NODE_MEMORY:
        return resources[RESOURCE_MEMORY].key;
    case REFUSAL_THRESHOLD:
        return resources[slots->limit.resource].key;
    case REFUSAL_THREADS:
    case REFUSAL_VCPUS:
        return "vcpus";
    case REFUSAL_RULE:
        return "rule";
    default:
        return "hosts";
    }
}

char *slots_limit_text(const Ledger *ledger, const Slots *slots)
{
    const Refusal *limit = &slots->limit;

    switch (limit->code) {
    case REFUSAL_NONE:
        return g_strdup("no host is up");
    case REFUSAL_MEMORY:
        return g_strdup("one more would need more memory than a host has left to allocate");
    case REFUSAL_PHYSICAL_MEMORY:
        return g_strdup("one more would use more memory than a host has free");
    case REFUSAL_THRESHOLD:
        return g_strdup_printf("one more would take a host above its high %s threshold",
                               resources[limit->resource].label);
    case REFUSAL_VCPUS:
        return g_strdup("one more would take a host above vcpus_per_thread");
    case REFUSAL_RULE:
        return g_strdup_printf("one more would break rule %s",
                               ledger->rules->all[limit->rule].rule->name);
    default:
        return refusal_text(ledger, limit);
    }
}
