#include "policies/auto/consolidate.h"

#include "policies/auto/account.h"

/* Trying is dear, so a round gives up after so many hosts that could not be emptied. */
#define MOST_FAILURES 4

/* Watts curves are rough, so a host must be this much more efficient to be woken for others. */
#define WORTHWHILE_EFFICIENCY 0.9

/* Targets are admitted for an hour ahead, and their load seldom turns just as that ends. */
#define LEAST_HOLD_MS (2 * LATER_MS)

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

/* A curve is read where the host would run, which is far from full if memory binds. */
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

/* Of Ranked: the hosts that are up, those most worth switching off first. */
static GArray *rank_for_leaving(const Ledger *ledger)
{
    GArray *hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_UP)
            continue;

        double fill = MIN(projection_of(ledger)->hosts[host].fill, 1);
        double habit = ledger->snapshot->hosts[host].surplus ? 2 : 1;
        ranking_add(hosts, host, -inefficiency(ledger, host) * (2 - fill) * habit);
    }
    ranking_sort(hosts);
    return hosts;
}

static bool stays_for_good(const Ledger *ledger, int host)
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
    g_autoptr(GArray) hosts = rank_for_leaving(ledger);
    int count = ledger->up_count, floor = MAX(settings->power.min_hosts_on, settings->failover + 1);
    double largest_bytes = 0;
    bool roomy = false;

    for (int host = 0; host < ledger->host_count; host++) {
        projection_of(ledger)->hosts[host].spare = false;
        projection_of(ledger)->hosts[host].passed_over = false;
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

        bool needless = amounts_cover(rest, load);
        h->spare = needless && count > floor && !stays_for_good(ledger, host) &&
                   rest.allocated - settings->failover * largest_bytes >= load.allocated;
        roomy |= needless && !h->spare;
        if (h->spare) {
            kept = rest;
            count--;
        }
    }
    if (!roomy)
        return false;
    for (guint n = 0; n < hosts->len; n++)
        if (projection_of(ledger)->hosts[ranking_at(hosts, n)].spare)
            return false;
    return true;
}

/* Switching off */

/* What the steps that are not yet committed come to. */
typedef struct {
    Account account;
    double watts; /* saved */
    int64_t holds_ms;
} EnergyTradeoff;

static double slope_of(const Ledger *ledger, int host)
{
    double limit = projection_of(ledger)->hosts[host].limit[RESOURCE_CPU];

    return (watts_with(ledger, host, limit) - watts_with(ledger, host, 0)) / limit;
}

/* Takes each curve as a straight line. */
static double watts_saved(const Ledger *ledger, const Action *action)
{
    if (action->type != ACTION_MIGRATE)
        return (action->type == ACTION_POWER_OFF ? 1 : -1) * watts_with(ledger, action->to, 0);
    return projection_of(ledger)->vms[action->vm].mean[HORIZON_NOW] *
           (slope_of(ledger, action->from) - slope_of(ledger, action->to));
}

/* Until the first of the steps' targets would have been overloaded; see last_week_calm_ms(). */
static int64_t calm_ms(const Ledger *ledger, int days_ago)
{
    int64_t least_ms = DAY_MS;

    for (Mark n = ledger->committed; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;

        if (action->vm != NO_VM)
            least_ms =
                last_week_calm_ms(projection_of(ledger)->week, action->to, days_ago, least_ms);
    }
    return least_ms;
}

/*
 * How long the targets are likely to carry their new load: as long as they could have from this
 * time on earlier days. It is the harmonic mean, since each early end wastes the moves. On the
 * first day, it is as long again as they could have so far.
 */
static int64_t likely_hold_ms(const Ledger *ledger)
{
    int64_t watched_ms = projection_of(ledger)->watched_ms;
    int days = (int)MIN(watched_ms / DAY_MS, HISTORY_DAYS);
    double ends_per_ms = 0;

    if (watched_ms == 0)
        return DAY_MS;
    for (int day = MIN(days, 1); day <= days; day++) {
        int64_t ms = calm_ms(ledger, day);

        ends_per_ms += 1.0 / (double)MAX(MIN(ms, watched_ms), LEAST_HOLD_MS);
    }
    return llround(MAX(days, 1) / ends_per_ms / MINUTE_MS) * MINUTE_MS;
}

/* `watts` are saved besides those of the steps. */
static EnergyTradeoff weigh_steps(const Ledger *ledger, double watts)
{
    EnergyTradeoff tradeoff = {account_of_steps(ledger, ledger->committed), watts,
                               likely_hold_ms(ledger)};

    for (Mark n = ledger->committed; n < ledger_mark(ledger); n++)
        tradeoff.watts += watts_saved(ledger, &ledger_step(ledger, n)->action);
    tradeoff.account.gain =
        account_price(ledger, GAIN_ENERGY) * tradeoff.watts * (double)tradeoff.holds_ms / SECOND_MS;
    return tradeoff;
}

