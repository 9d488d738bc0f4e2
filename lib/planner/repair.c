/*
 * Mending broken rules. A repair is kept only if it lessens its rule's breach, and no move may add
 * to the breach of a rule as firm as that one, so rules that cannot all be kept cause no churn.
 */
#include "base/units.h"
#include "planner/phases.h"
#include "planner/search_private.h"

/* Hosts that hold none of a together group, tried as a place to gather it. */
#define FRESH_HOSTS_COMPARED 64
#define FRESH_HOSTS_TRIED 8

#define VMS_NAMED 4

static SearchRequest full_request(const Rule *rule)
{
    if (!rule->hard)
        return (SearchRequest){.cause = CAUSE_RULE, .evictions = 2};
    return (SearchRequest){
        .cause = CAUSE_RULE,
        .waivers = WAIVE_FAILOVER | WAIVE_POLICY | WAIVE_SOFT_RULES | WAIVE_THRESHOLDS,
        .evictions = EVICT_FREELY,
        .wake = true,
    };
}

/* Adds the next means, each time starting again with the fewest moves; false if there is none. */
static bool go_further(const Ledger *ledger, const SearchRequest *full, SearchRequest *attempt)
{
    if (attempt->evictions < full->evictions) {
        attempt->evictions = attempt->evictions < 2 ? attempt->evictions + 1 : full->evictions;
        return true;
    }
    if (!attempt->wake && full->wake && ledger->settings->power.enabled) {
        attempt->wake = true;
        return true;
    }
    attempt->evictions = 0;
    attempt->wake = false;
    return search_escalate(ledger, full->waivers, &attempt->waivers);
}

/* For a hard apart rule another member in the way may be evicted, so any other domain may do. */
static bool would_mend(const Ledger *ledger, const Cargo *cargo, int host, const void *data)
{
    const RuleSet *rules = ledger->rules;
    int rule = *(const int *)data;

    if (rules->all[rule].rule->type == RULE_APART && rules->all[rule].rule->hard)
        return rules_domain(rules, rule, host) != rules_domain(rules, rule, cargo->from);
    return rules_change(rules, rule, cargo_members(ledger, cargo, rule), cargo->from, host) < 0;
}

static int offences_of(const RuleSet *rules, int vm)
{
    int count = 0;

    for (int n = 0; n < rules_count_of(rules, vm); n++)
        count += rules_offends(rules, rules_nth_of(rules, vm, n), vm);
    return count;
}

/* Of Ranked: first those whose going mends the most for each move, then the least to copy. */
static GArray *rank_offenders(Ledger *ledger, int rule, unsigned waivers)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    GArray *offenders = ranking_new();

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        if (!rules_offends(rules, rule, vm))
            continue;

        g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_RULE, waivers);
        double worth = cargo.stuck.code ? 0 : (double)offences_of(rules, vm) / cargo.count;
        ranking_add(offenders, vm, (double)cargo.memory_bytes / PIB - worth);
    }
    ranking_sort(offenders);
    return offenders;
}

static void append_names(GString *text, const Ledger *ledger, int rule, int beside)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    int named = 0;

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        if (!rules_offends(rules, rule, vm) ||
            (beside != NO_HOST &&
             rules_domain(rules, rule, rules->where[vm]) != rules_domain(rules, rule, beside)))
            continue;
        if (named++ < VMS_NAMED)
            g_string_append_printf(text, "%s%s on %s", named > 1 ? ", " : "",
                                   ledger_vm_name(ledger, vm),
                                   ledger_host_name(ledger, rules->where[vm]));
    }
    if (named > VMS_NAMED)
        g_string_append_printf(text, " and %d more", named - VMS_NAMED);
}

char *repair_breach_text(const Ledger *ledger, int rule, int vm)
{
    const Rule *given = ledger->rules->all[rule].rule;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s %s (%s%s%s) is broken by ", given->hard ? "rule" : "soft rule",
                    given->name, rule_type_name(given->type), given->across ? " across " : "",
                    given->across ? given->across : "");
    append_names(text, ledger, rule, given->type == RULE_TOGETHER ? NO_HOST : ledger->vms[vm].host);
    return g_string_free(text, false);
}

