#include "policies/auto/consolidate.h"

#include "planner/ledger/priority.h"
#include "policies/auto/cost.h"

/* Each attempt is expensive, so a round stops after this many hosts could not be emptied. */
#define MAX_FAILURES 4

/* Power curves are rough, so a replacement host must need at most this share of the power. */
#define WORTHWHILE_EFFICIENCY 0.9

/* Targets are admitted on an hour's forecast, and their load seldom turns just as that ends. */
#define MIN_HOLD_MS (2 * LATER_MS)

static Amounts held_by(const Ledger *ledger, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];

    return (Amounts){
        projection_cpu_fill(ledger, host, &h->demand, RISK_ADMIT) * h->limit[RESOURCE_CPU],
        h->demand.mean[HORIZON_LATER],
        ledger->hosts[host].used[RESOURCE_MEMORY],
        (double)ledger->hosts[host].allocated_bytes,
    };
}

static Amounts size_of(const Ledger *ledger, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];

    return (Amounts){h->limit[RESOURCE_CPU], h->limit[RESOURCE_CPU], h->limit[RESOURCE_MEMORY],
                     (double)ledger->hosts[host].allocatable_bytes};
}

static void amounts_add(Amounts *sum, Amounts part, int sign)
{
    sum->cpu += sign * part.cpu;
    sum->busy += sign * part.busy;
    sum->memory += sign * part.memory;
    sum->allocated += sign * part.allocated;
}

static bool amounts_cover(Amounts have, Amounts need)
{
    double slack = 1 + LOAD_EPSILON;

    return have.cpu * slack >= need.cpu && have.memory * slack >= need.memory &&
           have.allocated * slack >= need.allocated;
}

static Amounts held_by_all(const Ledger *ledger)
{
    Amounts held = {0};

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger->hosts[host].state == HOST_UP)
            amounts_add(&held, held_by(ledger, host), 1);
    return held;
}

static double watts_with(const Ledger *ledger, int host, double cpu)
{
    return host_watts(ledger->snapshot->hosts[host].spec,
                      ledger_share(ledger, host, RESOURCE_CPU, cpu));
}

/* Reads each power curve at the CPU load that the host would run at, low if memory is scarcer. */
void consolidate_rate_hosts(const Ledger *ledger)
{
    Projection *projection = projection_of(ledger);
    Amounts load = held_by_all(ledger);

    amounts_add(&load, projection_waiting(ledger), 1);
    for (int host = 0; host < ledger->host_count; host++) {
        HostProjection *h = &projection->hosts[host];
        Amounts size = size_of(ledger, host);
        double hosts = MAX(MAX(load.cpu, LOAD_EPSILON) / size.cpu, load.memory / size.memory);

        hosts = MAX(hosts, load.allocated / MAX(size.allocated, 1));
        h->packed_watts = MAX(watts_with(ledger, host, load.busy / hosts), 1);
        h->inefficiency = h->packed_watts * hosts;
    }
}

static double inefficiency(const Ledger *ledger, int host)
{
    return projection_of(ledger)->hosts[host].inefficiency;
}

/* Ranks the hosts that are up, those most worth powering off first. Each level of priority halves
 * that worth. */
static GArray *rank_for_power_off(const Ledger *ledger)
{
    GArray *hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_UP)
            continue;

        double fill = MIN(projection_of(ledger)->hosts[host].fill, 1);
        double hold_weight = ledger->snapshot->hosts[host].surplus ? 2 : 1;
        double weight = ldexp(hold_weight, -priority_level_of_host(ledger, host));
        ranking_add(hosts, host, -inefficiency(ledger, host) * (2 - fill) * weight);
    }
    ranking_sort(hosts);
    return hosts;
}

static bool must_stay_on(const Ledger *ledger, int host)
{
    if (!ledger->snapshot->hosts[host].spec->can_power || ledger->hosts[host].stopped_count > 0)
        return true;
    LEDGER_EACH_VM (ledger, host, vm)
        if (ledger->snapshot->vms[vm].spec->movable != MOVABLE_ALWAYS)
            return true;
    return false;
}

bool consolidate_choose_spares(Ledger *ledger)
{
    const Settings *settings = ledger->settings;
    Amounts load = held_by_all(ledger), kept = {0};
    g_autoptr(GArray) hosts = rank_for_power_off(ledger);
    int count = ledger->up_count, floor = MAX(settings->power.min_hosts_on, settings->failover + 1);
    double largest_bytes = 0;
    bool overprovisioned = false;

    for (int host = 0; host < ledger->host_count; host++) {
        projection_of(ledger)->hosts[host].spare = false;
        projection_of(ledger)->hosts[host].empty_failed = false;
    }
    for (guint n = 0; n < hosts->len; n++) {
        Amounts size = size_of(ledger, ranking_at(hosts, n));

        amounts_add(&kept, size, 1);
        largest_bytes = MAX(largest_bytes, size.allocated);
    }
    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        HostProjection *h = &projection_of(ledger)->hosts[host];
        Amounts rest = kept;

        amounts_add(&rest, size_of(ledger, host), -1);

        bool unneeded = amounts_cover(rest, load);
        h->spare = unneeded && count > floor && !must_stay_on(ledger, host) &&
                   rest.allocated - settings->failover * largest_bytes >= load.allocated;
        overprovisioned |= unneeded && !h->spare;
        if (h->spare) {
            kept = rest;
            count--;
        }
    }
    return overprovisioned && count == ledger->up_count;
}

