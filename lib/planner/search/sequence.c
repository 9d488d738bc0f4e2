/*
 * Tries every short sequence of moves, the shortest first. This finds solutions that the heuristics
 * miss, and proves them minimal, but only a small cluster can be searched fully within the budget.
 */
#include "planner/ledger/priority.h"
#include "planner/search/search_private.h"

#define SEQUENCE_WORK 100000
#define WORK_PER_MOVE 8

/* With more choices than this for one move, even pairs of moves are too many to try. */
#define MOST_CHOICES 20000

typedef struct {
    Ledger *ledger;
    const SearchRequest *request;
    const Goal *goal;
    GArray *vms; /* of int, the largest first; NO_VM while one is part of the sequence */
    int64_t deadline;
} Sequence;

static GArray *list_movable(Ledger *ledger, const SearchRequest *request, int level)
{
    GArray *vms = g_array_new(false, false, sizeof(int));

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        int host = ledger->vms[vm].host;

        if (ledger->vms[vm].stopped || host == NO_HOST || ledger->hosts[host].state != HOST_UP)
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
        if (!group.blocked.code && priority_level_of_group(ledger, &group) <= level)
            g_array_append_val(vms, vm);
    }
    ledger_sort_by_size(ledger, vms);
    return vms;
}

static bool extend(const Sequence *sequence, int moves);

static bool extend_with(const Sequence *sequence, int vm, int moves)
{
    Ledger *ledger = sequence->ledger;
    const SearchRequest *request = sequence->request;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
    Mark mark = ledger_mark(ledger);

    for (int host = 0; host < ledger->host_count && budget_is_before(ledger, sequence->deadline);
         host++) {
        Fit fit;

        if (ledger->hosts[host].state != HOST_UP || group.count > moves ||
            !ledger_fits(ledger, &group, host, &fit) ||
            !ledger_move(ledger, vm, host, request->cause, request->waivers, NULL))
            continue;

        ledger->work += WORK_PER_MOVE;
        if (extend(sequence, moves - group.count))
            return true;
        ledger_undo(ledger, mark);
    }
    return false;
}

/* The smallest VMs are tried first, being the cheapest to move. */
static bool extend(const Sequence *sequence, int moves)
{
    const Goal *goal = sequence->goal;

    if (goal->least_moves && goal->least_moves(sequence->ledger, goal->data) > moves)
        return false;
    if (moves == 0)
        return goal->reach(sequence->ledger, goal->data);
    for (guint n = sequence->vms->len; n-- > 0;) {
        int *slot = &g_array_index(sequence->vms, int, n), vm = *slot;

        *slot = NO_VM;
        bool reached = vm != NO_VM && extend_with(sequence, vm, moves);
        *slot = vm;
        if (reached)
            return true;
    }
    return false;
}

bool sequence_is_practical(const Ledger *ledger)
{
    return (int64_t)ledger->vm_count * ledger->up_count <= MOST_CHOICES;
}

static bool find_up_to(Ledger *ledger, const SearchRequest *request, const Goal *goal,
                       int most_moves, int level)
{
    g_autoptr(GArray) vms = list_movable(ledger, request, level);
    int64_t start = ledger->work, budget = ledger->budget.search;
    Sequence sequence = {ledger, request, goal, vms, budget_deadline(ledger, SEQUENCE_WORK)};
    bool found = false;

    for (int moves = 1; !found && moves <= most_moves; moves++)
        found = extend(&sequence, moves);
    ledger->budget.search = budget;
    budget_charge(ledger, start);
    return found;
}

bool sequence_find(Ledger *ledger, const SearchRequest *request, const Goal *goal, int most_moves)
{
    if (!sequence_is_practical(ledger) || !budget_is_left(ledger))
        return false;

    int64_t budget = ledger->budget.search;
    bool found = false;

    /* A failure at one level must not leave the next with less to spend. */
    for (int level = 0; !found && level < ledger->priorities.count; level++) {
        ledger->budget.search = budget;
        found = find_up_to(ledger, request, goal, most_moves, level);
    }
    return found;
}
