#include "planner/ledger/refusal.h"

#include "base/error.h"
#include "base/units.h"
#include "planner/ledger/failover.h"
#include "planner/ledger/policy.h"

static const char *state_words(HostState state)
{
    static const char *const words[] = {
        [HOST_UP] = "is already on",         [HOST_MAINTENANCE] = "is in maintenance",
        [HOST_EXCLUDED] = "is excluded",     [HOST_OFF] = "is off",
        [HOST_UNKNOWN] = "is not reporting",
    };

    return words[state];
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* Another member of the rule: one that is in the host's domain if `there`, else one that is not. */
static int other_member(const Ledger *ledger, const Refusal *refusal, bool there)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[refusal->rule].members;
    int domain = rules_domain(rules, refusal->rule, refusal->host);

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);
        const LedgerVm *v = &ledger->vms[vm];

        if (vm != refusal->vm && !v->stopped && v->host != NO_HOST &&
            there == (rules_domain(rules, refusal->rule, v->host) == domain ||
                      rules_domain(rules, refusal->rule, v->source) == domain))
            return vm;
    }
    return NO_VM;
}

static char *rule_text(const Ledger *ledger, const Refusal *refusal)
{
    const Rule *rule = ledger->rules->all[refusal->rule].rule;
    const char *kind = rule->hard ? "rule" : "soft rule";
    const char *vm = ledger_vm_name(ledger, refusal->vm);
    const char *host = ledger_host_name(ledger, refusal->host);

    if (rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON)
        return g_strdup_printf("%s %s does not allow %s on %s", kind, rule->name, vm, host);

    int other = other_member(ledger, refusal, rule->type == RULE_APART);
    if (other == NO_VM)
        return g_strdup_printf("%s %s keeps %s apart from a VM that a together rule ties it to",
                               kind, rule->name, vm);
    if (rule->type == RULE_TOGETHER)
        return g_strdup_printf("%s %s keeps %s with %s, which is not on %s", kind, rule->name, vm,
                               ledger_vm_name(ledger, other), host);
    if (rule->across)
        return g_strdup_printf("%s %s keeps %s apart from %s, which is in the same %s as %s", kind,
                               rule->name, vm, ledger_vm_name(ledger, other), rule->across, host);
    return g_strdup_printf("%s %s keeps %s apart from %s, which is on %s", kind, rule->name, vm,
                           ledger_vm_name(ledger, other), host);
}

static char *local_disk_text(const Ledger *ledger, const Refusal *refusal, const char *vm)
{
    return g_strdup_printf("%s has a disk outside shared_storage (%s%s)%s", vm,
                           refusal->code == REFUSAL_LOCAL_POOL ? "pool " : "", refusal->text,
                           ledger->vms[refusal->vm].host == NO_HOST
                               ? ", and no hard only-on rule says which host has it"
                               : "");
}

static char *vm_text(const Ledger *ledger, const Refusal *refusal, const char *vm, const char *host)
{
    switch (refusal->code) {
    case REFUSAL_IN_FLIGHT:
        return g_strdup_printf("%s is already on its way to %s", vm, host);
    case REFUSAL_ELSEWHERE:
        return refusal->host == NO_HOST ? g_strdup_printf("%s is no longer waiting", vm)
                                        : g_strdup_printf("%s is no longer on %s", vm, host);
    case REFUSAL_FROZEN:
        return g_strdup_printf("%s is being left alone: %s", vm, refusal->text);
    case REFUSAL_PINNED:
        return g_strdup_printf("%s is marked movable: never", vm);
    case REFUSAL_DRAIN_ONLY:
        return g_strdup_printf("%s is marked movable: drain-only, and %s is not being drained", vm,
                               host);
    case REFUSAL_BLOCKER:
        return g_strdup_printf("%s %s", vm, refusal->text);
    case REFUSAL_PAUSED:
        return g_strdup_printf("%s is paused, so only a drain or the operator may move it", vm);
    case REFUSAL_COOLDOWN:
        return g_strdup_printf("%s was moved lately, and its cooldown has %s to run", vm,
                               units_duration(ledger->snapshot->vms[refusal->vm].cooldown_ms).text);
    case REFUSAL_QUIET:
        return g_strdup("only drains run in quiet hours");
    case REFUSAL_MAX_MOVES:
        return g_strdup_printf("moving %s would take the plan past max_moves (%d)", vm,
                               ledger->settings->max_moves);
    default:
        return local_disk_text(ledger, refusal, vm);
    }
}

static char *target_text(const Ledger *ledger, const Refusal *refusal, const char *vm,
                         const char *host)
{
    switch (refusal->code) {
    case REFUSAL_ALREADY_THERE:
        return g_strdup_printf("%s is already on %s", vm, host);
    case REFUSAL_HOST_STATE:
        return g_strdup_printf("%s %s", host, state_words(ledger->hosts[refusal->host].state));
    case REFUSAL_WARMING:
        return g_strdup_printf("%s has not yet been watched for a whole window (%s)", host,
                               units_duration(ledger->settings->window_ms).text);
    case REFUSAL_THREADS:
        return g_strdup_printf("%s has %.0f thread%s and %s has %.0f vCPUs", host, refusal->have,
                               plural(refusal->have), vm, refusal->need);
    case REFUSAL_PINNING:
        return g_strdup_printf("%s is pinned to thread %.0f, and those of %s end at %.0f", vm,
                               refusal->need - 1, host, refusal->have - 1);
    case REFUSAL_LACKS:
        return g_strdup_printf("%s lacks the %s %s, which %s needs", host, refusal->what,
                               refusal->text, vm);
    case REFUSAL_CPU_DIFFERS:
        return g_strdup_printf("%s has its host's CPU passed through, and that of %s differs in %s",
                               vm, host, refusal->what);
    case REFUSAL_NAME_CONFLICT:
        return g_strdup_printf("%s has a different VM that is also named %s", host, vm);
    default:
        return g_strdup_printf("%s is not sent to %s for now: %s", vm, host, refusal->text);
    }
}

