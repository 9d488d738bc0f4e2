#include "planner/ledger/refusal.h"

#include "base/error.h"
#include "base/units.h"
#include "model/local_vm.h"
#include "planner/ledger/affinity.h"
#include "planner/ledger/eligibility.h"
#include "planner/ledger/failover.h"

static const char *const state_words[] = {
    [HOST_UP] = "is already on",         [HOST_MAINTENANCE] = "is in maintenance",
    [HOST_EXCLUDED] = "is excluded",     [HOST_OFF] = "is off",
    [HOST_UNKNOWN] = "is not reporting",
};

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* Another member of the rule, inside the host's failure domain if `there`, or else outside. */
static int other_member(const Ledger *ledger, const Refusal *refusal, bool there)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[refusal->rule].members;
    int domain = affinity_domain(rules, refusal->rule, refusal->host);

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);
        const LedgerVm *v = &ledger->vms[vm];

        if (vm != refusal->vm && !v->stopped && v->host != NO_HOST &&
            there == (affinity_domain(rules, refusal->rule, v->host) == domain ||
                      affinity_domain(rules, refusal->rule, v->source) == domain))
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
    g_autofree char *blocker =
        vm_storage_blocker(ledger->settings, &ledger->snapshot->vms[refusal->vm]);

    return g_strdup_printf("%s %s%s", vm, blocker,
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
        return g_strdup_printf("%s was moved recently, and its cooldown ends in %s", vm,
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
        return g_strdup_printf("%s %s", host, state_words[ledger->hosts[refusal->host].state]);
    case REFUSAL_WARMING:
        return g_strdup_printf("%s has not yet been measured for a whole window (%s)", host,
                               units_duration(ledger->settings->window_ms).text);
    case REFUSAL_THREADS:
        return g_strdup_printf("%s has %.0f thread%s and %s has %.0f vCPUs", host, refusal->have,
                               plural(refusal->have), vm, refusal->need);
    case REFUSAL_PINNING:
        return g_strdup_printf("%s is pinned to thread %.0f, and the last thread of %s is %.0f", vm,
                               refusal->need - 1, host, refusal->have - 1);
    case REFUSAL_OFFLINE_THREAD:
        return g_strdup_printf("%s is pinned to thread %.0f, which is not online on %s", vm,
                               refusal->need, host);
    case REFUSAL_NODE:
        return g_strdup_printf("%s is bound to NUMA node %.0f, and %s has no memory on such a node",
                               vm, refusal->need, host);
    case REFUSAL_DEVICE_TAKEN:
        return g_strdup_printf("%s needs the VFIO device %s, which %s has on %s", vm, refusal->text,
                               ledger_vm_name(ledger, refusal->other), host);
    case REFUSAL_LACKS:
        return g_strdup_printf("%s lacks the %s %s, which %s needs", host, refusal->what,
                               refusal->text, vm);
    case REFUSAL_CPU_DIFFERS:
        return g_strdup_printf("%s uses CPU passthrough, and the CPU of %s differs in %s%s", vm,
                               host, refusal->what, refusal->text);
    case REFUSAL_COPY_NEEDS_TLS:
        return g_strdup_printf(
            "copying the disks of %s needs TLS, and QEMU on %s has no certificates", vm,
            ledger_host_name(ledger, refusal->other));
    case REFUSAL_NO_POOL:
        return g_strdup_printf("%s has no active directory pool for %s, a disk of %s", host,
                               refusal->text, vm);
    case REFUSAL_FILE_EXISTS:
        return g_strdup_printf("%s already has a file %s, which placerd did not make", host,
                               refusal->text);
    case REFUSAL_DISK_SPACE:
        return g_strdup_printf("%s needs %s in pool %s, and %s has %s to spare there", vm,
                               units_size((int64_t)refusal->need).text, refusal->text, host,
                               units_size((int64_t)refusal->have).text);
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
    case REFUSAL_NODE_MEMORY:
        return g_strdup_printf("%s has %s left on NUMA node %s and %s needs %s", host,
                               units_size((int64_t)have).text, refusal->text, vm,
                               units_size((int64_t)refusal->need).text);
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

static char *lost_text(const Ledger *ledger, const GArray *lost)
{
    GString *text = g_string_new("if ");

    for (guint i = 0; i < lost->len; i++) {
        if (i > 0)
            g_string_append(text, i + 1 < lost->len ? ", " : " and ");
        g_string_append(text, ledger_host_name(ledger, g_array_index(lost, int, i)));
    }
    g_string_append(text, lost->len > 1 ? " were lost, their VMs" : " were lost, its VMs");
    return g_string_free(text, false);
}

static char *hard_rules_text(const RuleSet *rules, int vm)
{
    GString *text = g_string_new(NULL);

    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        const Rule *rule = rules->all[affinity_nth_of(rules, vm, n)].rule;

        if (rule->hard)
            g_string_append_printf(text, "%s rule %s", text->len ? " and" : " within", rule->name);
    }
    return g_string_free(text, false);
}

/* Describes a VM's size, and whatever else restricts its choice of host. */
static char *unplaced_vm_text(const Ledger *ledger, int vm)
{
    const LedgerVm *v = &ledger->vms[vm];
    g_autofree char *rules = hard_rules_text(ledger->rules, vm);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s (%s%s, %d vCPU%s", ledger_vm_name(ledger, vm),
                    units_size(v->memory_bytes).text, v->pooled ? " in hugepages" : "", v->vcpus,
                    plural(v->vcpus));
    if (v->pinned)
        g_string_append_printf(text, " pinned to %s", ledger->snapshot->vms[vm].spec->needs.pinned);
    g_string_append_printf(text, ")%s", rules);
    for (int host = 0; host < ledger->host_count; host++) {
        Refusal refusal;

        if (ledger->hosts[host].state == HOST_UP &&
            !suitability_allows(failover_suitability(ledger->failover), vm, host) &&
            !eligibility_can_restart(ledger, vm, host, &refusal)) {
            g_autofree char *why = refusal_text(ledger, &refusal);

            g_string_append_printf(text, "; %s", why);
            break;
        }
    }
    return g_string_free(text, false);
}

char *refusal_shortfall_text(const Ledger *ledger)
{
    const Shortfall *shortfall = failover_shortfall(ledger->failover);

    if (shortfall->kind == SHORTFALL_HOSTS)
        return g_strdup_printf("with %d host%s up, none would be left", shortfall->up_count,
                               plural(shortfall->up_count));
    if (shortfall->kind == SHORTFALL_UNPROVED)
        return g_strdup_printf("room is tight, and there are too many ways of losing %d hosts to "
                               "try them all",
                               ledger->settings->failover);

    g_autofree char *lost = lost_text(ledger, shortfall->lost);
    if (shortfall->kind == SHORTFALL_MEMORY)
        return g_strdup_printf("%s would need %s and the other hosts have %s left to allocate",
                               lost, units_size(shortfall->need_bytes).text,
                               units_size(shortfall->have_bytes).text);

    g_autofree char *blocked = unplaced_vm_text(ledger, shortfall->vm);
    if (shortfall->stopped)
        return g_strdup_printf(
            "%s might still fit, but the search stopped at its budget with no place for %s", lost,
            blocked);
    if (ledger->vms[shortfall->vm].pooled)
        return g_strdup_printf("%s would not all fit: no other host could take %s", lost, blocked);
    return g_strdup_printf(
        "%s would need %s, and though the other hosts have %s left, none could take %s", lost,
        units_size(shortfall->need_bytes).text, units_size(shortfall->have_bytes).text, blocked);
}

static char *failover_text(const Ledger *ledger, const char *vm, const char *host)
{
    g_autofree char *shortfall = refusal_shortfall_text(ledger);

    if (vm)
        return g_strdup_printf("%s on %s would give up failover capacity: %s", vm, host, shortfall);
    return g_strdup_printf("without %s there would be no failover capacity: %s", host, shortfall);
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
