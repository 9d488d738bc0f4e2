#include "base/units.h"
#include "planner/ledger/eligibility.h"
#include "planner/ledger/failover_private.h"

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

    for (int n = 0; n < rules_count_of(rules, vm); n++) {
        const Rule *rule = rules->all[rules_nth_of(rules, vm, n)].rule;

        if (rule->hard)
            g_string_append_printf(text, "%s rule %s", text->len ? " and" : " within", rule->name);
    }
    return g_string_free(text, false);
}

/* Its size, and whatever else about it narrows the choice of a host. */
static char *stuck_vm_text(const Failover *failover, int vm)
{
    const Ledger *ledger = failover->ledger;
    const LedgerVm *v = &ledger->vms[vm];
    g_autofree char *rules = hard_rules_text(ledger->rules, vm);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s (%s%s, %d vCPU%s", ledger_vm_name(ledger, vm),
                    units_size(v->memory_bytes).text, v->pooled ? " in hugepages" : "", v->vcpus,
                    v->vcpus == 1 ? "" : "s");
    if (v->pinned)
        g_string_append_printf(text, " pinned to %s", ledger->snapshot->vms[vm].spec->needs.pinned);
    g_string_append_printf(text, ")%s", rules);
    for (int host = 0; host < ledger->host_count; host++) {
        Refusal refusal;

        if (ledger->hosts[host].state == HOST_UP && !failover_suits(failover, vm, host) &&
            !eligibility_can_restart(ledger, vm, host, &refusal)) {
            g_autofree char *why = refusal_text(ledger, &refusal);

            g_string_append_printf(text, "; %s", why);
            break;
        }
    }
    return g_string_free(text, false);
}

char *failover_shortfall_text(const Failover *failover)
{
    const Ledger *ledger = failover->ledger;
    const Shortfall *shortfall = &failover->shortfall;

    if (shortfall->kind == SHORTFALL_HOSTS)
        return g_strdup_printf("with %d host%s up, none would be left", shortfall->up_count,
                               shortfall->up_count == 1 ? "" : "s");
    if (shortfall->kind == SHORTFALL_UNPROVED)
        return g_strdup_printf("room is tight, and there are too many ways of losing %d hosts to "
                               "try them all",
                               ledger->settings->failover);

    g_autofree char *lost = lost_text(ledger, shortfall->lost);
    if (shortfall->kind == SHORTFALL_MEMORY)
        return g_strdup_printf("%s would need %s and the other hosts have %s left to allocate",
                               lost, units_size(shortfall->need_bytes).text,
                               units_size(shortfall->have_bytes).text);

    g_autofree char *blocked = stuck_vm_text(failover, shortfall->vm);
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