/* A load that is only just over must not read "80%, above 80%". */
static char *over_text(const char *what, const Refusal *refusal, const char *vm, const char *host,
                       const char *limit)
{
    UnitText need = units_share(refusal->need), have = units_share(refusal->have);

    if (g_str_equal(need.text, have.text))
        return g_strdup_printf("%s would take the %s of %s just above the %s of %s", vm, what, host,
                               limit, have.text);
    return g_strdup_printf("%s would take the %s of %s to %s, above the %s of %s", vm, what, host,
                           need.text, limit, have.text);
}

static char *room_text(const Ledger *ledger, const Refusal *refusal, const char *vm,
                       const char *host)
{
    double have = MAX(refusal->have, 0);
    bool grouped = refusal->need > (double)ledger->vms[refusal->vm].memory_bytes;

    switch (refusal->code) {
    case REFUSAL_MEMORY:
    case REFUSAL_HUGEPAGES:
        return g_strdup_printf(
            "%s has %s %s and %s needs %s%s", host, units_size((int64_t)have).text,
            refusal->code == REFUSAL_MEMORY ? "left to allocate" : "free in suitable hugepages", vm,
            units_size((int64_t)refusal->need).text, grouped ? " with its group" : "");
    case REFUSAL_PHYSICAL_MEMORY:
        return g_strdup_printf("%s has %s of physical memory free and %s uses %s%s", host,
                               units_size((int64_t)have).text, vm,
                               units_size((int64_t)refusal->need).text,
                               refusal->need > ledger->vms[refusal->vm].demand[RESOURCE_MEMORY] &&
                                       !ledger->vms[refusal->vm].pooled
                                   ? " with its group"
                                   : "");
    case REFUSAL_THREAD_TAKEN:
        return g_strdup_printf("%s and %s would both be pinned to thread %.0f of %s", vm,
                               ledger_vm_name(ledger, refusal->other), refusal->need, host);
    case REFUSAL_VCPUS:
        return g_strdup_printf("%s has %.0f vCPU%s left under vcpus_per_thread and %s needs %.0f",
                               host, have, plural(have), vm, refusal->need);
    case REFUSAL_THRESHOLD: {
        g_autofree char *what = g_strconcat(resources[refusal->resource].label, " load", NULL);
        return over_text(what, refusal, vm, host, "high threshold");
    }
    case REFUSAL_POLICY:
        return over_text(refusal->what, refusal, vm, host, "limit");
    default:
        return rule_text(ledger, refusal);
    }
}

static char *failover_text(const Ledger *ledger, const char *vm, const char *host)
{
    g_autofree char *shortfall = failover_shortfall_text(ledger->failover);

    if (vm)
        return g_strdup_printf("%s on %s would give up failover room: %s", vm, host, shortfall);
    return g_strdup_printf("without %s there would be no failover room: %s", host, shortfall);
}

static char *power_text(const Refusal *refusal, const char *host)
{
    switch (refusal->code) {
    case REFUSAL_POWER_DISABLED:
        return g_strdup("power management is not enabled");
    case REFUSAL_NO_POWER_CONTROL:
        return g_strdup_printf("%s has no power control", host);
    case REFUSAL_STAY_ON:
        return g_strdup_printf("%s must stay on (%s)", host, refusal->text);
    case REFUSAL_STAY_OFF:
        return g_strdup_printf("%s must stay off (%s)", host, refusal->text);
    case REFUSAL_BOOTING:
        return g_strdup_printf("%s is still booting", host);
    case REFUSAL_NOT_EMPTY:
        return g_strdup_printf("%s still has %.0f VM%s", host, refusal->need,
                               plural(refusal->need));
    case REFUSAL_DEFINITIONS:
        return g_strdup_printf("%s holds the definition%s of %.0f stopped VM%s, which `placerctl "
                               "migrate` can move",
                               host, plural(refusal->need), refusal->need, plural(refusal->need));
    default:
        if (refusal->text)
            return g_strdup_printf("group %s needs %s to keep its min_hosts_on of %.0f",
                                   refusal->text, host, refusal->need);
        return g_strdup_printf("%s is needed to keep power.min_hosts_on at %.0f", host,
                               refusal->need);
    }
}

char *refusal_text(const Ledger *ledger, const Refusal *refusal)
{
    const char *vm = refusal->vm == NO_VM ? NULL : ledger_vm_name(ledger, refusal->vm);
    const char *host = refusal->host == NO_HOST ? NULL : ledger_host_name(ledger, refusal->host);

    g_assert(refusal->code != REFUSAL_NONE);
    if (refusal->code <= REFUSAL_MAX_MOVES)
        return vm_text(ledger, refusal, vm, host);
    if (refusal->code <= REFUSAL_EXCLUDED_HOST)
        return target_text(ledger, refusal, vm, host);
    if (refusal->code <= REFUSAL_RULE)
        return room_text(ledger, refusal, vm, host);
    if (refusal->code == REFUSAL_FAILOVER)
        return failover_text(ledger, vm, host);
    return power_text(refusal, host);
}

bool refusal_to_error(const Ledger *ledger, const Refusal *refusal, GError **error)
{
    g_autofree char *text = refusal_text(ledger, refusal);

    return error_set(error, ERROR_REFUSED, "%s", text);
}
