/*
 * Repairs violated affinity, anti-affinity and host rules. A repair must reduce its rule's
 * violation, and no move may increase that of a hard rule. A soft rule's repair must also reduce
 * the total over all soft rules. So rules that conflict cause no churn.
 */
#include "base/units.h"
#include "planner/ledger/priority.h"
#include "planner/phases/phases.h"

/* How many hosts without any of a together rule's VMs are considered for gathering them. */
#define OTHER_HOSTS_COMPARED 64
#define OTHER_HOSTS_TRIED 8

#define STOPOVERS_TRIED 4

#define VMS_NAMED 4

static SearchRequest full_request(const Rule *rule)
{
    if (!rule->hard)
        return (SearchRequest){.cause = CAUSE_RULE, .waivers = WAIVE_SOFT_RULES, .evictions = 2};
    return (SearchRequest){
        .cause = CAUSE_RULE,
        .waivers = WAIVE_FAILOVER | WAIVE_POLICY | WAIVE_SOFT_RULES | WAIVE_THRESHOLDS,
        .evictions = EVICT_FREELY,
        .power_on = true,
    };
}

/* Allows more evictions, then power-on, then starts over with the next waiver. False at the end. */
static bool escalate(const Ledger *ledger, const SearchRequest *full, SearchRequest *attempt)
{
    if (attempt->evictions < full->evictions) {
        attempt->evictions = attempt->evictions < 2 ? attempt->evictions + 1 : full->evictions;
        return true;
    }
    if (!attempt->power_on && full->power_on && ledger->settings->power.enabled) {
        attempt->power_on = true;
        return true;
    }
    attempt->evictions = 0;
    attempt->power_on = false;
    return search_escalate(ledger, full->waivers, &attempt->waivers);
}

/* For a hard anti-affinity rule any other domain may do, as a member there can be evicted. */
static bool would_repair(const Ledger *ledger, const MoveGroup *group, int host, const void *data)
{
    const RuleSet *rules = ledger->rules;
    int rule = *(const int *)data;

    if (rules->all[rule].rule->type == RULE_APART && rules->all[rule].rule->hard)
        return affinity_domain(rules, rule, host) != affinity_domain(rules, rule, group->from);
    return affinity_delta(rules, rule, move_group_members(ledger, group, rule), group->from, host) <
           0;
}

static int violation_count(const RuleSet *rules, int vm)
{
    int count = 0;

    for (int n = 0; n < affinity_count_of(rules, vm); n++)
        count += affinity_violates(rules, affinity_nth_of(rules, vm, n), vm);
    return count;
}

/*
 * Of Ranked: by priority, then the VMs that repair the most for each move, then the smallest. All
 * violators of a host rule must move, so the highest get room first. Otherwise they move last.
 */
static GArray *rank_violators(Ledger *ledger, int rule, unsigned waivers)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    GArray *violators = ranking_new();

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        if (!affinity_violates(rules, rule, vm))
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_RULE, waivers);
        double worth = group.blocked.code ? 0 : (double)violation_count(rules, vm) / group.count;
        ranking_add(violators, vm, (double)group.memory_bytes / PIB - worth);
    }
    ranking_sort(violators);
    priority_sort_ranking(ledger, violators,
                          rules->all[rule].allowed ? HIGHEST_FIRST : LOWEST_FIRST);
    return violators;
}

static void append_names(GString *text, const Ledger *ledger, int rule, int beside)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    int named = 0;

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        if (!affinity_violates(rules, rule, vm) ||
            (beside != NO_HOST && affinity_domain(rules, rule, rules->where[vm]) !=
                                      affinity_domain(rules, rule, beside)))
            continue;
        if (named++ < VMS_NAMED)
            g_string_append_printf(text, "%s%s on %s", named > 1 ? ", " : "",
                                   ledger_vm_name(ledger, vm),
                                   ledger_host_name(ledger, rules->where[vm]));
    }
    if (named > VMS_NAMED)
        g_string_append_printf(text, " and %d more", named - VMS_NAMED);
}

char *repair_violation_text(const Ledger *ledger, int rule, int vm)
{
    const Rule *given = ledger->rules->all[rule].rule;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s %s (%s%s%s) is broken by ", given->hard ? "rule" : "soft rule",
                    given->name, rule_type_name(given->type), given->across ? " across " : "",
                    given->across ? given->across : "");
    append_names(text, ledger, rule, given->type == RULE_TOGETHER ? NO_HOST : ledger->vms[vm].host);
    return g_string_free(text, false);
}

/* The violation of one rule, and the total over all soft rules. */
typedef struct {
    int64_t own;
    int64_t soft;
} Violations;