static bool move_offender(Ledger *ledger, int rule, int vm, const SearchRequest *request)
{
    const BoundRule *bound = &ledger->rules->all[rule];
    int64_t before = bound->breach;
    Mark mark = ledger_mark(ledger);

    if (!rules_offends(ledger->rules, rule, vm))
        return false;

    g_autofree char *motive = repair_breach_text(ledger, rule, vm);
    if (search_place(ledger, vm, request) && bound->breach < before)
        return ledger_commit(ledger, "%s", motive);
    ledger->search_work -= ledger->up_count;
    ledger_undo(ledger, mark);
    return false;
}

static bool scatter(Ledger *ledger, int rule, const SearchRequest *means)
{
    g_autoptr(GArray) offenders = rank_offenders(ledger, rule, means->waivers);
    bool plain = means->evictions == 0 && !(means->waivers & ~(unsigned)WAIVE_FAILOVER);
    SearchRequest request = *means;
    bool moved = false;

    request.wanted = would_mend;
    request.wanted_data = &rule;
    for (guint n = 0; n < offenders->len && (plain || !moved); n++) {
        if (move_offender(ledger, rule, ranking_at(offenders, n), &request))
            moved = true;
        else if (ledger->search_work <= 0)
            break;
    }
    return moved;
}

static bool gather_on(Ledger *ledger, int rule, int host, const SearchRequest *means)
{
    const BoundRule *bound = &ledger->rules->all[rule];
    Mark mark = ledger_mark(ledger);
    SearchRequest request = *means;

    request.only_host = &host;

    /* One member's leaving may make the room that another's arrival needs. */
    for (int pass = 0; pass < 2 && (pass == 0 || ledger_mark(ledger) > mark); pass++) {
        for (guint m = 0; m < bound->members->len; m++) {
            int vm = g_array_index(bound->members, int, m);
            int where = ledger->rules->where[vm];

            if (where != NO_HOST && where != host)
                search_place(ledger, vm, &request);
        }
    }
    if (bound->breach == 0)
        return true;
    ledger_undo(ledger, mark);
    return false;
}

static bool could_host_all(const Ledger *ledger, int rule, int host, const SearchRequest *means)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    bool could = ledger->hosts[host].state == HOST_UP ||
                 (means->wake && ledger_may_wake(ledger, host, CAUSE_RULE, NULL));

    for (guint m = 0; could && m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        could = rules->where[vm] == NO_HOST || rules->where[vm] == host ||
                (ledger->vms[vm].vcpus <= ledger->hosts[host].cpus &&
                 rules_permit_host(rules, vm, host));
    }
    return could;
}

static void add_meeting_place(GArray *hosts, const Ledger *ledger, int rule, int host,
                              const SearchRequest *means)
{
    for (guint n = 0; n < hosts->len; n++)
        if (ranking_at(hosts, n) == host)
            return;
    if (host != NO_HOST && could_host_all(ledger, rule, host, means))
        ranking_add(hosts, host,
                    -rules_present(ledger->rules, rule, host) -
                        (double)ledger_room_bytes(ledger, host) / PIB);
}

/* Of Ranked: hosts with the most members first, then the roomiest. */
static GArray *rank_meeting_places(Ledger *ledger, int rule, const SearchRequest *means)
{
    const GArray *members = ledger->rules->all[rule].members;
    GArray *hosts = ranking_new();

    for (guint m = 0; m < members->len; m++)
        add_meeting_place(hosts, ledger, rule, ledger->rules->where[g_array_index(members, int, m)],
                          means);

    guint held = hosts->len;
    int first = held > 0 ? ranking_at(hosts, 0) : 0;
    for (int n = 0; n < ledger->host_count && hosts->len < held + FRESH_HOSTS_COMPARED; n++)
        add_meeting_place(hosts, ledger, rule, (first + n) % ledger->host_count, means);
    ranking_sort(hosts);
    g_array_set_size(hosts, MIN(hosts->len, held + FRESH_HOSTS_TRIED));
    return hosts;
}