/* Powering off */

/* The cost and the energy saving of the uncommitted steps. */
typedef struct {
    CostBenefit estimate;
    double watts; /* saved */
    int64_t holds_ms;
} EnergyTradeoff;

static double slope_of(const Ledger *ledger, int host)
{
    double limit = projection_of(ledger)->hosts[host].limit[RESOURCE_CPU];

    return (watts_with(ledger, host, limit) - watts_with(ledger, host, 0)) / limit;
}

/* Treats each power curve as a straight line. */
static double watts_saved(const Ledger *ledger, const Action *action)
{
    const ActionKind *kind = &action_kinds[action->type];

    if (kind->power != POWER_CHANGE_NONE)
        return (kind->power == POWER_CHANGE_OFF ? 1 : -1) * watts_with(ledger, action->to, 0);
    g_assert(kind->has_vm && kind->has_source); /* consolidation only migrates and changes power */
    return projection_of(ledger)->vms[action->vm].mean[HORIZON_NOW] *
           (slope_of(ledger, action->from) - slope_of(ledger, action->to));
}

/* Returns the shortest last_week_safe_ms() among the targets of the uncommitted steps. */
static int64_t safe_ms(const Ledger *ledger, int days_ago)
{
    int64_t least_ms = DAY_MS;

    for (Mark n = ledger->committed; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action_kinds[action->type].has_vm)
            least_ms =
                last_week_safe_ms(projection_of(ledger)->week, action->to, days_ago, least_ms);
    }
    return least_ms;
}

/*
 * Estimates how long the targets can carry their new load, from how long they could have from this
 * time on earlier days. It takes the harmonic mean, since each early overload wastes the moves. On
 * the first day it looks back from now instead, and expects as long again.
 */
static int64_t likely_hold_ms(const Ledger *ledger)
{
    int64_t observed_ms = projection_of(ledger)->observed_ms;
    int days = (int)MIN(observed_ms / DAY_MS, HISTORY_DAYS);
    double ends_per_ms = 0;

    if (observed_ms == 0)
        return DAY_MS;
    for (int day = MIN(days, 1); day <= days; day++) {
        int64_t ms = safe_ms(ledger, day);

        ends_per_ms += 1.0 / (double)MAX(MIN(ms, observed_ms), MIN_HOLD_MS);
    }
    return llround(MAX(days, 1) / ends_per_ms / MINUTE_MS) * MINUTE_MS;
}

/* Weighs the uncommitted steps. `watts` is a saving to count on top of theirs. */
static EnergyTradeoff weigh_steps(const Ledger *ledger, double watts)
{
    EnergyTradeoff tradeoff = {cost_of_steps(ledger, ledger->committed), watts,
                               likely_hold_ms(ledger)};

    for (Mark n = ledger->committed; n < ledger_mark(ledger); n++)
        tradeoff.watts += watts_saved(ledger, &ledger_step(ledger, n)->action);
    tradeoff.estimate.gain = cost_gain_price(ledger, GAIN_ENERGY) * tradeoff.watts *
                             (double)tradeoff.holds_ms / SECOND_MS;
    return tradeoff;
}

/* Commits the steps if they pay, with a reason that gives the saving. */
static bool commit_if_it_pays(Ledger *ledger, const char *change)
{
    EnergyTradeoff tradeoff = weigh_steps(ledger, 0);

    if (!cost_is_repaid(&tradeoff.estimate))
        return false;

    g_autofree char *cost = cost_text(&tradeoff.estimate);
    return ledger_commit(ledger, "%s is forecast to save about %.0f W for %s, and costs %s", change,
                         tradeoff.watts, units_duration(tradeoff.holds_ms).text, cost);
}

static bool is_staying(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                       const void *data G_GNUC_UNUSED)
{
    return !projection_of(ledger)->hosts[host].empty_failed;
}

static const SearchRequest EMPTYING = {.cause = CAUSE_ENERGY, .wanted = is_staying};

/* Proving N+1 capacity for each move is expensive, so this tries the moves without it first. */
static bool might_pay(Ledger *ledger, int host)
{
    g_autoptr(GArray) vms = ledger_residents(ledger, host);

    for (guint n = 0; n < vms->len; n++) {
        int vm = g_array_index(vms, int, n);

        if (ledger->vms[vm].host != host)
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_ENERGY, 0);
        int to = search_target(ledger, &group, &EMPTYING);
        if (to == NO_HOST || !ledger_move(ledger, vm, to, CAUSE_ENERGY, 0, NULL))
            break;
    }

    EnergyTradeoff tradeoff = weigh_steps(ledger, watts_with(ledger, host, 0));
    bool pays = ledger->hosts[host].vm_count == 0 && cost_is_repaid(&tradeoff.estimate);

    ledger_undo(ledger, ledger->committed);
    return pays;
}