static Violations violations_of(const Ledger *ledger, int rule)
{
    return (Violations){ledger->rules->all[rule].violation, ledger->rules->soft_violation};
}

static bool is_improved(const Ledger *ledger, int rule, Violations before)
{
    Violations now = violations_of(ledger, rule);

    return now.own < before.own && (ledger->rules->all[rule].rule->hard || now.soft < before.soft);
}

/* When two VMs must swap and neither host can hold both, one waits on a third host. */
static bool place_after_stopover(Ledger *ledger, int vm, const SearchRequest *request)
{
    SearchRequest onward = *request;
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);
    Mark mark = ledger_mark(ledger);
    int tried = 0;

    onward.waivers &= ~(unsigned)WAIVE_STOPOVER;
    for (int host = 0; host < ledger->host_count && tried < STOPOVERS_TRIED; host++) {
        Fit fit;

        if (!ledger_fits(ledger, &group, host, &fit) || !(fit.waived & WAIVE_STOPOVER))
            continue;
        tried++;
        if (ledger_move(ledger, vm, host, request->cause, request->waivers, NULL) &&
            search_place(ledger, vm, &onward))
            return true;
        ledger_undo(ledger, mark);
    }
    return false;
}

static bool move_violator(Ledger *ledger, int rule, int vm, const SearchRequest *request)
{
    Violations before = violations_of(ledger, rule);
    Mark mark = ledger_mark(ledger);

    if (!affinity_violates(ledger->rules, rule, vm))
        return false;

    g_autofree char *reason = repair_violation_text(ledger, rule, vm);
    bool placed = request->waivers & WAIVE_STOPOVER ? place_after_stopover(ledger, vm, request)
                                                    : search_place(ledger, vm, request);
    if (placed && is_improved(ledger, rule, before))
        return ledger_commit(ledger, "%s", reason);
    ledger->budget.search -= ledger->up_count + ledger->rules->all[rule].members->len;
    ledger_undo(ledger, mark);
    return false;
}

static bool could_take_vms(const Ledger *ledger, int host, const SearchRequest *means)
{
    return ledger->hosts[host].state == HOST_UP ||
           (means->power_on && ledger_may_power_on(ledger, host, CAUSE_RULE, NULL));
}

/* Whether the rule allows any target. Hard anti-affinity needs a domain with no member. */
static bool has_vacancy(const Ledger *ledger, int rule, const SearchRequest *means)
{
    const BoundRule *bound = &ledger->rules->all[rule];

    for (int host = 0; host < ledger->host_count; host++)
        if (could_take_vms(ledger, host, means) &&
            (bound->allowed
                 ? bound->allowed[host]
                 : !bound->rule->hard || affinity_present(ledger->rules, rule, host) == 0))
            return true;
    return false;
}

static bool move_violators(Ledger *ledger, int rule, const SearchRequest *means)
{
    if (!has_vacancy(ledger, rule, means))
        return false;

    g_autoptr(GArray) violators = rank_violators(ledger, rule, means->waivers);
    bool plain = means->evictions == 0 && !(means->waivers & ~(unsigned)WAIVE_FAILOVER);
    SearchRequest request = *means;
    bool moved = false;

    request.wanted = would_repair;
    request.wanted_data = &rule;
    for (guint n = 0; n < violators->len && (plain || !moved); n++) {
        if (move_violator(ledger, rule, ranking_at(violators, n), &request))
            moved = true;
        else if (n + 1 < violators->len && !budget_is_left(ledger))
            break;
    }
    return moved;
}

/* Moves a together rule's VMs to one host. Leaves its steps even if it fails. */
static bool gather_on(Ledger *ledger, int rule, int host, const SearchRequest *means)
{
    const BoundRule *bound = &ledger->rules->all[rule];
    Violations before = violations_of(ledger, rule);
    Mark mark = ledger_mark(ledger);
    SearchRequest request = *means;

    request.only_host = &host;

    /* One member's leaving may make the room that another's arrival needs. */
    for (int pass = 0; pass < 2 && (pass == 0 || ledger_mark(ledger) > mark); pass++) {
        for (guint m = 0; m < bound->members->len; m++) {
            int vm = g_array_index(bound->members, int, m);
            int where = ledger->rules->where[vm];

            if (where != NO_HOST && where != host && !search_place(ledger, vm, &request) &&
                !budget_is_left(ledger))
                return false;
        }
    }
    return bound->violation == 0 && is_improved(ledger, rule, before);
}

