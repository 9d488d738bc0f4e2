/*
 * Repairing hard rules one at a time can take more moves or waivers than repairing them all at
 * once. In a small cluster, this searches exhaustively for a better result than repair.c's.
 */
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

/* Moves that only make room, beyond the fewest that the rules themselves call for. */
#define MOST_EXTRA_MOVES 3

/* The hard rules that might be repaired, and the waivers allowed for that. */
typedef struct {
    bool *wanted; /* for each rule */
    SearchRequest request;
    int most_levels; /* saving a move must not shift the moves to VMs of higher priority */
} Repair;

static int least_moves_for(const RuleSet *rules, int rule)
{
    const BoundRule *bound = &rules->all[rule];
    double places = 0;
    int most_together = 0;

    if (bound->allowed || bound->violation == 0)
        return (int)bound->violation;
    for (guint m = 0; m < bound->members->len; m++) {
        int present =
            affinity_present(rules, rule, rules->where[g_array_index(bound->members, int, m)]);

        places += present ? 1.0 / present : 0;
        most_together = MAX(most_together, present);
    }
    return bound->placed - (bound->rule->type == RULE_APART ? (int)lround(places) : most_together);
}

static int least_moves(Ledger *ledger, void *data)
{
    const Repair *repair = data;
    int least = 0;

    for (int r = 0; r < ledger->rules->count; r++) {
        int moves = repair->wanted[r] ? least_moves_for(ledger->rules, r) : 0;
        least = MAX(least, moves);
    }
    ledger->work += ledger->rules->count;
    return least;
}

/* The sum of the levels of priority of the VMs that have moved since a mark. */
static int levels_moved(const Ledger *ledger, Mark mark)
{
    int sum = 0;

    for (int n = mark; n < ledger_mark(ledger); n++)
        if (action_kinds[ledger_step(ledger, n)->action.type].has_vm)
            sum += priority_level_of_vm(ledger, ledger_step(ledger, n)->action.vm);
    return sum;
}

static bool keeps_enough(Ledger *ledger, void *data)
{
    const Repair *repair = data;

    return levels_moved(ledger, ledger->committed) <= repair->most_levels &&
           ((repair->request.waivers & WAIVE_FAILOVER) || ledger_keeps_failover(ledger));
}

static bool took_waivers(const Ledger *ledger, Mark mark)
{
    for (int n = mark; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.waivers & ~(unsigned)WAIVE_FAILOVER)
            return true;
    return false;
}

/* Describes the violations, and marks the VMs that cause them. */
static char *describe_violations(const Ledger *ledger, const Repair *repair, bool *violates)
{
    const RuleSet *rules = ledger->rules;
    GString *text = g_string_new(NULL);

    for (int r = 0; r < rules->count; r++) {
        const GArray *members = rules->all[r].members;
        int violator = NO_VM;

        for (guint m = 0; repair->wanted[r] && m < members->len; m++) {
            if (affinity_violates(rules, r, g_array_index(members, int, m))) {
                violator = g_array_index(members, int, m);
                violates[violator] = true;
            }
        }
        if (violator != NO_VM) {
            g_autofree char *violation = repair_violation_text(ledger, r, violator);
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", violation);
        }
    }
    return g_string_free(text, false);
}

static bool repair_all_at_once(Ledger *ledger, Repair *repair, int most_moves)
{
    const Goal goal = {.reach = keeps_enough, .least_moves = least_moves, .data = repair};
    g_autofree bool *violates = g_new0(bool, ledger->vm_count);
    g_autofree char *reason = describe_violations(ledger, repair, violates);
    int served = NO_VM;

    if (!sequence_find(ledger, &repair->request, &goal, most_moves))
        return false;
    for (Mark mark = ledger_mark(ledger) - 1; mark >= ledger->committed; mark--) {
        Step *step = ledger_step(ledger, mark);

        if (violates[step->action.vm])
            served = step->action.vm;
        else if (step->leader == NO_VM)
            step->serves = served;
    }
    return ledger_commit(ledger, "%s", reason);
}

/* Whether a rule needs more hosts than are up, or needs blocked VMs to move. */
static bool is_unsatisfiable(Ledger *ledger, int rule)
{
    const RuleSet *rules = ledger->rules;
    const BoundRule *bound = &rules->all[rule];
    int free_to_go = 0, on_up_hosts = 0;
    bool has_place = !bound->allowed;

    for (int host = 0; host < ledger->host_count && !has_place; host++)
        has_place = bound->allowed[host] && ledger->hosts[host].state == HOST_UP;
    for (guint m = 0; m < bound->members->len; m++) {
        int vm = g_array_index(bound->members, int, m);

        if (rules->where[vm] == NO_HOST)
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_RULE, 0);
        on_up_hosts += ledger->hosts[group.from].state == HOST_UP;
        free_to_go += !group.blocked.code && affinity_violates(rules, rule, vm);
    }
    return !has_place || free_to_go < least_moves_for(rules, rule) ||
           (bound->rule->type == RULE_APART && on_up_hosts > ledger->up_count);
}

/* An unsatisfiable rule is left out, so that it does not hide a way to satisfy the others. */
static bool *list_wanted(Ledger *ledger)
{
    const RuleSet *rules = ledger->rules;
    bool *wanted = g_new0(bool, rules->count);

    for (int r = 0; r < rules->count && sequence_is_practical(ledger); r++)
        wanted[r] = rules->all[r].rule->hard &&
                    (rules->all[r].violation == 0 || !is_unsatisfiable(ledger, r));
    return wanted;
}

void repair_hard_rules(Ledger *ledger)
{
    g_autofree bool *wanted = list_wanted(ledger);
    Repair repair = {.wanted = wanted, .request.cause = CAUSE_RULE};
    int least = least_moves(ledger, &repair);
    bool held = ledger->failover_held;
    Mark mark = ledger_mark(ledger);

    repair_rules(ledger, true);
    if (least == 0)
        return;

    bool clean = least_moves(ledger, &repair) == 0 && !took_waivers(ledger, mark);
    int most_moves = least + MOST_EXTRA_MOVES;

    repair.most_levels = clean ? levels_moved(ledger, mark) : G_MAXINT;
    if (!clean || !ledger->failover_held)
        repair.request.waivers = WAIVE_FAILOVER;
    if (clean)
        most_moves = MIN(most_moves, ledger_mark(ledger) - mark - 1);
    if (most_moves < least)
        return;

    bool any_steps = ledger_mark(ledger) > mark;
    ledger_rewind(ledger, mark);
    ledger->failover_held = held;
    budget_renew(ledger);
    if (!repair_all_at_once(ledger, &repair, most_moves) && any_steps) {
        budget_renew(ledger);
        repair_rules(ledger, true);
    }
}
