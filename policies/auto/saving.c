#include "policies/auto/saving.h"

#include "policies/auto/move_cost.h"

/* Switching off must pay for its moves and the next boot within this time. */
#define PAYBACK_S 3600

/* What a migration adds to the draw of its two hosts, as a share of its source's. */
#define MIGRATION_DRAW 0.2

/* A round gives up after so many hosts that could not be emptied. */
#define MOST_FAILURES 4

/* One host that is woken may replace this many, if it is this much more efficient. */
#define MOST_REPLACED 3
#define WORTHWHILE_EFFICIENCY 0.9

/* Bursts may need only this share of their headroom among other VMs. */
#define POOLING 0.9

/* Chains of moves are dear to look for, so there must be this many times the CPU to spare. */
#define AMPLE_ROOM 1.5

static Amounts held_by(const Ledger *ledger, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];

    return (Amounts){
        outlook_cpu_fill(ledger, host, &h->demand, STANDARD_PACK) * h->limit[RESOURCE_CPU],
        h->demand.mean[HORIZON_LATER],
        ledger->hosts[host].used[RESOURCE_MEMORY],
        (double)ledger->hosts[host].allocated_bytes,
    };
}

static Amounts size_of(const Ledger *ledger, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];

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
void saving_rate_hosts(const Ledger *ledger)
{
    Outlook *outlook = outlook_of(ledger);
    Amounts load = held_by_all(ledger);

    amounts_add(&load, outlook->waiting, 1);
    for (int host = 0; host < ledger->host_count; host++) {
        HostOutlook *h = &outlook->hosts[host];
        Amounts size = size_of(ledger, host);
        double hosts = MAX(MAX(load.cpu, LOAD_EPSILON) / size.cpu, load.memory / size.memory);

        hosts = MAX(hosts, load.allocated / MAX(size.allocated, 1));
        h->packed_watts = MAX(watts_with(ledger, host, load.busy / hosts), 1);
        h->inefficiency = h->packed_watts * hosts;
    }
}

static double inefficiency(const Ledger *ledger, int host)
{
    return outlook_of(ledger)->hosts[host].inefficiency;
}

/* Of Ranked: the hosts that are up, those most worth switching off first. */
static GArray *rank_for_leaving(const Ledger *ledger)
{
    GArray *hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_UP)
            continue;

        double fill = MIN(outlook_of(ledger)->hosts[host].fill, 1);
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

bool saving_choose_spares(Ledger *ledger)
{
    const Settings *settings = ledger->settings;
    Amounts load = held_by_all(ledger), kept = {0};
    g_autoptr(GArray) hosts = rank_for_leaving(ledger);
    int count = ledger->up_count, floor = MAX(settings->power.min_hosts_on, settings->failover + 1);
    double largest_bytes = 0;
    bool roomy = false;

    for (guint n = 0; n < hosts->len; n++) {
        Amounts size = size_of(ledger, ranking_at(hosts, n));

        amounts_add(&kept, size, 1);
        largest_bytes = MAX(largest_bytes, size.allocated);
    }
    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        HostOutlook *h = &outlook_of(ledger)->hosts[host];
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
        if (outlook_of(ledger)->hosts[ranking_at(hosts, n)].spare)
            return false;
    return true;
}

/* Switching off */

typedef struct {
    double watts;  /* saved */
    double joules; /* spent */
} Bargain;

static double slope_of(const Ledger *ledger, int host)
{
    double limit = outlook_of(ledger)->hosts[host].limit[RESOURCE_CPU];

    return (watts_with(ledger, host, limit) - watts_with(ledger, host, 0)) / limit;
}

/* What the steps that are not yet committed come to, taking each curve as a straight line. */
static Bargain reckon(const Ledger *ledger)
{
    const Outlook *outlook = outlook_of(ledger);
    Bargain bargain = {0};

    for (Mark n = ledger->committed; n < ledger_mark(ledger); n++) {
        const Action *action = &ledger_step(ledger, n)->action;
        double boot_s = (double)ledger->snapshot->hosts[action->to].spec->boot_time_ms / SECOND_MS;

        if (action->type == ACTION_MIGRATE) {
            bargain.watts += outlook->vms[action->vm].mean[HORIZON_NOW] *
                             (slope_of(ledger, action->from) - slope_of(ledger, action->to));
            bargain.joules += MIGRATION_DRAW * outlook->hosts[action->from].packed_watts *
                              move_cost_seconds(ledger, action->vm);
        } else {
            bargain.watts +=
                (action->type == ACTION_POWER_OFF ? 1 : -1) * watts_with(ledger, action->to, 0);
            bargain.joules += boot_s * watts_with(ledger, action->to, 0);
        }
    }
    return bargain;
}

static bool pays(Bargain bargain)
{
    return bargain.watts * PAYBACK_S > bargain.joules;
}

/* With `chains`, a VM that fits nowhere may take the place of one that fits elsewhere. */
static bool empty(Ledger *ledger, int host, bool chains)
{
    const SearchRequest request = {.cause = CAUSE_ENERGY, .evictions = chains};

    return search_empty_host(ledger, host, &request, false, NULL);
}

