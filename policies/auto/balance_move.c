#include "policies/auto/balance_move.h"

/*
 * Swaps are searched with the hosts that differ most from the source, among this many VMs of each.
 * In a large cluster a plain move usually suits some host, so one partner is enough.
 */
#define SWAP_PARTNERS 3
#define MAX_SWAP_VMS 64

/* A possible target. Sending it amounts x lowers the imbalance by sum(x * (slope - curve * x)). */
typedef struct {
    Vector slope;
    Vector curve;
    double max_gain; /* the top of that parabola, which bounds the gain of any move */
    double min_gain;
    double per_cost; /* the gain that pays for one unit of cost */
    int host;
} Partner;

typedef struct {
    const MovableSet *movable;
    const Imbalance *imbalance;
    BalanceTerms terms;
    BalanceMove best;
} BalanceSearch;

/* Uses the square of the margin, or many small VMs could never be balanced one at a time. */
double balance_move_min_gain(const Imbalance *imbalance, int from, int to)
{
    double margin = imbalance->ledger->settings->margin;

    return MAX(margin * margin * imbalance_of_pair(imbalance, from, to), LOAD_EPSILON);
}

static bool move_both(Ledger *ledger, int first, int second)
{
    int there = ledger->vms[second].host, back = ledger->vms[first].host;
    Mark mark = ledger_mark(ledger);

    if (ledger_move(ledger, first, there, CAUSE_BALANCE, 0, NULL) &&
        ledger_move(ledger, second, back, CAUSE_BALANCE, 0, NULL) &&
        ledger_mark(ledger) == mark + 2)
        return true;
    ledger_undo(ledger, mark);
    return false;
}

bool balance_move_make(Ledger *ledger, const BalanceMove *move)
{
    Mark mark = ledger_mark(ledger);

    if (move->other != NO_VM)
        return move_both(ledger, move->vm, move->other) || move_both(ledger, move->other, move->vm);

    /* If more of its group has joined the VM since the search, the worth no longer holds. */
    if (ledger_move(ledger, move->vm, move->to, CAUSE_BALANCE, 0, NULL) &&
        ledger_mark(ledger) == mark + move->steps)
        return true;
    ledger_undo(ledger, mark);
    return false;
}

/* The loops over resources are the innermost ones of balancing, so they are unrolled. */
static Partner make_partner(const Imbalance *imbalance, int from, int to)
{
    const Deviation *a = &imbalance->hosts[from], *b = &imbalance->hosts[to];
    Partner partner;

    partner.host = to;
    partner.max_gain = 0;
    partner.min_gain = balance_move_min_gain(imbalance, from, to);
    partner.per_cost = 1 / MAX(imbalance_price(imbalance, from, to), LOAD_EPSILON);
#pragma GCC unroll 8
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double x = a->unit.of[r], y = b->unit.of[r];
        double slope = 2 * (x * a->distance.of[r] - y * b->distance.of[r]), curve = x * x + y * y;

        partner.slope.of[r] = slope;
        partner.curve.of[r] = curve;
        if (curve > 0)
            partner.max_gain += slope * slope / (4 * curve);
    }
    return partner;
}

static inline double gain_of(const Partner *partner, const Vector *amounts)
{
    double gain = -0.0; /* unlike 0, the compiler may drop this from the sum */

#pragma GCC unroll 8
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        gain += amounts->of[r] * (partner->slope.of[r] - partner->curve.of[r] * amounts->of[r]);
    return gain;
}

/* Returns the gain net of the cost, per VM moved, or 0 if the gain is below the minimum. */
static inline double worth_of(const Partner *partner, double gain, double cost, int count)
{
    return gain > partner->min_gain * count ? (gain - cost * partner->per_cost) / count : 0;
}

/* Returns the gain per VM that a partner must be able to exceed to be worth searching. */
static double gain_to_beat(const BalanceSearch *search, const Partner *partner)
{
    return MAX(search->best.worth, partner->min_gain);
}

static bool is_wanted(const BalanceSearch *search, const BalanceMove *move, const Vector *amounts)
{
    return move->worth > search->best.worth && move->worth < search->terms.ceiling &&
           imbalance_nears_tolerance(search->imbalance, amounts, move->from, move->to);
}

/* A quick test, without reading the ledger's VM, of whether the host would exceed a limit. */
static bool is_too_much(const Ledger *ledger, const MovableVm *entry, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    const double *amounts = entry->amounts.of, slack = 1 + 1e-6;

    return entry->memory_bytes > ledger_room_bytes(ledger, host) ||
           h->lasting_cpu + amounts[RESOURCE_CPU] > slack * h->limit[RESOURCE_CPU] ||
           ledger->hosts[host].used[RESOURCE_MEMORY] + amounts[RESOURCE_MEMORY] >
               slack * h->limit[RESOURCE_MEMORY];
}

