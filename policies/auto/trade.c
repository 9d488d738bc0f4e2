#include "policies/auto/trade.h"

#include "policies/auto/move_cost.h"

/* Swaps are looked for with the hosts that differ most, among this many VMs of each. */
#define SWAP_PARTNERS 3
#define MOST_SWAP_VMS 64

typedef struct {
    Ledger *ledger;
    const Spread *spread;
    const int *targets;
    int target_count;
    double ceiling;
    Trade best;
} Quest;

/* The margin's square, or many small VMs could never be evened out one at a time. */
double trade_least_worth(const Spread *spread, int from, int to)
{
    double margin = spread->ledger->settings->margin;

    return MAX(margin * margin * spread_imbalance(spread, from, to), LOAD_EPSILON);
}

static bool is_improvement(const Quest *quest, const Vector *amounts, int to, double worth)
{
    int from = quest->best.from;

    return worth > quest->best.worth && worth < quest->ceiling &&
           worth >= trade_least_worth(quest->spread, from, to) &&
           spread_is_called_for(quest->spread, amounts, from, to);
}

/* An effort is at least 1, so this bounds the worth, and spares most VMs a closer look. */
static double best_gain(const Quest *quest, const Vector *amounts)
{
    const Standing *hosts = quest->spread->hosts;
    double best = -INFINITY;

    for (int n = 0; n < quest->target_count; n++) {
        double gain = spread_gain(&hosts[quest->targets[n]], amounts, 1);

        best = MAX(best, gain);
    }
    return best + spread_gain(&hosts[quest->best.from], amounts, -1);
}

static void try_moves_of(Quest *quest, int vm)
{
    Ledger *ledger = quest->ledger;
    const Standing *hosts = quest->spread->hosts;
    Vector amounts = spread_amounts(ledger, vm);

    if (rules_count_of(ledger->rules, vm) == 0 && best_gain(quest, &amounts) <= quest->best.worth)
        return;

    g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_BALANCE, 0);
    if (cargo.stuck.code)
        return;
    amounts = spread_cargo_amounts(ledger, &cargo);

    double per_effort = 1 / move_cost_effort(ledger, &cargo);
    double relief = spread_gain(&hosts[cargo.from], &amounts, -1);
    for (int n = 0; n < quest->target_count; n++) {
        int to = quest->targets[n];
        double worth = (relief + spread_gain(&hosts[to], &amounts, 1)) * per_effort;
        Fit fit;

        if (is_improvement(quest, &amounts, to, worth) && ledger_fits(ledger, &cargo, to, &fit))
            quest->best = (Trade){vm, cargo.from, to, NO_VM, worth};
    }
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
    if (trade->other == NO_VM)
        return ledger_move(ledger, trade->vm, trade->to, CAUSE_BALANCE, 0, NULL);
    return move_both(ledger, trade->vm, trade->other) || move_both(ledger, trade->other, trade->vm);
}

/* A host's VMs in the order of their indices, which trying a swap does not upset. */
typedef struct {
    int count;
    int vms[MOST_SWAP_VMS];
    Vector amounts[MOST_SWAP_VMS];
} Stock;

static void take_stock(const Ledger *ledger, int host, Stock *stock)
{
    stock->count = 0;
    LEDGER_EACH_VM (ledger, host, vm) {
        int place = MIN(stock->count, MOST_SWAP_VMS - 1);

        if (stock->count == MOST_SWAP_VMS && vm > stock->vms[place])
            continue;
        stock->count = place + 1;
        for (; place > 0 && stock->vms[place - 1] > vm; place--)
            stock->vms[place] = stock->vms[place - 1];
        stock->vms[place] = vm;
    }
    for (int n = 0; n < stock->count; n++)
        stock->amounts[n] = spread_amounts(ledger, stock->vms[n]);
}

static void try_swap(Quest *quest, int vm, int other, const Vector *net, double gain)
{
    Ledger *ledger = quest->ledger;
    g_auto(Cargo) out = ledger_cargo(ledger, vm, CAUSE_BALANCE, 0);
    g_auto(Cargo) back = ledger_cargo(ledger, other, CAUSE_BALANCE, 0);
    double worth = gain / (move_cost_effort(ledger, &out) + move_cost_effort(ledger, &back));
    Trade swap = {vm, out.from, back.from, other, worth};
    Mark mark = ledger_mark(ledger);

    if (!out.stuck.code && !back.stuck.code && is_improvement(quest, net, swap.to, worth) &&
        trade_make(ledger, &swap))
        quest->best = swap;
    ledger_undo(ledger, mark);
}

static void try_swaps_with(Quest *quest, const Stock *ours, int to)
{
    const Standing *source = &quest->spread->hosts[quest->best.from];
    const Standing *target = &quest->spread->hosts[to];
    double least = trade_least_worth(quest->spread, quest->best.from, to);
    Stock theirs;

    take_stock(quest->ledger, to, &theirs);
    for (int i = 0; i < ours->count; i++) {
        for (int j = 0; j < theirs.count; j++) {
            Vector net;

            for (Resource r = 0; r < RESOURCE_COUNT; r++)
                net.of[r] = ours->amounts[i].of[r] - theirs.amounts[j].of[r];

            double gain = spread_gain(source, &net, -1) + spread_gain(target, &net, 1);
            if (gain > 2 * MAX(quest->best.worth, least))
                try_swap(quest, ours->vms[i], theirs.vms[j], &net, gain);
        }
    }
}

/* What the best imaginable exchange of load between two hosts would gain. */
static double promise_of(const Spread *spread, int from, int to)
{
    const Standing *a = &spread->hosts[from], *b = &spread->hosts[to];
    double promise = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double x = a->unit.of[r], y = b->unit.of[r];
        double slope = x * a->distance.of[r] - y * b->distance.of[r];

        if (x + y > 0)
            promise += slope * slope / (x * x + y * y);
    }
    return promise;
}

static void try_swaps(Quest *quest)
{
    int from = quest->best.from;
    double promises[MOST_TARGETS];
    Stock ours = {.count = -1};

    for (int n = 0; n < quest->target_count; n++)
        promises[n] = promise_of(quest->spread, from, quest->targets[n]);
    for (int tried = 0; tried < MIN(SWAP_PARTNERS, quest->target_count); tried++) {
        int best = 0;

        for (int n = 1; n < quest->target_count; n++)
            best = promises[n] > promises[best] ? n : best;
        if (promises[best] <= 2 * quest->best.worth)
            return;
        if (ours.count < 0)
            take_stock(quest->ledger, from, &ours);
        try_swaps_with(quest, &ours, quest->targets[best]);
        promises[best] = 0;
    }
}

Trade trade_find(Ledger *ledger, const Spread *spread, int from, const int *targets, int count,
                 double ceiling)
{
    Quest quest = {ledger, spread, targets, count, ceiling, {.vm = NO_VM, .from = from}};

    g_assert(count <= MOST_TARGETS);
    if (count == 0)
        return quest.best;
    LEDGER_EACH_VM (ledger, from, vm)
        try_moves_of(&quest, vm);
    if (ledger->moves_left >= 2)
        try_swaps(&quest);
    return quest.best;
}