static bool switch_off(Ledger *ledger, int host, bool chains)
{
    HostLoad load = ledger_host_load(ledger, host);
    bool idle = ledger->hosts[host].vm_count == 0;

    if (!empty(ledger, host, chains))
        return false;

    Bargain bargain = reckon(ledger);
    if (!pays(bargain)) {
        ledger_undo(ledger, ledger->committed);
        return false;
    }
    if (idle)
        return ledger_commit(ledger, "%s is empty, and switching it off saves about %.0f W",
                             ledger_host_name(ledger, host), bargain.watts);
    return ledger_commit(ledger,
                         "switching %s off saves about %.0f W: with CPU at %s and memory at %s, "
                         "its VMs fit on the other hosts",
                         ledger_host_name(ledger, host), bargain.watts,
                         units_share(load.of[RESOURCE_CPU]).text,
                         units_share(load.of[RESOURCE_MEMORY]).text);
}

static bool could_go(Ledger *ledger, int host)
{
    if (!ledger_may_switch_off(ledger, host, CAUSE_ENERGY, NULL) ||
        ledger->hosts[host].leaving_count > 0 || ledger->hosts[host].vm_count > ledger->moves_left)
        return false;
    LEDGER_EACH_VM (ledger, host, vm) {
        g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_ENERGY, 0);

        if (cargo.stuck.code || move_cost_diverging(ledger, &cargo) != NO_VM)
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

static Amounts room_on_all(const Ledger *ledger)
{
    Amounts room = {0};

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host))
            amounts_add(&room, room_on(ledger, host), 1);
    return room;
}

/* Whether the room on the other hosts adds up to enough, for a multiple of its CPU. */
static bool might_fit(const Ledger *ledger, int host, Amounts room, double times)
{
    Amounts need = held_by(ledger, host);

    need.cpu *= times;
    amounts_add(&room, room_on(ledger, host), -1);
    return amounts_cover(room, need) || ledger->hosts[host].vm_count == 0;
}

static void switch_off_spares(Ledger *ledger, const GArray *hosts)
{
    Amounts room = room_on_all(ledger);
    int failures = 0, first_failed = NO_HOST;
    Mark mark = ledger_mark(ledger);

    for (guint n = 0; n < hosts->len && failures < MOST_FAILURES + (int)n / 8; n++) {
        int host = ranking_at(hosts, n);

        if (!might_fit(ledger, host, room, POOLING) || !could_go(ledger, host))
            continue;
        if (switch_off(ledger, host, false))
            amounts_add(&room, size_of(ledger, host), -1);
        else if (failures++ == 0)
            first_failed = host;
    }
    if (ledger_mark(ledger) == mark && first_failed != NO_HOST &&
        might_fit(ledger, first_failed, room, AMPLE_ROOM))
        switch_off(ledger, first_failed, true);
}

static int most_efficient_sleeper(const Ledger *ledger)
{
    int best = NO_HOST;
    double least = INFINITY;

    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_OFF)
            continue;

        double watts = inefficiency(ledger, host);
        if (watts < least && ledger_may_wake(ledger, host, CAUSE_ENERGY, NULL)) {
            least = watts;
            best = host;
        }
    }
    return best;
}

/* Wakes one host in place of a few that are less efficient. */
static bool replace_some(Ledger *ledger, const GArray *hosts)
{
    int sleeper = most_efficient_sleeper(ledger), tried = 0;
    g_autoptr(GString) names = g_string_new(NULL);

    if (sleeper == NO_HOST || !ledger_wake(ledger, sleeper, CAUSE_ENERGY, NULL))
        return false;

    double worthwhile = inefficiency(ledger, sleeper) / WORTHWHILE_EFFICIENCY;
    for (guint n = 0; n < hosts->len && tried < MOST_REPLACED; n++) {
        int host = ranking_at(hosts, n);

        if (inefficiency(ledger, host) < worthwhile || !could_go(ledger, host))
            continue;
        tried++;
        if (!empty(ledger, host, false))
            break;
        g_string_append_printf(names, "%s%s", names->len ? " and " : "",
                               ledger_host_name(ledger, host));

        Bargain bargain = reckon(ledger);
        if (pays(bargain) && ledger->hosts[sleeper].vm_count > 0)
            return ledger_commit(ledger,
                                 "%s is more efficient, and saves about %.0f W in place of %s",
                                 ledger_host_name(ledger, sleeper), bargain.watts, names->str);
    }
    ledger_undo(ledger, ledger->committed);
    return false;
}

void saving_run(Ledger *ledger)
{
    g_autoptr(GArray) hosts = rank_for_leaving(ledger);
    Mark mark = ledger_mark(ledger);

    switch_off_spares(ledger, hosts);
    if (ledger_mark(ledger) > mark)
        return;
    while (replace_some(ledger, hosts))
        continue;
}
