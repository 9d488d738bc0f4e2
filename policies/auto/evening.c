/*
 * Sources wait in a heap under the worth of their best trade when it was last looked for. The first
 * is looked at again, and trades if it still leads. In a large cluster its targets come from heaps
 * of the lightest hosts, so a trade costs the same however many hosts there are.
 */
#include "policies/auto/evening.h"

#include "policies/auto/heap.h"
#include "policies/auto/trade.h"

/* The mixes of resources by which hosts are indexed as light. */
static const Vector MIXES[] = {{{1, 0, 0}}, {{0, 1, 0}}, {{1, 1, 1}}};
#define MIX_COUNT ((int)G_N_ELEMENTS(MIXES))
#define TARGETS_PER_MIX 4

/* And some from all over the cluster, in case rules or allocations bar the lightest. */
#define TARGETS_AT_LARGE 6

/* In a large cluster, a trade is good enough at this share of the next one's last known worth. */
#define NEARLY_BEST 0.5

/* How many of a host's trades are tried for one that keeps failover room. */
#define TRADES_TRIED 4

/* The work budget of a round, in looks at a host. */
#define LOOKS_PER_HOST 4
#define LOOKS_PER_TRADE 16
#define LEAST_LOOKS 2000

typedef struct {
    Ledger *ledger;
    Spread *spread;
    Stock stock;
    GArray *members; /* of int: the measured hosts */
    HostHeap sources;
    HostHeap lightest[MIX_COUNT];
    int64_t looks_left;
} Evening;

static bool is_large(const Evening *evening)
{
    return evening->members->len > MOST_TARGETS;
}

static int member_at(const Evening *evening, guint n)
{
    return g_array_index(evening->members, int, n % evening->members->len);
}

static void index_host(Evening *evening, int host)
{
    const Vector *distance = &evening->spread->hosts[host].distance;

    for (int mix = 0; mix < MIX_COUNT && is_large(evening); mix++) {
        double key = 0;

        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            key += MIXES[mix].of[r] * distance->of[r];
        host_heap_set(&evening->lightest[mix], host, key);
    }
}

static int list_candidates(const Evening *evening, int from, int *hosts)
{
    guint all = evening->members->len;
    int count = 0;

    if (!is_large(evening)) {
        for (guint n = 0; n < all; n++)
            hosts[count++] = member_at(evening, n);
        return count;
    }
    for (int mix = 0; mix < MIX_COUNT; mix++)
        for (int n = 0; n < TARGETS_PER_MIX; n++)
            hosts[count++] = evening->lightest[mix].entries[n].index;
    for (int n = 0; n < TARGETS_AT_LARGE; n++)
        hosts[count++] = member_at(evening, (guint)from + 1 + n * (all / TARGETS_AT_LARGE));
    return count;
}

static Trade look_at(Evening *evening, int from, TradeTerms terms)
{
    int hosts[MOST_TARGETS];
    int listed = list_candidates(evening, from, hosts), count = 0;
    bool outside = spread_is_outside(evening->spread, from);

    for (int n = 0; n < listed; n++)
        if (hosts[n] != from && (outside || spread_is_outside(evening->spread, hosts[n])))
            hosts[count++] = hosts[n];
    evening->looks_left--;
    return trade_find(&evening->stock, evening->spread, from, hosts, count, terms);
}

static bool commit(Evening *evening, const Trade *trade)
{
    Ledger *ledger = evening->ledger;
    const Spread *spread = evening->spread;
    const Standing *hosts = spread->hosts;
    Resource ours = spread_furthest(spread, trade->from),
             theirs = spread_furthest(spread, trade->to);
    bool source =
        fabs(hosts[trade->from].distance.of[ours]) >= fabs(hosts[trade->to].distance.of[theirs]);
    int host = source ? trade->from : trade->to;
    Resource resource = source ? ours : theirs;
    double load = spread_load(spread, host, resource);
    g_autofree char *swap = NULL;

    if (!trade_make(ledger, trade))
        return false;
    if (trade->other != NO_VM)
        swap = g_strdup_printf("; %s and %s change places", ledger_vm_name(ledger, trade->vm),
                               ledger_vm_name(ledger, trade->other));
    return ledger_commit(
        ledger, "load is uneven: %s has %s at %s, against a mean of %s and a tolerance of %s%s",
        ledger_host_name(ledger, host), refusal_resource_word(resource), units_share(load).text,
        units_share(spread_fair_load(spread, host, resource)).text,
        units_share(ledger->settings->tolerance).text, swap ? swap : "");
}