static bool can_make(const BalanceSearch *search, const BalanceMove *move)
{
    Ledger *ledger = search->movable->ledger;
    Mark mark = ledger_mark(ledger);
    bool made = search->terms.unchecked || balance_move_make(ledger, move);

    ledger_undo(ledger, mark);
    return made;
}

static void try_move(BalanceSearch *search, const MovableVm *entry, int to, double worth)
{
    BalanceMove move = {entry->vm, search->best.from, to, NO_VM, entry->count, worth};

    if (!is_too_much(search->movable->ledger, entry, to) &&
        is_wanted(search, &move, &entry->amounts) && can_make(search, &move))
        search->best = move;
}

/* Tries the best move first: it usually fits, and then the others need no check. */
static void try_moves_to(BalanceSearch *search, const Partner *partner)
{
    const GArray *vms = search->movable->vms[search->best.from];
    const MovableVm *best = NULL;
    double most = search->best.worth;

    for (guint n = 0; n < vms->len; n++) {
        const MovableVm *entry = &g_array_index(vms, MovableVm, n);
        double gain = gain_of(partner, &entry->amounts);
        double worth = gain > most ? worth_of(partner, gain, entry->cost, entry->count) : 0;

        if (worth > most) {
            most = worth;
            best = entry;
        }
    }
    if (!best)
        return;
    try_move(search, best, partner->host, most);
    for (guint n = 0; n < vms->len && search->best.worth < most; n++) {
        const MovableVm *entry = &g_array_index(vms, MovableVm, n);
        double worth =
            worth_of(partner, gain_of(partner, &entry->amounts), entry->cost, entry->count);

        if (entry != best && worth > search->best.worth)
            try_move(search, entry, partner->host, worth);
    }
}

static void try_swap(BalanceSearch *search, const MovableVm *out, const MovableVm *back, int to,
                     const Vector *net, double worth)
{
    const Ledger *ledger = search->movable->ledger;
    BalanceMove swap = {out->vm, search->best.from, to, back->vm, 2, worth};

    if (out->count + back->count == 2 &&
        !(is_too_much(ledger, out, to) && is_too_much(ledger, back, swap.from)) &&
        is_wanted(search, &swap, net) && can_make(search, &swap))
        search->best = swap;
}

static void try_swaps_with(BalanceSearch *search, const Partner *partner)
{
    int from = search->best.from;
    const GArray *ours = search->movable->vms[from], *theirs = search->movable->vms[partner->host];

    for (guint i = 0; i < MIN(ours->len, MAX_SWAP_VMS); i++) {
        const MovableVm *out = &g_array_index(ours, MovableVm, i);

        for (guint j = 0; j < MIN(theirs->len, MAX_SWAP_VMS); j++) {
            const MovableVm *back = &g_array_index(theirs, MovableVm, j);
            Vector net;

#pragma GCC unroll 8
            for (Resource r = 0; r < RESOURCE_COUNT; r++)
                net.of[r] = out->amounts.of[r] - back->amounts.of[r];

            double worth = worth_of(partner, gain_of(partner, &net), out->cost + back->cost, 2);

            if (worth > search->best.worth)
                try_swap(search, out, back, partner->host, &net, worth);
        }
    }
}

/* Sorts the `wanted` partners with the highest max_gain to the front. */
static void rank_first(Partner *partners, int count, int wanted)
{
    for (int place = 0; place < MIN(wanted, count); place++) {
        int best = place;

        for (int n = place + 1; n < count; n++)
            best = partners[n].max_gain > partners[best].max_gain ? n : best;

        Partner first = partners[best];
        partners[best] = partners[place];
        partners[place] = first;
    }
}

/* A partner's max_gain bounds the worth of a move, and half of it bounds that of a swap. */
BalanceMove balance_move_find(const MovableSet *movable, const Imbalance *imbalance, int from,
                              const int *targets, int count, BalanceTerms terms)
{
    BalanceSearch search = {movable, imbalance, terms, {.vm = NO_VM, .from = from}};
    Partner partners[MAX_TARGETS];
    int swappers = MIN(count, movable->ledger->up_count > MAX_TARGETS ? 1 : SWAP_PARTNERS);

    g_assert(count <= MAX_TARGETS);
    for (int n = 0; n < count; n++)
        partners[n] = make_partner(imbalance, from, targets[n]);
    rank_first(partners, count, swappers);
    for (int n = 0; n < count; n++)
        if (partners[n].max_gain > gain_to_beat(&search, &partners[n]))
            try_moves_to(&search, &partners[n]);
    for (int n = 0; n < swappers && movable->ledger->moves_left >= 2; n++)
        if (partners[n].max_gain > 2 * gain_to_beat(&search, &partners[n]))
            try_swaps_with(&search, &partners[n]);
    return search.best;
}
