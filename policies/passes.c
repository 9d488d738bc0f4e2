#include "policies/passes.h"

#include "base/units.h"
#include "planner/ledger/priority.h"

const SearchRequest PLAIN_OVERLOAD_REQUEST = {
    .cause = CAUSE_OVERLOAD,
    .waivers = WAIVE_FAILOVER | WAIVE_SOFT_RULES,
    .power_on = true,
};

double passes_busiest_first(const Ledger *ledger, int vm, void *data G_GNUC_UNUSED)
{
    return -ledger->vms[vm].demand[ledger_scarcest(ledger, ledger->vms[vm].host)];
}

double passes_idle_watts(const Ledger *ledger, int host, void *data G_GNUC_UNUSED)
{
    return host_watts(ledger->snapshot->hosts[host].spec, 0);
}

void passes_relieve(Ledger *ledger)
{
    g_autoptr(GArray) hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host) && ledger_excess(ledger, host) > 0)
            ranking_add(hosts, host, -ledger_load(ledger, host, ledger_scarcest(ledger, host)));
    ranking_sort(hosts);
    for (guint n = 0; n < hosts->len; n++)
        relieve_host(ledger, ranking_at(hosts, n), &PLAIN_OVERLOAD_REQUEST, NULL);
}

GArray *passes_lightest_first(const Ledger *ledger)
{
    GArray *hosts = ranking_new();

    for (int host = 0; ledger->settings->power.enabled && host < ledger->host_count; host++) {
        const LedgerHost *h = &ledger->hosts[host];

        if (ledger_is_measured(ledger, host) && h->power_actions == 0 &&
            ledger_excess(ledger, host) == 0)
            ranking_add(hosts, host,
                        ledger_load(ledger, host, RESOURCE_CPU) - 4 * (h->vm_count == 0) -
                            2 * ledger->snapshot->hosts[host].surplus +
                            8 * priority_level_of_host(ledger, host));
    }
    ranking_sort(hosts);
    return hosts;
}

static bool is_staying(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                       const void *data G_GNUC_UNUSED)
{
    const Host *given = &ledger->snapshot->hosts[host];

    return !given->surplus && !given->booting;
}

bool passes_empty(Ledger *ledger, int host)
{
    static const SearchRequest request = {.cause = CAUSE_ENERGY, .wanted = is_staying};

    return search_empty_host(ledger, host, &request, false, NULL);
}

void passes_commit_underloaded(Ledger *ledger, int host, HostLoad load, const char *suffix)
{
    const Threshold *limits = ledger->hosts[host].thresholds.of;

    ledger_commit(ledger,
                  "%s is underloaded and can be powered off: CPU at %s and memory at %s, "
                  "below the low thresholds of %s and %s%s",
                  ledger_host_name(ledger, host), units_share(load.of[RESOURCE_CPU]).text,
                  units_share(load.of[RESOURCE_MEMORY]).text,
                  units_share(limits[RESOURCE_CPU].low).text,
                  units_share(limits[RESOURCE_MEMORY].low).text, suffix);
}

void passes_power_off_underloaded(Ledger *ledger, bool surplus_only, const char *suffix)
{
    g_autoptr(GArray) hosts = passes_lightest_first(ledger);

    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        HostLoad load = ledger_host_load(ledger, host);

        if ((surplus_only && !ledger->snapshot->hosts[host].surplus) ||
            !ledger_is_underloaded(ledger, host) || !passes_empty(ledger, host))
            continue;
        passes_commit_underloaded(ledger, host, load, suffix);
    }
}

void passes_explain_host_of_vm(Ledger *ledger, int vm, GPtrArray *lines)
{
    if (ledger->vms[vm].host != NO_HOST && !ledger->vms[vm].stopped)
        ledger->policy->explain_host(ledger, ledger->vms[vm].host, lines);
}
