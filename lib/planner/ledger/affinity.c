#include "planner/ledger/affinity.h"

#include "planner/ledger/affinity_members.h"

#include <string.h>

/* A host without the label is a failure domain of its own. */
static int *find_domains(const Snapshot *snapshot, const char *label)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    int *domains = g_new(int, snapshot->host_count);

    for (int host = 0; host < snapshot->host_count; host++) {
        const char *value = host_label(snapshot->hosts[host].spec, label);
        const int *first = value ? g_hash_table_lookup(firsts, value) : NULL;

        domains[host] = first ? *first : host;
        if (value && !first)
            g_hash_table_insert(firsts, (char *)value, &domains[host]);
    }
    return domains;
}

static bool *find_allowed(const Snapshot *snapshot, const Rule *rule)
{
    bool *allowed = g_new(bool, snapshot->host_count);

    for (int host = 0; host < snapshot->host_count; host++)
        allowed[host] =
            rule_has_host(rule, snapshot->hosts[host].spec) == (rule->type == RULE_ONLY_ON);
    return allowed;
}

static void find_hosts(RuleSet *rules, const Snapshot *snapshot)
{
    for (int r = 0; r < rules->count; r++) {
        BoundRule *bound = &rules->all[r];
        const Rule *rule = bound->rule;

        if (rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON)
            bound->allowed = find_allowed(snapshot, rule);
        if (rule->type != RULE_APART || !rule->across)
            continue;
        bound->domains = g_hash_table_lookup(rules->domains, rule->across);
        if (!bound->domains) {
            bound->domains = find_domains(snapshot, rule->across);
            g_hash_table_insert(rules->domains, rule->across, bound->domains);
        }
    }
}

RuleSet *affinity_new(const Snapshot *snapshot)
{
    RuleSet *rules = g_new0(RuleSet, 1);

    rules->count = (int)snapshot->rules->len;
    rules->host_count = snapshot->host_count;
    if (rules->count == 0)
        return rules;
    rules->all = g_new0(BoundRule, rules->count);
    for (int r = 0; r < rules->count; r++) {
        rules->all[r].rule = snapshot->rules->pdata[r];
        rules->waivers |= affinity_waiver(rules->all[r].rule);
        rules->all[r].members = g_array_new(false, false, sizeof(int));
    }
    rules->where = g_new(int, snapshot->vm_count);
    for (int vm = 0; vm < snapshot->vm_count; vm++)
        rules->where[vm] = NO_HOST;
    rules->marked = g_new0(bool, snapshot->vm_count);
    rules->present = g_hash_table_new(NULL, NULL);
    rules->departing = g_hash_table_new(NULL, NULL);
    rules->domains = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    affinity_members_find(rules, snapshot);
    find_hosts(rules, snapshot);
    return rules;
}

void affinity_free(RuleSet *rules)
{
    for (int r = 0; r < rules->count; r++) {
        g_array_unref(rules->all[r].members);
        g_free(rules->all[r].name_matched);
        g_free(rules->all[r].allowed);
    }
    g_clear_pointer(&rules->present, g_hash_table_unref);
    g_clear_pointer(&rules->departing, g_hash_table_unref);
    g_clear_pointer(&rules->domains, g_hash_table_unref);
    g_free(rules->all);
    g_free(rules->first);
    g_free(rules->of_vms);
    g_free(rules->where);
    g_free(rules->marked);
    g_free(rules);
}

bool affinity_is_member(const RuleSet *rules, int rule, int vm)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++)
        if (affinity_nth_of(rules, vm, n) == rule)
            return true;
    return false;
}

int affinity_domain(const RuleSet *rules, int rule, int host)
{
    const int *domains = rules->all[rule].domains;

    return domains && host != NO_HOST ? domains[host] : host;
}

static void *place_key(const RuleSet *rules, int rule, int host)
{
    return GSIZE_TO_POINTER((gsize)rule * rules->host_count + affinity_domain(rules, rule, host));
}

static int count_at(GHashTable *counts, const void *key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, key));
}

static void add_at(GHashTable *counts, void *key, int change)
{
    int count = count_at(counts, key) + change;

    if (count == 0)
        g_hash_table_remove(counts, key);
    else
        g_hash_table_insert(counts, key, GINT_TO_POINTER(count));
}

int affinity_present(const RuleSet *rules, int rule, int host)
{
    return host == NO_HOST ? 0 : count_at(rules->present, place_key(rules, rule, host));
}