static bool gather(Ledger *ledger, int rule, const SearchRequest *means)
{
    g_autoptr(GArray) hosts = rank_meeting_places(ledger, rule, means);
    g_autofree char *motive = repair_breach_text(ledger, rule, NO_VM);
    int placed = ledger->rules->all[rule].placed;
    Mark mark = ledger_mark(ledger);
    int best = NO_HOST, fewest = G_MAXINT;

    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);

        if (placed - rules_present(ledger->rules, rule, host) >= fewest)
            break;
        if (gather_on(ledger, rule, host, means) && ledger_mark(ledger) - mark < fewest) {
            fewest = ledger_mark(ledger) - mark;
            best = host;
        }
        ledger_undo(ledger, mark);
    }
    return best != NO_HOST && gather_on(ledger, rule, best, means) &&
           ledger_commit(ledger, "%s", motive);
}

static bool mend_somewhat(Ledger *ledger, int rule)
{
    const Rule *given = ledger->rules->all[rule].rule;
    SearchRequest full = full_request(given);
    SearchRequest attempt = {.cause = CAUSE_RULE, .waivers = full.waivers & WAIVE_FAILOVER};

    /* Gathering compares whole outcomes, and so is not misled by having every means at once. */
    do {
        if (given->type == RULE_TOGETHER)
            attempt.evictions = full.evictions;
        if (given->type == RULE_TOGETHER ? gather(ledger, rule, &attempt)
                                         : scatter(ledger, rule, &attempt))
            return true;
    } while (go_further(ledger, &full, &attempt));
    return false;
}

/* Rules that leave a VM no choice go first, since their moves may mend the others as well. */
void repair_rules(Ledger *ledger, bool hard)
{
    static const RuleType order[] = {RULE_ONLY_ON, RULE_NEVER_ON, RULE_TOGETHER, RULE_APART};
    const RuleSet *rules = ledger->rules;

    for (size_t n = 0; n < G_N_ELEMENTS(order); n++) {
        for (int r = 0; r < rules->count; r++) {
            const BoundRule *bound = &rules->all[r];
            bool mending = bound->rule->type == order[n] && bound->rule->hard == hard;

            while (mending && bound->breach > 0 && ledger->moves_left > 0)
                mending = mend_somewhat(ledger, r);
        }
    }
}

static char *why_apart(Ledger *ledger, int rule, const SearchRequest *request)
{
    g_autoptr(GArray) hosts = rank_meeting_places(ledger, rule, request);
    const GArray *members = ledger->rules->all[rule].members;

    for (guint m = 0; hosts->len > 0 && m < members->len; m++) {
        int host = ranking_at(hosts, 0), vm = g_array_index(members, int, m);
        Fit fit;

        if (ledger->rules->where[vm] == NO_HOST || ledger->rules->where[vm] == host)
            continue;

        g_auto(Cargo) cargo = ledger_cargo(ledger, vm, CAUSE_RULE, request->waivers);
        if (!search_judge(ledger, &cargo, host, &fit)) {
            g_autofree char *why = refusal_text(ledger, &fit.refusal);
            return g_strdup_printf("no host can take them all: %s", why);
        }
    }
    return g_strdup("no host can take them all");
}

static void report_rule(Ledger *ledger, int rule)
{
    const Rule *given = ledger->rules->all[rule].rule;
    SearchRequest request = full_request(given);
    g_autoptr(GArray) offenders = rank_offenders(ledger, rule, request.waivers);
    int vm = ranking_at(offenders, 0);

    request.wanted = would_mend;
    request.wanted_data = &rule;

    g_autofree char *what = repair_breach_text(ledger, rule, vm);
    g_autofree char *why = given->type == RULE_TOGETHER ? why_apart(ledger, rule, &request)
                                                        : search_obstacles(ledger, vm, &request);
    ledger_report(ledger, (Unresolved){.kind = CAUSE_RULE, .host = ledger->vms[vm].host, .vm = vm},
                  given->name, "%s, but %s", what, why);
}

void repair_report(Ledger *ledger)
{
    for (int r = 0; r < ledger->rules->count; r++)
        if (ledger->rules->all[r].breach > 0)
            report_rule(ledger, r);
}
