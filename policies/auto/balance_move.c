#include "policies/auto/balance_move.h"

/*
 * Swaps are looked for with the hosts that differ most, among this many VMs of each. In a large
 * cluster some host mostly suits a plain move, so one partner is enough.
 */
#define SWAP_PARTNERS 3
#define MOST_SWAP_VMS 64

/* Sending amounts x to a host lowers the imbalance by the sum of x (slope - curve x). */
typedef struct {
    Vector slope;
    Vector curve;
    double promise; /* the top of that parabola: what the best imaginable move would gain */
    double least_gain;
    double per_cost; /* the gain that pays for one of cost */
    int host;
} Partner;

typedef struct {
    const MovableSet *movable;
    const Imbalance *imbalance;
    BalanceTerms terms;
    BalanceMove best;
} BalanceSearch;

/* The margin's square, or many small VMs could never be evened out one at a time. */
double balance_move_least_gain(const Imbalance *imbalance, int from, int to)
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

    /* A VM that has since been joined by more of its group is not what was weighed. */
    if (ledger_move(ledger, move->vm, move->to, CAUSE_BALANCE, 0, NULL) &&
        ledger_mark(ledger) == mark + move->steps)
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static Partner size_up(const Imbalance *imbalance, int from, int to)
{
    const Deviation *a = &imbalance->hosts[from], *b = &imbalance->hosts[to];
    Partner partner;

    partner.host = to;
    partner.promise = 0;
    partner.least_gain = balance_move_least_gain(imbalance, from, to);
    partner.per_cost = 1 / MAX(imbalance_price(imbalance, from, to), LOAD_EPSILON);
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double x = a->unit.of[r], y = b->unit.of[r];
        double slope = 2 * (x * a->distance.of[r] - y * b->distance.of[r]), curve = x * x + y * y;

        partner.slope.of[r] = slope;
        partner.curve.of[r] = curve;
        if (curve > 0)
            partner.promise += slope * slope / (4 * curve);
    }
    return partner;
}

static inline double gain_in(const Partner *partner, const Vector *amounts, Resource r)
{
    return amounts->of[r] * (partner->slope.of[r] - partner->curve.of[r] * amounts->of[r]);
}

static inline double gain_of(const Partner *partner, const Vector *amounts)
{
    return gain_in(partner, amounts, RESOURCE_CPU) + gain_in(partner, amounts, RESOURCE_MEMORY) +
           gain_in(partner, amounts, RESOURCE_NETWORK);
}

/* What is left of a gain once its cost is paid, for each VM that moves; 0 if it is too slight. */
static inline double worth_of(const Partner *partner, double gain, double cost, int count)
{
    return gain > partner->least_gain * count ? (gain - cost * partner->per_cost) / count : 0;
}

/* What a partner must promise for each VM that moves. */
static double bar_for(const BalanceSearch *search, const Partner *partner)
{
    return MAX(search->best.worth, partner->least_gain);
}

static bool is_wanted(const BalanceSearch *search, const BalanceMove *move, const Vector *amounts)
{
    return move->worth > search->best.worth && move->worth < search->terms.ceiling &&
           imbalance_is_called_for(search->imbalance, amounts, move->from, move->to);
}

/* What would take the host above a limit, told without fetching the VM. */
static bool is_too_much(const Ledger *ledger, const MovableVm *mover, int host)
{
    const HostProjection *h = &projection_of(ledger)->hosts[host];
    const double *amounts = mover->amounts.of, slack = 1 + 1e-6;

    return mover->memory_bytes > ledger_room_bytes(ledger, host) ||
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

static void try_move(BalanceSearch *search, const MovableVm *mover, int to, double worth)
{
    BalanceMove move = {mover->vm, search->best.from, to, NO_VM, mover->count, worth};

    if (!is_too_much(search->movable->ledger, mover, to) &&
        is_wanted(search, &move, &mover->amounts) && can_make(search, &move))
        search->best = move;
}

/* The best is tried first, for it mostly fits and then the others need no check. */
static void try_moves_to(BalanceSearch *search, const Partner *partner)
{
    const GArray *vms = search->movable->vms[search->best.from];
    const MovableVm *best = NULL;
    double most = search->best.worth;

    for (guint n = 0; n < vms->len; n++) {
        const MovableVm *mover = &g_array_index(vms, MovableVm, n);
        double worth =
            worth_of(partner, gain_of(partner, &mover->amounts), mover->cost, mover->count);

        if (worth > most) {
            most = worth;
            best = mover;
        }
    }
    if (!best)
        return;
    try_move(search, best, partner->host, most);
    for (guint n = 0; n < vms->len && search->best.worth < most; n++) {
        const MovableVm *mover = &g_array_index(vms, MovableVm, n);
        double worth =
            worth_of(partner, gain_of(partner, &mover->amounts), mover->cost, mover->count);

        if (mover != best && worth > search->best.worth)
            try_move(search, mover, partner->host, worth);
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

    for (guint i = 0; i < MIN(ours->len, MOST_SWAP_VMS); i++) {
        const MovableVm *out = &g_array_index(ours, MovableVm, i);
        const double *sent = out->amounts.of;

        for (guint j = 0; j < MIN(theirs->len, MOST_SWAP_VMS); j++) {
            const MovableVm *back = &g_array_index(theirs, MovableVm, j);
            const double *got = back->amounts.of;
            Vector net = {{sent[0] - got[0], sent[1] - got[1], sent[2] - got[2]}};
            double worth = worth_of(partner, gain_of(partner, &net), out->cost + back->cost, 2);

            if (worth > search->best.worth)
                try_swap(search, out, back, partner->host, &net, worth);
        }
    }
}

/* Moves the most promising to the front. */
static void rank_first(Partner *partners, int count, int wanted)
{
    for (int place = 0; place < MIN(wanted, count); place++) {
        int best = place;

        for (int n = place + 1; n < count; n++)
            best = partners[n].promise > partners[best].promise ? n : best;

        Partner first = partners[best];
        partners[best] = partners[place];
        partners[place] = first;
    }
}

/* A partner's promise bounds the worth of a move, and half of it that of a swap. */
BalanceMove balance_move_find(const MovableSet *movable, const Imbalance *imbalance, int from,
                              const int *targets, int count, BalanceTerms terms)
{
    BalanceSearch search = {movable, imbalance, terms, {.vm = NO_VM, .from = from}};
    Partner partners[MOST_TARGETS];
    int swappers = MIN(count, movable->ledger->up_count > MOST_TARGETS ? 1 : SWAP_PARTNERS);

    g_assert(count <= MOST_TARGETS);
    for (int n = 0; n < count; n++)
        partners[n] = size_up(imbalance, from, targets[n]);
    rank_first(partners, count, swappers);
    for (int n = 0; n < count; n++)
        if (partners[n].promise > bar_for(&search, &partners[n]))
            try_moves_to(&search, &partners[n]);
    for (int n = 0; n < swappers && movable->ledger->moves_left >= 2; n++)
        if (partners[n].promise > 2 * bar_for(&search, &partners[n]))
            try_swaps_with(&search, &partners[n]);
    return search.best;
}
