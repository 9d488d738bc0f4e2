#include "policies/auto/account.h"

#include "policies/auto/contention.h"
#include "policies/auto/move_cost.h"
#include "policies/auto/relief.h"
#include "policies/auto/saving.h"
#include "policies/auto/trade.h"

G_GNUC_PRINTF(2, 3)
static void say(GPtrArray *lines, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(lines, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static char *divergence_text(const Ledger *ledger, int vm)
{
    return g_strdup_printf(
        "%s rewrites its memory at %s and it would be copied at %s, so its move "
        "would not converge",
        ledger_vm_name(ledger, vm),
        units_rate((int64_t)MIN(ledger->snapshot->vms[vm].dirty_bytes_per_s, PIB)).text,
        units_rate((int64_t)move_cost_bandwidth(ledger, vm)).text);
}

/* The busiest of a host's VMs that are free to move, or NO_VM. */
static int busiest_free(Ledger *ledger, int host)
{
    int busiest = NO_VM;

    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_OVERLOAD, 0);

        if (!cargo.stuck.code &&
            (busiest == NO_VM ||
             cargo.demand[RESOURCE_CPU] > ledger->vms[busiest].demand[RESOURCE_CPU]))
            busiest = vm;
    }
    return busiest;
}

static char *why_busiest_stays(Ledger *ledger, int host)
{
    int vm = busiest_free(ledger, host);

    if (vm == NO_VM || move_cost_dirty_share(ledger, vm) <= MOST_DIRTY_SHARE)
        return NULL;
    return divergence_text(ledger, vm);
}

char *account_why_overloaded(Ledger *ledger, int host)
{
    double mean = outlook_of(ledger)->hosts[host].demand.mean[HORIZON_SOON];

    if (!relief_is_passing_burst(ledger, host))
        return why_busiest_stays(ledger, host);
    return g_strdup_printf("such bursts have passed before and CPU is forecast at %s; it is "
                           "relieved if this one lasts another window",
                           units_share(ledger_share(ledger, host, RESOURCE_CPU, mean)).text);
}

void account_report_contention(Ledger *ledger)
{
    const SearchRequest request = {.cause = CAUSE_OVERLOAD};

    for (int host = 0; host < ledger->host_count; host++) {
        g_autofree char *what = contention_text(ledger, host);

        if (!what || !ledger_is_measured(ledger, host) || ledger_excess(ledger, host) > 0)
            continue;

        int vm = busiest_free(ledger, host);
        g_autofree char *why = why_busiest_stays(ledger, host);
        if (!why)
            why = vm == NO_VM ? g_strdup("no VM on it may move")
                              : search_obstacles(ledger, vm, &request);
        ledger_report(ledger, (Unresolved){.kind = CAUSE_OVERLOAD, .host = host, .vm = NO_VM},
                      ledger_host_name(ledger, host), "%s, but %s", what, why);
    }
}

static void tell_of_cycle(const Ledger *ledger, int vm, GPtrArray *lines)
{
    const Outlook *outlook = outlook_of(ledger);
    const DailyCycle *cycle = ledger->snapshot->vms[vm].forecast.cycle;
    int peak = 0;

    for (int slot = 1; slot < CYCLE_SLOTS; slot++)
        peak = cycle->slots[slot] > cycle->slots[peak] ? slot : peak;

    int minutes = (int)(peak * CYCLE_SLOT_MS / MINUTE_MS);
    say(lines,
        "It has a daily cycle that peaks at %.2f threads around %02d:%02d UTC, and is expected to "
        "reach %.2f within %s.",
        cycle->mean + daily_cycle_swing(cycle, peak), minutes / 60, minutes % 60,
        outlook->vms[vm].mean[HORIZON_LATER],
        units_duration(outlook->ahead_ms[HORIZON_LATER]).text);
}

static void tell_of_cost(const Ledger *ledger, int vm, GPtrArray *lines)
{
    if (move_cost_dirty_share(ledger, vm) > MOST_DIRTY_SHARE) {
        g_autofree char *why = divergence_text(ledger, vm);

        say(lines, "%s. Only a drain, a rule or the operator moves it.", why);
        return;
    }
    say(lines, "A move would take about %s at %s%s.",
        units_duration((int64_t)ceil(move_cost_seconds(ledger, vm)) * SECOND_MS).text,
        units_rate((int64_t)move_cost_bandwidth(ledger, vm)).text,
        isnan(ledger->snapshot->vms[vm].dirty_bytes_per_s) ? "; its dirty rate is not measured"
                                                           : "");
}

