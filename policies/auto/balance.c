/*
 * Source hosts are kept in a heap, keyed by the worth of their best move when last searched. The
 * top host is searched again, and its move is made if it still leads. In a large cluster, targets
 * come from heaps of the lightest hosts, so the work per move does not grow with its size.
 */
#include "policies/auto/balance.h"

#include "policies/auto/balance_move.h"
#include "policies/auto/cost.h"
#include "policies/auto/heap.h"

/* There is one heap of the lightest hosts by CPU, one by memory and one by all resources. */
enum {
    MIX_CPU = RESOURCE_CPU,
    MIX_MEMORY = RESOURCE_MEMORY,
    MIX_ALL,
    MIX_COUNT
};

/* Targets taken from each heap. As many again are sampled, in case rules exclude the lightest. */
#define TARGETS_PER_MIX 4

/* In a large cluster, a move is accepted at this share of the runner-up's last known worth. */
#define NEARLY_BEST 0.5

/* How many of a host's moves are tried to find one that keeps N+1 capacity. */
#define MOVES_TRIED 4

/* The work budget: this many searches for each host, and for each move that is made. */
#define SEARCH_BUDGET 8

typedef struct {
    Ledger *ledger;
    Imbalance *imbalance;
    MovableSet movable;
    GArray *members; /* of int: the measured hosts */
    HostHeap sources;
    HostHeap lightest[MIX_COUNT];
    int64_t budget;
} Balancer;

static bool is_large(const Balancer *balancer)
{
    return balancer->members->len > MAX_TARGETS;
}

static int member_at(const Balancer *balancer, guint n)
{
    return g_array_index(balancer->members, int, n % balancer->members->len);
}

static void index_host(Balancer *balancer, int host)
{
    const Vector *distance = &balancer->imbalance->hosts[host].distance;

    for (int mix = 0; mix < MIX_COUNT && is_large(balancer); mix++) {
        double key = 0;

        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            key += mix == MIX_ALL || mix == (int)r ? distance->of[r] : 0;
        host_heap_set(&balancer->lightest[mix], host, key);
    }
}

static int list_candidates(const Balancer *balancer, int from, int *hosts)
{
    guint all = balancer->members->len;
    int count = 0;

    if (!is_large(balancer)) {
        for (guint n = 0; n < all; n++)
            hosts[count++] = member_at(balancer, n);
        return count;
    }
    for (int mix = 0; mix < MIX_COUNT; mix++)
        for (int n = 0; n < TARGETS_PER_MIX; n++)
            hosts[count++] = balancer->lightest[mix].entries[n].index;
    for (int n = 0; n < TARGETS_PER_MIX; n++)
        hosts[count++] = member_at(balancer, (guint)from + 1 + n * (all / TARGETS_PER_MIX));
    return count;
}

static BalanceMove find_move(Balancer *balancer, int from, BalanceTerms terms)
{
    int hosts[MAX_TARGETS];
    int listed = list_candidates(balancer, from, hosts), count = 0;
    bool outside = imbalance_is_outside(balancer->imbalance, from);

    for (int n = 0; n < listed; n++)
        if (hosts[n] != from && (outside || imbalance_is_outside(balancer->imbalance, hosts[n])))
            hosts[count++] = hosts[n];
    balancer->budget--;
    return balance_move_find(&balancer->movable, balancer->imbalance, from, hosts, count, terms);
}

static bool commit(Balancer *balancer, const BalanceMove *move)
{
    Ledger *ledger = balancer->ledger;
    Imbalance *imbalance = balancer->imbalance;
    const Deviation *from = &imbalance->hosts[move->from], *to = &imbalance->hosts[move->to];
    bool source = from->lasted_ms != to->lasted_ms ? from->lasted_ms > to->lasted_ms
                                                   : fabs(from->distance.of[from->furthest]) >=
                                                         fabs(to->distance.of[to->furthest]);
    int host = source ? move->from : move->to;
    Deviation was = imbalance->hosts[host];
    double load = imbalance_load(imbalance, host, was.furthest);
    double before = imbalance_of_pair(imbalance, move->from, move->to);
    const char *basis = projection_as_measured(ledger, host);
    Mark mark = ledger_mark(ledger);

    if (!balance_move_make(ledger, move))
        return false;
    if (!ledger_keeps_failover(ledger)) {
        ledger_undo(ledger, mark);
        return false;
    }
    imbalance_update(imbalance, move->from);
    imbalance_update(imbalance, move->to);

    CostBenefit estimate = cost_of_steps(ledger, mark);
    g_autofree char *cost = cost_text(&estimate);
    g_autofree char *lasted = imbalance_lasted_text(&was);
    g_autofree char *what =
        move->other == NO_VM
            ? g_strdup("this")
            : g_strdup_printf("swapping %s and %s", ledger_vm_name(ledger, move->vm),
                              ledger_vm_name(ledger, move->other));

    return ledger_commit(
        ledger,
        "load is uneven, %s: %s has %s at %s%s, against a mean of %s and a tolerance of %s; "
        "%s removes %s of the two hosts' imbalance, and costs %s",
        lasted, ledger_host_name(ledger, host), resources[was.furthest].label,
        units_share(load).text, basis,
        units_share(imbalance_fair_load(imbalance, host, was.furthest)).text,
        units_share(ledger->settings->tolerance).text, what,
        units_share(1 - imbalance_of_pair(imbalance, move->from, move->to) / before).text, cost);
}

