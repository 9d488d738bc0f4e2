/*
 * Mending hard rules one at a time can take more moves, or harsher means, than mending them all at
 * once. In a small cluster, this looks for something better than what that came to.
 */
#include "planner/ledger_private.h"
#include "planner/phases.h"
#include "planner/search_private.h"

/* Moves that only make room, beyond the fewest that the rules themselves call for. */
#define MOST_EXTRA_MOVES 3

static int least_moves_for(const RuleSet *rules, int rule)
{
    const BoundRule *bound = &rules->all[rule];
    double places = 0;
    int most_together = 0;

    if (bound->allowed || bound->breach == 0)
        return (int)bound->breach;
    for (guint m = 0; m < bound->members->len; m++) {
        int present =
            rules_present(rules, rule, rules->where[g_array_index(bound->members, int, m)]);

        places += present ? 1.0 / present : 0;
        most_together = MAX(most_together, present);
    }
    return bound->placed - (bound->rule->type == RULE_APART ? (int)lround(places) : most_together);
}

static int least_moves(Ledger *ledger, void *data G_GNUC_UNUSED)
{
    int least = 0;

    for (int r = 0; r < ledger->rules->count; r++) {
        int moves = ledger->rules->all[r].rule->hard ? least_moves_for(ledger->rules, r) : 0;
        least = MAX(least, moves);
    }
    ledger->work += ledger->rules->count;
    return least;
}

static bool keeps_enough(Ledger *ledger, void *data)
{
    const SearchRequest *request = data;

    return (request->waivers & WAIVE_FAILOVER) || ledger_keeps_failover(ledger);
}

static bool took_waivers(const Ledger *ledger, Mark mark)
{
    for (int n = mark; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.waivers & ~(unsigned)WAIVE_FAILOVER)
            return true;
    return false;
}

/* Says what is broken, and marks the VMs that break it. */
static char *describe_breaches(const Ledger *ledger, bool *offends)
{
    const RuleSet *rules = ledger->rules;
    GString *text = g_string_new(NULL);

    for (int r = 0; r < rules->count; r++) {
        const GArray *members = rules->all[r].members;
        int offender = NO_VM;

        for (guint m = 0; rules->all[r].rule->hard && m < members->len; m++) {
            if (rules_offends(rules, r, g_array_index(members, int, m))) {
                offender = g_array_index(members, int, m);
                offends[offender] = true;
            }
        }
        if (offender != NO_VM) {
            g_autofree char *breach = repair_breach_text(ledger, r, offender);
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", breach);
        }
    }
    return g_string_free(text, false);
}

static bool mend_all_at_once(Ledger *ledger, bool may_lose_failover, int most_moves)
{
    SearchRequest request = {.cause = CAUSE_RULE,
                             .waivers = may_lose_failover ? WAIVE_FAILOVER : 0};
    const Goal goal = {.reach = keeps_enough, .least_moves = least_moves, .data = &request};
    g_autofree bool *offends = g_new0(bool, ledger->vm_count);
    g_autofree char *motive = describe_breaches(ledger, offends);
    int served = NO_VM;

    if (!sequence_find(ledger, &request, &goal, most_moves))
        return false;
    for (Mark mark = ledger_mark(ledger) - 1; mark >= ledger->committed; mark--) {
        Step *step = ledger_step(ledger, mark);

        if (offends[step->action.vm])
            served = step->action.vm;
        else if (step->leader == NO_VM)
            step->serves = served;
    }
    return ledger_commit(ledger, "%s", motive);
}

/* Whether a rule asks for more places than are up, or for moves of VMs that cannot move. */
static bool is_hopeless(Ledger *ledger, int rule)
{
    const RuleSet *rules = ledger->rules;
    const BoundRule *bound = &rules->all[rule];
    int free_to_go = 0, on_up_hosts = 0;

    for (guint m = 0; m < bound->members->len; m++) {
        int vm = g_array_index(bound->members, int, m);

        if (rules->where[vm] == NO_HOST)
            continue;

        g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_RULE, 0);
        on_up_hosts += ledger->hosts[cargo.from].state == HOST_UP;
        free_to_go += !cargo.stuck.code && rules_offends(rules, rule, vm);
    }
    return free_to_go < least_moves_for(rules, rule) ||
           (bound->rule->type == RULE_APART && on_up_hosts > ledger->up_count);
}

static bool is_worth_searching(Ledger *ledger)
{
    if (!sequence_is_practical(ledger))
        return false;
    for (int r = 0; r < ledger->rules->count; r++)
        if (ledger->rules->all[r].rule->hard && ledger->rules->all[r].breach > 0 &&
            is_hopeless(ledger, r))
            return false;
    return true;
}

void repair_hard_rules(Ledger *ledger)
{
    int least = is_worth_searching(ledger) ? least_moves(ledger, NULL) : 0;
    bool held = ledger->failover_held;
    Mark mark = ledger_mark(ledger);

    repair_rules(ledger, true);
    if (least == 0)
        return;

    bool clean = least_moves(ledger, NULL) == 0 && !took_waivers(ledger, mark);
    bool may_lose_failover = !clean || !ledger->failover_held;
    int most_moves = least + MOST_EXTRA_MOVES;

    if (clean)
        most_moves = MIN(most_moves, ledger_mark(ledger) - mark - 1);
    if (most_moves < least)
        return;

    bool any_steps = ledger_mark(ledger) > mark;
    ledger_rewind(ledger, mark);
    ledger->failover_held = held;
    if (!mend_all_at_once(ledger, may_lose_failover, most_moves) && any_steps) {
        ledger_renew_allowance(ledger);
        repair_rules(ledger, true);
    }
}