void account_of_vm(Ledger *ledger, int vm, GPtrArray *lines)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const Demand *demand = &outlook_of(ledger)->vms[vm];

    if (ledger->vms[vm].stopped || given->host == NO_HOST)
        return;
    if (given->forecast.observed_ms > 0)
        say(lines, "%s is forecast to use %.2f threads, give or take %.2f, from %s of history.",
            given->spec->name, demand->mean[HORIZON_NOW], sqrt(demand->variance),
            units_duration(given->forecast.observed_ms).text);
    else
        say(lines, "%s has no history, and is taken to use %.2f threads, give or take %.2f.",
            given->spec->name, demand->mean[HORIZON_NOW], sqrt(demand->variance));
    if (demand_has_cycle(ledger->snapshot, given))
        tell_of_cycle(ledger, vm, lines);
    tell_of_cost(ledger, vm, lines);
}

static void tell_of_evenness(const Ledger *ledger, int host, GPtrArray *lines)
{
    g_auto(Spread) spread = spread_make(ledger);
    Resource resource = spread_furthest(&spread, host);

    say(lines, "It is furthest from the mean in %s: %s against %s, %s the tolerance of %s.",
        refusal_resource_word(resource), units_share(spread_load(&spread, host, resource)).text,
        units_share(spread_fair_load(&spread, host, resource)).text,
        spread_is_outside(&spread, host) ? "outside" : "within",
        units_share(ledger->settings->tolerance).text);
}

void account_of_host(Ledger *ledger, int host, GPtrArray *lines)
{
    const Outlook *outlook = outlook_of(ledger);
    const HostOutlook *h = &outlook->hosts[host];
    g_autofree char *contended = contention_text(ledger, host);

    if (!ledger_is_measured(ledger, host))
        return;
    say(lines,
        "Over the next %s, the CPU of %s is forecast at %s, give or take %s. Its risk of overload "
        "is %.1f%%; it takes VMs up to %.1f%% and is relieved above %.1f%%.",
        units_duration(outlook->ahead_ms[HORIZON_SOON]).text, ledger_host_name(ledger, host),
        units_share(ledger_share(ledger, host, RESOURCE_CPU, h->demand.mean[HORIZON_SOON])).text,
        units_share(ledger_share(ledger, host, RESOURCE_CPU, sqrt(h->demand.variance))).text,
        100 * outlook_risk(ledger, host, &h->demand, HORIZON_SOON),
        100 * outlook_allowed_risk(ledger, STANDARD_ADMIT),
        100 * outlook_allowed_risk(ledger, STANDARD_KEEP));
    if (contended)
        say(lines, "%s.", contended);
    if (ledger->settings->power.enabled)
        say(lines, "With headroom for bursts it is %s full, and the cluster %s.",
            units_share(h->fill).text, h->spare ? "has room to do without it" : "needs it on");
    if (!ledger->settings->power.enabled || saving_choose_spares(ledger))
        tell_of_evenness(ledger, host, lines);
}

char *account_of_move(Ledger *ledger, const Cargo *cargo, int host)
{
    if (ledger->settings->power.enabled && !saving_choose_spares(ledger))
        return g_strdup("hosts are being packed to save energy, so load is not evened out");
    if (outlook_of(ledger)->short_lived)
        return g_strdup("VMs come and go so fast that load is evened out by placing the new ones");

    g_auto(Spread) spread = spread_make(ledger);
    Vector amounts = spread_cargo_amounts(ledger, cargo);
    double gain = spread_gain(&spread.hosts[cargo->from], &amounts, -1) +
                  spread_gain(&spread.hosts[host], &amounts, 1);

    if (gain <= LOAD_EPSILON)
        return g_strdup("load would be no more even");
    if (!spread_is_called_for(&spread, &amounts, cargo->from, host))
        return g_strdup_printf("it would bring neither host nearer to the tolerance of %s",
                               units_share(ledger->settings->tolerance).text);

    bool pays =
        gain / move_cost_effort(ledger, cargo) >= trade_least_worth(&spread, cargo->from, host);
    return g_strdup_printf("it would remove %s of the two hosts' imbalance%s",
                           units_share(gain / spread_imbalance(&spread, cargo->from, host)).text,
                           pays ? "" : ", which is too little for its cost");
}
