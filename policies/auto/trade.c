#include "policies/auto/trade.h"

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
    double promise; /* the top of that parabola: what the best imaginable trade would gain */
    double least_worth;
    int host;
} Partner;

typedef struct {
    const Stock *stock;
    const Spread *spread;
    TradeTerms terms;
    Trade best;
} Quest;

/* The margin's square, or many small VMs could never be evened out one at a time. */
double trade_least_worth(const Spread *spread, int from, int to)
{
    double margin = spread->ledger->settings->margin;

    return MAX(margin * margin * spread_imbalance(spread, from, to), LOAD_EPSILON);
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

bool trade_make(Ledger *ledger, const Trade *trade)
{
    Mark mark = ledger_mark(ledger);

    if (trade->other != NO_VM)
        return move_both(ledger, trade->vm, trade->other) ||
               move_both(ledger, trade->other, trade->vm);

    /* A VM that has since been joined by more of its group is not what was weighed. */
    if (ledger_move(ledger, trade->vm, trade->to, CAUSE_BALANCE, 0, NULL) &&
        ledger_mark(ledger) == mark + trade->steps)
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static Partner size_up(const Spread *spread, int from, int to)
{
    const Standing *a = &spread->hosts[from], *b = &spread->hosts[to];
    Partner partner;

    partner.host = to;
    partner.promise = 0;
    partner.least_worth = trade_least_worth(spread, from, to);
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

/* What a trade with a partner must be worth more than. */
static double bar_for(const Quest *quest, const Partner *partner)
{
    return MAX(quest->best.worth, partner->least_worth);
}

static bool is_wanted(const Quest *quest, const Trade *trade, const Vector *amounts)
{
    return trade->worth > quest->best.worth && trade->worth < quest->terms.ceiling &&
           spread_is_called_for(quest->spread, amounts, trade->from, trade->to);
}

/* What the ledger is sure to refuse, told without fetching the VM. */
static bool is_too_much(const Ledger *ledger, const Ware *ware, int host)
{
    const HostOutlook *h = &outlook_of(ledger)->hosts[host];
    const double *amounts = ware->amounts.of, slack = 1 + 1e-6;

    return ware->memory_bytes > ledger_room_bytes(ledger, host) ||
           h->demand.mean[HORIZON_NOW] + amounts[RESOURCE_CPU] > slack * h->limit[RESOURCE_CPU] ||
           ledger->hosts[host].used[RESOURCE_MEMORY] + amounts[RESOURCE_MEMORY] >
               slack * h->limit[RESOURCE_MEMORY];
}

static bool can_make(const Quest *quest, const Trade *trade)
{
    Ledger *ledger = quest->stock->ledger;
    Mark mark = ledger_mark(ledger);
    bool made = quest->terms.unchecked || trade_make(ledger, trade);

    ledger_undo(ledger, mark);
    return made;
}

static void try_move(Quest *quest, const Ware *ware, int to, double worth)
{
    Trade move = {ware->vm, quest->best.from, to, NO_VM, ware->count, worth};

    if (!is_too_much(quest->stock->ledger, ware, to) && is_wanted(quest, &move, &ware->amounts) &&
        can_make(quest, &move))
        quest->best = move;
}

/* The best is tried first, for it mostly fits and then the others need no check. */
static void try_moves_to(Quest *quest, const Partner *partner)
{
    const GArray *wares = quest->stock->wares[quest->best.from];
    const Ware *best = NULL;
    double most = bar_for(quest, partner);

    for (guint n = 0; n < wares->len; n++) {
        const Ware *ware = &g_array_index(wares, Ware, n);
        double gain = gain_of(partner, &ware->amounts);

        if (gain > most * ware->effort) {
            most = gain / ware->effort;
            best = ware;
        }
    }
    if (!best)
        return;
    try_move(quest, best, partner->host, most);
    for (guint n = 0; n < wares->len && quest->best.worth < most; n++) {
        const Ware *ware = &g_array_index(wares, Ware, n);
        double gain = gain_of(partner, &ware->amounts);

        if (ware != best && gain > bar_for(quest, partner) * ware->effort)
            try_move(quest, ware, partner->host, gain / ware->effort);
    }
}

static void try_swap(Quest *quest, const Ware *out, const Ware *back, int to, const Vector *net,
                     double worth)
{
    const Ledger *ledger = quest->stock->ledger;
    Trade swap = {out->vm, quest->best.from, to, back->vm, 2, worth};

    if (out->count + back->count == 2 &&
        !(is_too_much(ledger, out, to) && is_too_much(ledger, back, swap.from)) &&
        is_wanted(quest, &swap, net) && can_make(quest, &swap))
        quest->best = swap;
}

static void try_swaps_with(Quest *quest, const Partner *partner)
{
    int from = quest->best.from;
    const GArray *ours = quest->stock->wares[from], *theirs = quest->stock->wares[partner->host];

    for (guint i = 0; i < MIN(ours->len, MOST_SWAP_VMS); i++) {
        const Ware *out = &g_array_index(ours, Ware, i);
        const double *sent = out->amounts.of;

        for (guint j = 0; j < MIN(theirs->len, MOST_SWAP_VMS); j++) {
            const Ware *back = &g_array_index(theirs, Ware, j);
            const double *got = back->amounts.of;
            Vector net = {{sent[0] - got[0], sent[1] - got[1], sent[2] - got[2]}};
            double gain = gain_of(partner, &net), effort = out->effort + back->effort;

            if (gain > bar_for(quest, partner) * effort)
                try_swap(quest, out, back, partner->host, &net, gain / effort);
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

/* The effort of a move is at least 1, and of a swap 2, so a partner's promise bounds their worth.
 */
Trade trade_find(const Stock *stock, const Spread *spread, int from, const int *targets, int count,
                 TradeTerms terms)
{
    Quest quest = {stock, spread, terms, {.vm = NO_VM, .from = from}};
    Partner partners[MOST_TARGETS];
    int swappers = MIN(count, stock->ledger->up_count > MOST_TARGETS ? 1 : SWAP_PARTNERS);

    g_assert(count <= MOST_TARGETS);
    for (int n = 0; n < count; n++)
        partners[n] = size_up(spread, from, targets[n]);
    rank_first(partners, count, swappers);
    for (int n = 0; n < count; n++)
        if (partners[n].promise > bar_for(&quest, &partners[n]))
            try_moves_to(&quest, &partners[n]);
    for (int n = 0; n < swappers && stock->ledger->moves_left >= 2; n++)
        if (partners[n].promise > 2 * bar_for(&quest, &partners[n]))
            try_swaps_with(&quest, &partners[n]);
    return quest.best;
}