int64_t affinity_delta(const RuleSet *rules, int rule, int count, int from, int to)
{
    const BoundRule *bound = &rules->all[rule];
    bool leaves = from != NO_HOST, arrives = to != NO_HOST;

    if (bound->allowed)
        return count * ((arrives && !bound->allowed[to]) - (leaves && !bound->allowed[from]));
    if (affinity_domain(rules, rule, from) == affinity_domain(rules, rule, to))
        return 0;

    int64_t at_source = affinity_present(rules, rule, from),
            at_target = affinity_present(rules, rule, to);
    if (bound->rule->type == RULE_APART) {
        int64_t among = (int64_t)count * (count - 1) / 2;
        return arrives * (count * at_target + among) -
               leaves * (count * (at_source - count) + among);
    }
    int placed = bound->placed + count * (arrives - leaves);
    return (arrives && at_target == 0) - (leaves && at_source == count) - (placed > 0) +
           (bound->placed > 0);
}

bool affinity_rejects(const RuleSet *rules, int rule, int count, int from, int to)
{
    const BoundRule *bound = &rules->all[rule];

    if (!bound->rule->hard || bound->rule->type == RULE_TOGETHER)
        return affinity_delta(rules, rule, count, from, to) > 0;
    if (bound->allowed)
        return !bound->allowed[to];
    if (affinity_domain(rules, rule, from) == affinity_domain(rules, rule, to))
        return false;
    return count > 1 || affinity_present(rules, rule, to) > 0 ||
           count_at(rules->departing, place_key(rules, rule, to)) > 0;
}

void affinity_put(RuleSet *rules, int vm, int to)
{
    if (affinity_count_of(rules, vm) == 0)
        return;

    int from = rules->where[vm];
    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        int r = affinity_nth_of(rules, vm, n);
        int64_t change = affinity_delta(rules, r, 1, from, to);

        rules->all[r].violation += change;
        rules->soft_violation += rules->all[r].rule->hard ? 0 : change;
        rules->all[r].placed += (to != NO_HOST) - (from != NO_HOST);
        if (rules->all[r].allowed)
            continue;
        if (from != NO_HOST)
            add_at(rules->present, place_key(rules, r, from), -1);
        if (to != NO_HOST)
            add_at(rules->present, place_key(rules, r, to), 1);
    }
    rules->where[vm] = to;
}

void affinity_note_departure(RuleSet *rules, int vm, int from)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++)
        add_at(rules->departing, place_key(rules, affinity_nth_of(rules, vm, n), from), 1);
}

unsigned affinity_waiver(const Rule *rule)
{
    if (!rule->hard)
        return WAIVE_SOFT_RULES;
    return rule->yield_on_drain ? WAIVE_YIELDING_RULES : 0;
}

bool affinity_permits_host(const RuleSet *rules, int vm, int host)
{
    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        const BoundRule *bound = &rules->all[affinity_nth_of(rules, vm, n)];

        if (bound->rule->hard && bound->allowed && !bound->allowed[host])
            return false;
    }
    return true;
}

bool affinity_violates(const RuleSet *rules, int rule, int vm)
{
    const BoundRule *bound = &rules->all[rule];
    int host = rules->where[vm];

    if (host == NO_HOST)
        return false;
    if (bound->allowed)
        return !bound->allowed[host];
    return bound->rule->type == RULE_APART ? affinity_present(rules, rule, host) > 1
                                           : bound->violation > 0;
}

/* The first member of a rule to be reached has already added all the others to the group. */
static bool is_rule_expanded(const RuleSet *rules, int rule, const GArray *group, guint reached)
{
    for (guint i = 0; i < reached; i++)
        if (affinity_is_member(rules, rule, g_array_index(group, int, i)))
            return true;
    return false;
}

void affinity_group(RuleSet *rules, const Snapshot *snapshot, int vm, unsigned waivers, bool beside,
                    GArray *group)
{
    g_array_append_val(group, vm);
    if (affinity_count_of(rules, vm) == 0)
        return;
    rules->marked[vm] = true;
    for (guint i = 0; i < group->len; i++) {
        int reached = g_array_index(group, int, i);

        for (int n = 0; n < affinity_count_of(rules, reached); n++) {
            int r = affinity_nth_of(rules, reached, n);
            const BoundRule *bound = &rules->all[r];

            if (bound->rule->type != RULE_TOGETHER || (affinity_waiver(bound->rule) & waivers) ||
                is_rule_expanded(rules, r, group, i))
                continue;
            for (guint m = 0; m < bound->members->len; m++) {
                int mate = g_array_index(bound->members, int, m);

                if (rules->marked[mate] || snapshot->vms[mate].state == VM_STOPPED ||
                    (beside && rules->where[mate] != rules->where[vm]))
                    continue;
                rules->marked[mate] = true;
                g_array_append_val(group, mate);
            }
        }
    }
    for (guint i = 0; i < group->len; i++)
        rules->marked[g_array_index(group, int, i)] = false;
}