static bool could_host_all(const Ledger *ledger, int rule, int host, const SearchRequest *means)
{
    const RuleSet *rules = ledger->rules;
    const GArray *members = rules->all[rule].members;
    bool could = could_take_vms(ledger, host, means);
    int64_t arriving_bytes = 0, present_bytes = 0;

    for (guint m = 0; could && m < members->len; m++) {
        int vm = g_array_index(members, int, m);

        if (rules->where[vm] == NO_HOST)
            continue;
        *(rules->where[vm] == host ? &present_bytes : &arriving_bytes) +=
            ledger->vms[vm].pooled ? 0 : ledger->vms[vm].memory_bytes;
        could = rules->where[vm] == host || (ledger->vms[vm].vcpus <= ledger->hosts[host].cpus &&
                                             affinity_permits_host(rules, vm, host));
    }
    return could && (arriving_bytes == 0 ||
                     arriving_bytes + present_bytes <= ledger->hosts[host].allocatable_bytes);
}

/* The highest level of priority among a rule's members on a host; 0 if it has none. */
static int level_kept_on(const Ledger *ledger, int rule, int host)
{
    const GArray *members = ledger->rules->all[rule].members;
    int highest = 0;

    for (guint m = 0; m < members->len; m++) {
        int vm = g_array_index(members, int, m);
        int level = ledger->rules->where[vm] == host ? priority_level_of_vm(ledger, vm) : 0;

        highest = MAX(highest, level);
    }
    return highest;
}

static void add_gather_target(GArray *hosts, const Ledger *ledger, int rule, int host,
                              const SearchRequest *means)
{
    for (guint n = 0; n < hosts->len; n++)
        if (ranking_at(hosts, n) == host)
            return;
    if (host != NO_HOST && could_host_all(ledger, rule, host, means))
        ranking_add(hosts, host,
                    -level_kept_on(ledger, rule, host) * (ledger->vm_count + 1.0) -
                        affinity_present(ledger->rules, rule, host) -
                        (double)ledger_room_bytes(ledger, host) / PIB);
}

/* Of Ranked: by their members' highest priority, then most members, then most free memory. */
static GArray *rank_gather_targets(Ledger *ledger, int rule, const SearchRequest *means)
{
    const GArray *members = ledger->rules->all[rule].members;
    GArray *hosts = ranking_new();

    for (guint m = 0; m < members->len; m++)
        add_gather_target(hosts, ledger, rule, ledger->rules->where[g_array_index(members, int, m)],
                          means);

    guint held = hosts->len;
    int first = held > 0 ? ranking_at(hosts, 0) : 0;
    for (int n = 0; n < ledger->host_count && hosts->len < held + OTHER_HOSTS_COMPARED; n++)
        add_gather_target(hosts, ledger, rule, (first + n) % ledger->host_count, means);
    ranking_sort(hosts);
    g_array_set_size(hosts, MIN(hosts->len, held + OTHER_HOSTS_TRIED));
    return hosts;
}

static bool gather(Ledger *ledger, int rule, const SearchRequest *means)
{
    g_autoptr(GArray) hosts = rank_gather_targets(ledger, rule, means);
    g_autofree char *reason = repair_violation_text(ledger, rule, NO_VM);
    int placed = ledger->rules->all[rule].placed;
    Mark mark = ledger_mark(ledger);
    int best = NO_HOST, fewest = G_MAXINT;
    Budget best_budget = {0};

    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        Budget budget = ledger->budget;
        int64_t start = ledger->work;

        if (placed - affinity_present(ledger->rules, rule, host) >= fewest ||
            (best != NO_HOST &&
             level_kept_on(ledger, rule, host) < level_kept_on(ledger, rule, best)) ||
            (n > 0 && !budget_is_left(ledger)))
            break;
        if (gather_on(ledger, rule, host, means) && ledger_mark(ledger) - mark < fewest) {
            fewest = ledger_mark(ledger) - mark;
            best = host;
            best_budget = budget;
        }
        ledger_undo(ledger, mark);
        ledger->budget.search = budget.search - (ledger->work - start);
    }
    if (best == NO_HOST)
        return false;

    /* Given the same budget, the best attempt repeats exactly. */
    Budget left = ledger->budget;
    ledger->budget = best_budget;

    bool gathered = gather_on(ledger, rule, best, means);
    ledger->budget = left;
    if (gathered)
        return ledger_commit(ledger, "%s", reason);
    ledger_undo(ledger, mark);
    return false;
}