static void note_change(Evening *evening, int host, double worth)
{
    spread_update(evening->spread, host);
    index_host(evening, host);
    host_heap_set(&evening->sources, host, -worth);
}

/* In a large cluster the ledger's checks are left until a trade is made, for few fail. */
static TradeTerms first_terms(const Evening *evening)
{
    return (TradeTerms){.ceiling = INFINITY, .unchecked = is_large(evening)};
}

/* Gives the first source its turn, and returns whether it traded. */
static bool take_turn(Evening *evening)
{
    int from = evening->sources.entries[0].index;
    Mark mark = ledger_mark(evening->ledger);
    TradeTerms terms = first_terms(evening);

    for (int tries = 0; tries < TRADES_TRIED; tries++) {
        Trade trade = look_at(evening, from, terms);

        host_heap_set(&evening->sources, from, -trade.worth);

        double leading = -evening->sources.entries[0].key;
        if (trade.vm == NO_VM || trade.worth < (is_large(evening) ? NEARLY_BEST : 1) * leading)
            return false;
        if (commit(evening, &trade)) {
            stock_update(&evening->stock, mark);
            note_change(evening, trade.from, trade.worth);
            note_change(evening, trade.to, trade.worth);
            evening->looks_left += LOOKS_PER_TRADE;
            return true;
        }
        terms = (TradeTerms){.ceiling = terms.unchecked ? INFINITY : trade.worth};
    }
    host_heap_set(&evening->sources, from, 0);
    return false;
}

static bool may_go_on(const Evening *evening)
{
    return evening->ledger->moves_left > 0 && evening->looks_left > 0;
}

/* Any trade may open others to hosts that had none, so passes are made until one finds nothing. */
static bool make_pass(Evening *evening)
{
    bool traded = false;

    for (guint n = 0; n < evening->members->len; n++) {
        int host = member_at(evening, n);

        host_heap_set(&evening->sources, host, -look_at(evening, host, first_terms(evening)).worth);
    }
    while (may_go_on(evening) && evening->sources.entries[0].key < 0)
        traded |= take_turn(evening);
    return traded;
}

static bool is_any_outside(const Spread *spread, const GArray *members)
{
    for (guint n = 0; n < members->len; n++)
        if (spread_is_outside(spread, g_array_index(members, int, n)))
            return true;
    return false;
}

void evening_run(Ledger *ledger)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(int));

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host))
            g_array_append_val(members, host);
    if (members->len < 2 || ledger->moves_left <= 0)
        return;

    g_auto(Spread) spread = spread_make(ledger);
    if (!is_any_outside(&spread, members))
        return;

    Evening evening = {
        .ledger = ledger,
        .spread = &spread,
        .stock = stock_make(ledger),
        .members = members,
        .sources = host_heap_make(ledger->host_count),
        .looks_left = LEAST_LOOKS + LOOKS_PER_HOST * (int64_t)members->len,
    };
    for (int mix = 0; mix < MIX_COUNT; mix++)
        evening.lightest[mix] = host_heap_make(ledger->host_count);
    for (guint n = 0; n < members->len; n++)
        index_host(&evening, member_at(&evening, n));
    while (may_go_on(&evening) && make_pass(&evening))
        continue;
    for (int mix = 0; mix < MIX_COUNT; mix++)
        host_heap_clear(&evening.lightest[mix]);
    host_heap_clear(&evening.sources);
    stock_clear(&evening.stock);
}