static void warn_of_vms(const BoundRule *bound, GPtrArray *warnings)
{
    const Rule *rule = bound->rule;

    if (bound->members->len == 0) {
        g_ptr_array_add(warnings, g_strdup_printf("rule %s matches no VM", rule->name));
        return;
    }
    for (char **name = rule->vms; name && *name; name++)
        if (!bound->name_matched[name - rule->vms])
            g_ptr_array_add(warnings, g_strdup_printf("rule %s names \"%s\", which matches no VM",
                                                      rule->name, *name));
}

static void warn_of_hosts(const BoundRule *bound, const Snapshot *snapshot, GPtrArray *warnings)
{
    const Rule *rule = bound->rule;

    for (int host = 0; bound->domains && host < snapshot->host_count; host++) {
        const HostSpec *spec = snapshot->hosts[host].spec;

        if (!host_label(spec, rule->across)) {
            g_ptr_array_add(warnings,
                            g_strdup_printf("rule %s keeps VMs apart across \"%s\", but %s has no "
                                            "such label and counts as its own failure domain",
                                            rule->name, rule->across, spec->name));
            return;
        }
    }
    if (bound->allowed && !memchr(bound->allowed, rule->type == RULE_ONLY_ON, snapshot->host_count))
        g_ptr_array_add(warnings, g_strdup_printf("rule %s matches no host", rule->name));
}

static bool is_any_vm_excepted(const Snapshot *snapshot, const Rule *rule)
{
    for (int vm = 0; vm < snapshot->vm_count; vm++)
        if (rule_excepts_vm(rule, snapshot->vms[vm].spec))
            return true;
    return false;
}

static bool is_any_host_selected(const Snapshot *snapshot, const HostSelector *selector)
{
    for (int host = 0; host < snapshot->host_count; host++)
        if (host_selector_matches(selector, snapshot->hosts[host].spec))
            return true;
    return false;
}

/* A misspelt exception puts the very VMs or hosts that it should spare under the rule. */
static void warn_of_exceptions(const Rule *rule, const Snapshot *snapshot, GPtrArray *warnings)
{
    const HostSelector *hosts = &rule->except_hosts;

    if ((rule->except_vms || rule->except_tags) && !is_any_vm_excepted(snapshot, rule))
        g_ptr_array_add(warnings,
                        g_strdup_printf("the exceptions of rule %s match no VM", rule->name));
    if ((hosts->names || hosts->labels) && !is_any_host_selected(snapshot, hosts))
        g_ptr_array_add(warnings,
                        g_strdup_printf("the exceptions of rule %s match no host", rule->name));
}

static bool has_same_members(const BoundRule *a, const BoundRule *b)
{
    return a->members->len == b->members->len && a->members->len > 0 &&
           memcmp(a->members->data, b->members->data, a->members->len * sizeof(int)) == 0;
}

/* Members whose metadata disagrees on `across` make adjacent rules that differ only in that. */
static void warn_of_disagreement(const BoundRule *before, const BoundRule *bound,
                                 GPtrArray *warnings)
{
    const Rule *a = before->rule, *b = bound->rule;

    if (a->type != RULE_APART || b->type != RULE_APART || g_strcmp0(a->name, b->name) != 0 ||
        g_strcmp0(a->across, b->across) == 0 || !has_same_members(before, bound))
        return;
    g_ptr_array_add(warnings,
                    g_strdup_printf("the members of rule %s disagree on \"across\", so all are "
                                    "kept apart both by %s and by %s; tag them alike",
                                    a->name, a->across ? a->across : "host",
                                    b->across ? b->across : "host"));
}

void affinity_warn(const RuleSet *rules, const Snapshot *snapshot, GPtrArray *warnings)
{
    for (int r = 0; r < rules->count; r++) {
        warn_of_vms(&rules->all[r], warnings);
        warn_of_hosts(&rules->all[r], snapshot, warnings);
        warn_of_exceptions(rules->all[r].rule, snapshot, warnings);
        if (r > 0)
            warn_of_disagreement(&rules->all[r - 1], &rules->all[r], warnings);
    }
}