static void note_change(Balancer *balancer, int host, double worth)
{
    index_host(balancer, host);
    host_heap_set(&balancer->sources, host, -worth);
}

/* In a large cluster the ledger's checks are deferred until a move is made, since few fail. */
static BalanceTerms first_terms(const Balancer *balancer)
{
    return (BalanceTerms){.ceiling = INFINITY, .unchecked = is_large(balancer)};
}

/* Searches the top source again, and makes its move if it still leads. Returns whether it did. */
static bool try_top_source(Balancer *balancer)
{
    int from = balancer->sources.entries[0].index;
    Mark mark = ledger_mark(balancer->ledger);
    BalanceTerms terms = first_terms(balancer);

    for (int tries = 0; tries < MOVES_TRIED; tries++) {
        BalanceMove move = find_move(balancer, from, terms);

        host_heap_set(&balancer->sources, from, -move.worth);

        double leading = -balancer->sources.entries[0].key;
        if (move.vm == NO_VM || move.worth < (is_large(balancer) ? NEARLY_BEST : 1) * leading)
            return false;
        if (commit(balancer, &move)) {
            movable_update(&balancer->movable, mark);
            note_change(balancer, move.from, move.worth);
            note_change(balancer, move.to, move.worth);
            balancer->budget += SEARCH_BUDGET;
            return true;
        }
        terms = (BalanceTerms){.ceiling = terms.unchecked ? INFINITY : move.worth};
    }
    host_heap_set(&balancer->sources, from, 0);
    return false;
}

static bool may_continue(const Balancer *balancer)
{
    return balancer->ledger->moves_left > 0 && balancer->budget > 0;
}

/* A move can create options for hosts that had none, so passes repeat until one moves nothing. */
static bool make_pass(Balancer *balancer)
{
    bool moved = false;

    for (guint n = 0; n < balancer->members->len; n++) {
        int host = member_at(balancer, n);

        host_heap_set(&balancer->sources, host,
                      -find_move(balancer, host, first_terms(balancer)).worth);
    }
    while (may_continue(balancer) && balancer->sources.entries[0].key < 0)
        moved |= try_top_source(balancer);
    return moved;
}

static bool is_any_outside(const Imbalance *imbalance, const GArray *members)
{
    for (guint n = 0; n < members->len; n++)
        if (imbalance_is_outside(imbalance, g_array_index(members, int, n)))
            return true;
    return false;
}

static void balance_up_to(Ledger *ledger, int level)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(int));

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_is_measured(ledger, host))
            g_array_append_val(members, host);
    if (members->len < 2 || ledger->moves_left <= 0)
        return;

    g_auto(Imbalance) imbalance = imbalance_make(ledger);
    if (!is_any_outside(&imbalance, members))
        return;

    Balancer balancer = {
        .ledger = ledger,
        .imbalance = &imbalance,
        .movable = movable_make(ledger, level),
        .members = members,
        .sources = host_heap_make(ledger->host_count),
        .budget = SEARCH_BUDGET * (int64_t)MAX(members->len, MAX_TARGETS),
    };
    for (int mix = 0; mix < MIX_COUNT; mix++)
        balancer.lightest[mix] = host_heap_make(ledger->host_count);
    for (guint n = 0; n < members->len; n++)
        index_host(&balancer, member_at(&balancer, n));
    while (may_continue(&balancer) && make_pass(&balancer))
        continue;
    for (int mix = 0; mix < MIX_COUNT; mix++)
        host_heap_clear(&balancer.lightest[mix]);
    host_heap_clear(&balancer.sources);
    movable_clear(&balancer.movable);
}

void balance_run(Ledger *ledger)
{
    for (int level = 0; level < ledger->priorities.count; level++)
        balance_up_to(ledger, level);
}