static bool power_off(Ledger *ledger, int host)
{
    if ((ledger->failover && !might_pay(ledger, host)) ||
        !search_empty_host(ledger, host, &EMPTYING, false, NULL))
        return false;

    g_autofree char *change = g_strdup_printf("powering off %s", ledger_host_name(ledger, host));
    if (commit_if_it_pays(ledger, change))
        return true;
    ledger_undo(ledger, ledger->committed);
    return false;
}

static bool can_be_emptied(Ledger *ledger, int host)
{
    if (!ledger_may_power_off(ledger, host, CAUSE_ENERGY, NULL) ||
        ledger->hosts[host].leaving_count > 0 || ledger->hosts[host].vm_count > ledger->moves_left)
        return false;
    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_ENERGY, 0);

        if (group.blocked.code || cost_diverging_vm(ledger, &group) != NO_VM)
            return false;
    }
    return true;
}

static Amounts room_on(const Ledger *ledger, int host)
{
    Amounts room = size_of(ledger, host);

    amounts_add(&room, held_by(ledger, host), -1);
    return (Amounts){MAX(room.cpu, 0), MAX(room.busy, 0), MAX(room.memory, 0),
                     MAX(room.allocated, 0)};
}

/* Returns the free room on all hosts, less the minimum memory that N+1 capacity reserves. */
static Amounts room_on_all(const Ledger *ledger)
{
    Amounts room = {0};

    double smallest_bytes = G_MAXDOUBLE;

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger_is_measured(ledger, host))
            amounts_add(&room, room_on(ledger, host), 1);
        if (ledger->hosts[host].state == HOST_UP)
            smallest_bytes = MIN(smallest_bytes, size_of(ledger, host).allocated);
    }
    room.allocated -= ledger->settings->failover * smallest_bytes;
    return room;
}

/* Whether the total room on the other hosts covers this host's load. */
static bool might_fit(const Ledger *ledger, int host, Amounts room)
{
    Amounts need = held_by(ledger, host);

    amounts_add(&room, room_on(ledger, host), -1);
    return amounts_cover(room, need) || ledger->hosts[host].vm_count == 0;
}

static void power_off_spares(Ledger *ledger, const GArray *hosts)
{
    Amounts room = room_on_all(ledger);
    int failures = 0;

    for (guint n = 0; n < hosts->len && failures < MAX_FAILURES + (int)n / 8; n++) {
        int host = ranking_at(hosts, n);

        HostProjection *h = &projection_of(ledger)->hosts[host];
        bool gone = false;

        if (might_fit(ledger, host, room) && can_be_emptied(ledger, host)) {
            gone = power_off(ledger, host);
            failures += !gone;
        }

        /* Filling a spare host to empty a fuller one would only swap the two hosts' roles. */
        h->empty_failed = h->spare && !gone;
        if (gone || h->spare)
            amounts_add(&room, size_of(ledger, host), -1);
    }
}

static int most_efficient_off_host(const Ledger *ledger)
{
    int best = NO_HOST;
    double least = INFINITY;

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_OFF)
            continue;

        double watts = inefficiency(ledger, host);
        if (watts < least && ledger_may_power_on(ledger, host, CAUSE_ENERGY, NULL)) {
            least = watts;
            best = host;
        }
    }
    return best;
}

/* Powers on one host to replace one or more that are less efficient. */
static bool replace_some(Ledger *ledger, const GArray *hosts)
{
    int off_host = most_efficient_off_host(ledger);
    g_autoptr(GString) names = g_string_new(NULL);

    if (off_host == NO_HOST || !ledger_power_on(ledger, off_host, CAUSE_ENERGY, NULL))
        return false;

    double worthwhile = inefficiency(ledger, off_host) / WORTHWHILE_EFFICIENCY;
    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);

        if (inefficiency(ledger, host) < worthwhile || !can_be_emptied(ledger, host))
            continue;
        if (!search_empty_host(ledger, host, &EMPTYING, false, NULL))
            break;
        g_string_append_printf(names, "%s%s", names->len ? " and " : "",
                               ledger_host_name(ledger, host));

        g_autofree char *change = g_strdup_printf("running the more efficient %s in place of %s",
                                                  ledger_host_name(ledger, off_host), names->str);
        if (ledger->hosts[off_host].vm_count > 0 && commit_if_it_pays(ledger, change))
            return true;
    }
    ledger_undo(ledger, ledger->committed);
    return false;
}

void consolidate_run(Ledger *ledger)
{
    g_autoptr(GArray) hosts = rank_for_power_off(ledger);
    Mark mark = ledger_mark(ledger);

    power_off_spares(ledger, hosts);
    if (ledger_mark(ledger) > mark)
        return;
    while (replace_some(ledger, hosts))
        continue;
}