/* Commits the steps if they pay. The motive says what they save. */
static bool commit_if_it_pays(Ledger *ledger, const char *change)
{
    EnergyTradeoff tradeoff = weigh_steps(ledger, 0);

    if (!account_pays(&tradeoff.account))
        return false;

    g_autofree char *cost = account_cost_text(&tradeoff.account);
    return ledger_commit(ledger, "%s is forecast to save about %.0f W for %s, and costs %s", change,
                         tradeoff.watts, units_duration(tradeoff.holds_ms).text, cost);
}

static bool is_staying(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                       const void *data G_GNUC_UNUSED)
{
    return !projection_of(ledger)->hosts[host].passed_over;
}

static const SearchRequest EMPTYING = {.cause = CAUSE_ENERGY, .wanted = is_staying};

static bool empty(Ledger *ledger, int host)
{
    return search_empty_host(ledger, host, &EMPTYING, false, NULL);
}

/* Proving failover room for each move is dear, so the moves are first tried without that. */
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
    bool pays = ledger->hosts[host].vm_count == 0 && account_pays(&tradeoff.account);

    ledger_undo(ledger, ledger->committed);
    return pays;
}

static bool switch_off(Ledger *ledger, int host)
{
    if ((ledger->failover && !might_pay(ledger, host)) || !empty(ledger, host))
        return false;

    g_autofree char *change = g_strdup_printf("switching %s off", ledger_host_name(ledger, host));
    if (commit_if_it_pays(ledger, change))
        return true;
    ledger_undo(ledger, ledger->committed);
    return false;
}

static bool could_go(Ledger *ledger, int host)
{
    if (!ledger_may_power_off(ledger, host, CAUSE_ENERGY, NULL) ||
        ledger->hosts[host].leaving_count > 0 || ledger->hosts[host].vm_count > ledger->moves_left)
        return false;
    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_ENERGY, 0);

        if (group.blocked.code || account_diverging(ledger, &group) != NO_VM)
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

/* Less the memory that failover room takes at the least. */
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

/* Whether the room on the other hosts adds up to enough. */
static bool might_fit(const Ledger *ledger, int host, Amounts room)
{
    Amounts need = held_by(ledger, host);

    amounts_add(&room, room_on(ledger, host), -1);
    return amounts_cover(room, need) || ledger->hosts[host].vm_count == 0;
}

static void switch_off_spares(Ledger *ledger, const GArray *hosts)
{
    Amounts room = room_on_all(ledger);
    int failures = 0;

    for (guint n = 0; n < hosts->len && failures < MOST_FAILURES + (int)n / 8; n++) {
        int host = ranking_at(hosts, n);

        HostProjection *h = &projection_of(ledger)->hosts[host];
        bool gone = false;

        if (might_fit(ledger, host, room) && could_go(ledger, host)) {
            gone = switch_off(ledger, host);
            failures += !gone;
        }

        /* Filling a spare host in order to empty a fuller one would only make two change places. */
        h->passed_over = h->spare && !gone;
        if (gone || h->spare)
            amounts_add(&room, size_of(ledger, host), -1);
    }
}

static int most_efficient_sleeper(const Ledger *ledger)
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

/* Wakes one host in place of a few that are less efficient. */
static bool replace_some(Ledger *ledger, const GArray *hosts)
{
    int sleeper = most_efficient_sleeper(ledger);
    g_autoptr(GString) names = g_string_new(NULL);

    if (sleeper == NO_HOST || !ledger_power_on(ledger, sleeper, CAUSE_ENERGY, NULL))
        return false;

    double worthwhile = inefficiency(ledger, sleeper) / WORTHWHILE_EFFICIENCY;
    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);

        if (inefficiency(ledger, host) < worthwhile || !could_go(ledger, host))
            continue;
        if (!empty(ledger, host))
            break;
        g_string_append_printf(names, "%s%s", names->len ? " and " : "",
                               ledger_host_name(ledger, host));

        g_autofree char *change = g_strdup_printf("running the more efficient %s in place of %s",
                                                  ledger_host_name(ledger, sleeper), names->str);
        if (ledger->hosts[sleeper].vm_count > 0 && commit_if_it_pays(ledger, change))
            return true;
    }
    ledger_undo(ledger, ledger->committed);
    return false;
}

void consolidate_run(Ledger *ledger)
{
    g_autoptr(GArray) hosts = rank_for_leaving(ledger);
    Mark mark = ledger_mark(ledger);

    switch_off_spares(ledger, hosts);
    if (ledger_mark(ledger) > mark)
        return;
    while (replace_some(ledger, hosts))
        continue;
}