/* This is the last resort, as it moves a VM twice, and once to a host that its rule forbids. */
static bool repair_by_stopover(Ledger *ledger, int rule, const SearchRequest *full)
{
    SearchRequest attempt = *full;

    attempt.waivers = WAIVE_FAILOVER | WAIVE_STOPOVER;
    do {
        if (move_violators(ledger, rule, &attempt))
            return true;
    } while (search_escalate(ledger, full->waivers, &attempt.waivers));
    return false;
}

static bool repair_step(Ledger *ledger, int rule)
{
    const BoundRule *bound = &ledger->rules->all[rule];
    const Rule *given = bound->rule;
    SearchRequest full = full_request(given);
    SearchRequest attempt = {.cause = CAUSE_RULE, .waivers = full.waivers & WAIVE_FAILOVER};

    /* gather() compares whole outcomes, so it can be allowed all evictions from the start. */
    do {
        if (given->type == RULE_TOGETHER)
            attempt.evictions = full.evictions;
        if (given->type == RULE_TOGETHER ? gather(ledger, rule, &attempt)
                                         : move_violators(ledger, rule, &attempt))
            return true;
    } while (escalate(ledger, &full, &attempt));
    return given->hard && bound->allowed && repair_by_stopover(ledger, rule, &full);
}

static void repair_rule(Ledger *ledger, int rule, int broken_count)
{
    BoundRule *bound = &ledger->rules->all[rule];
    bool improving = true;

    budget_give_share(ledger, broken_count);
    while (improving && bound->violation > 0 && ledger->moves_left > 0) {
        int64_t stops = ledger->stops;

        improving = repair_step(ledger, rule);
        bound->search_stopped = !improving && ledger->stops > stops;
    }
}

/* Rules that leave a VM no choice go first, since their moves may repair the others as well. */
void repair_rules(Ledger *ledger, bool hard)
{
    static const RuleType order[] = {RULE_ONLY_ON, RULE_NEVER_ON, RULE_TOGETHER, RULE_APART};
    const BoundRule *all = ledger->rules->all;
    int count = ledger->rules->count, broken_count = 0;

    for (int r = 0; r < count; r++)
        broken_count += all[r].rule->hard == hard && all[r].violation > 0;
    for (size_t n = 0; n < G_N_ELEMENTS(order); n++)
        for (int r = 0; r < count; r++)
            if (all[r].rule->type == order[n] && all[r].rule->hard == hard && all[r].violation > 0)
                repair_rule(ledger, r, broken_count);
}

static char *why_not_gathered(Ledger *ledger, int rule, const SearchRequest *request)
{
    g_autoptr(GArray) hosts = rank_gather_targets(ledger, rule, request);
    const GArray *members = ledger->rules->all[rule].members;

    for (guint m = 0; hosts->len > 0 && m < members->len; m++) {
        int host = ranking_at(hosts, 0), vm = g_array_index(members, int, m);
        Fit fit;

        if (ledger->rules->where[vm] == NO_HOST || ledger->rules->where[vm] == host)
            continue;

        g_auto(MoveGroup) group = move_group_make(ledger, vm, CAUSE_RULE, request->waivers);
        if (!search_fits(ledger, &group, host, &fit)) {
            g_autofree char *why = refusal_text(ledger, &fit.refusal);
            return g_strdup_printf("no host can take them all: %s", why);
        }
    }

    int64_t total_bytes = 0;
    for (guint m = 0; m < members->len; m++)
        if (ledger->rules->where[g_array_index(members, int, m)] != NO_HOST)
            total_bytes += ledger->vms[g_array_index(members, int, m)].memory_bytes;
    return g_strdup_printf("no host can take them all (%s together)", units_size(total_bytes).text);
}

static void report_rule(Ledger *ledger, int rule)
{
    const Rule *given = ledger->rules->all[rule].rule;
    SearchRequest request = full_request(given);
    g_autoptr(GArray) violators = rank_violators(ledger, rule, request.waivers);
    int vm = ranking_at(violators, 0);

    if (!given->hard)
        request.waivers = 0;
    request.wanted = would_repair;
    request.wanted_data = &rule;

    g_autofree char *what = repair_violation_text(ledger, rule, vm);
    g_autofree char *why = given->type == RULE_TOGETHER ? why_not_gathered(ledger, rule, &request)
                                                        : search_blockers(ledger, vm, &request);
    why = budget_qualify(why, ledger->rules->all[rule].search_stopped);
    ledger_report(ledger, (Unresolved){.kind = CAUSE_RULE, .host = ledger->vms[vm].host, .vm = vm},
                  given->name, "%s, but %s", what, why);
}

void repair_report(Ledger *ledger)
{
    for (int r = 0; r < ledger->rules->count; r++)
        if (ledger->rules->all[r].violation > 0)
            report_rule(ledger, r);
}
