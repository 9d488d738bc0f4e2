#include "planner/explain.h"

#include "base/units.h"
#include "planner/search/search_private.h"

static void candidate_clear(void *data)
{
    Candidate *candidate = data;

    g_free(candidate->name);
    g_free(candidate->text);
}

static Explanation *explanation_new(void)
{
    Explanation *explanation = g_new(Explanation, 1);

    explanation->summary = g_ptr_array_new_with_free_func(g_free);
    explanation->candidates = g_array_new(false, false, sizeof(Candidate));
    g_array_set_clear_func(explanation->candidates, candidate_clear);
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    if (!explanation)
        return;
    g_ptr_array_unref(explanation->summary);
    g_array_unref(explanation->candidates);
    g_free(explanation);
}

G_GNUC_PRINTF(2, 3)
static void add_line(Explanation *explanation, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(explanation->summary, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* Takes ownership of `text`. */
static void add_candidate(Explanation *explanation, const char *name, bool possible, char *text)
{
    Candidate candidate = {.name = g_strdup(name), .possible = possible};

    candidate.text = text;
    g_array_append_val(explanation->candidates, candidate);
}

static const Action *action_for(const Plan *plan, int vm)
{
    for (guint n = plan->actions->len; n-- > 0;)
        if (g_array_index(plan->actions, Action, n).vm == vm)
            return &g_array_index(plan->actions, Action, n);
    return NULL;
}

static void explain_unresolved(Explanation *explanation, const Plan *plan, int vm, int host)
{
    for (guint n = 0; n < plan->unresolved->len; n++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, n);

        if (vm != NO_VM ? item->vm == vm : item->host == host)
            add_line(explanation, "Unresolved: %s.", item->reason);
    }
}

static bool breaks_hard_rule(const Ledger *ledger, int vm)
{
    for (int n = 0; n < affinity_count_of(ledger->rules, vm); n++) {
        int r = affinity_nth_of(ledger->rules, vm, n);

        if (ledger->rules->all[r].rule->hard && affinity_violates(ledger->rules, r, vm))
            return true;
    }
    return false;
}

/* The request with which the planner would move the VM, given where it is. */
static SearchRequest request_for(const Ledger *ledger, int vm)
{
    int host = ledger->vms[vm].host;
    unsigned lenient = WAIVE_POLICY | WAIVE_SOFT_RULES;

    if (host == NO_HOST && ledger->snapshot->vms[vm].lost)
        return (SearchRequest){.cause = CAUSE_RECOVERY, .waivers = ~0U};
    if (host == NO_HOST)
        return (SearchRequest){.cause = CAUSE_PLACEMENT, .waivers = lenient};
    if (ledger->vms[vm].stopped)
        return (SearchRequest){.cause = CAUSE_OPERATOR, .waivers = lenient};
    if (ledger->hosts[host].state == HOST_MAINTENANCE)
        return (SearchRequest){.cause = CAUSE_DRAIN, .waivers = ~0U};
    if (breaks_hard_rule(ledger, vm))
        return (SearchRequest){.cause = CAUSE_RULE,
                               .waivers = lenient | WAIVE_FAILOVER | WAIVE_THRESHOLDS};
    if (ledger_excess(ledger, host) > 0)
        return OVERLOAD_REQUEST;
    return (SearchRequest){.cause = CAUSE_BALANCE};
}

static char *fitting_text(Ledger *ledger, const MoveGroup *group, int host, const Fit *fit)
{
    const LedgerHost *h = &ledger->hosts[host];
    double cpu = ledger_share(ledger, host, RESOURCE_CPU,
                              h->used[RESOURCE_CPU] + group->demand[RESOURCE_CPU]);
    double memory = ledger_share(ledger, host, RESOURCE_MEMORY,
                                 h->used[RESOURCE_MEMORY] + group->demand[RESOURCE_MEMORY]);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s would be at %s CPU and %s memory, with %s left to allocate",
                    ledger_host_name(ledger, host), units_share(cpu).text, units_share(memory).text,
                    units_size(ledger_room_bytes(ledger, host) - group->ordinary_bytes).text);
    if (fit->waived & WAIVE_THRESHOLDS)
        g_string_append(text, "; that is above a high threshold, so only as a last resort");
    if (fit->broken_rule >= 0)
        g_string_append_printf(text, "; rule %s would have to be waived",
                               ledger->rules->all[fit->broken_rule].rule->name);
    if (group->cause == CAUSE_BALANCE && ledger->policy->explain_move) {
        g_autofree char *worth = ledger->policy->explain_move(ledger, group, host);

        if (worth)
            g_string_append_printf(text, "; %s", worth);
    }
    return g_string_free(text, false);
}

static char *refused_text(Ledger *ledger, const MoveGroup *group, int host, const Refusal *refusal)
{
    g_autofree char *why = refusal_text(ledger, refusal);
    Fit fit;

    if (refusal->code != REFUSAL_HOST_STATE || ledger->hosts[host].state != HOST_OFF ||
        group->blocked.code)
        return g_steal_pointer(&why);
    if (ledger_would_fit(ledger, group, host, &fit))
        return g_strdup_printf("%s, and would have room if it were on", why);

    g_autofree char *besides = refusal_text(ledger, &fit.refusal);
    return g_strdup_printf("%s, and %s", why, besides);
}

/* Returns how many hosts could take the group. */
static int add_host_candidates(Explanation *explanation, Ledger *ledger, const MoveGroup *group)
{
    int possible = 0;

    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (host == group->from)
            continue;

        bool fits = search_fits(ledger, group, host, &fit);
        add_candidate(explanation, ledger_host_name(ledger, host), fits,
                      fits ? fitting_text(ledger, group, host, &fit)
                           : refused_text(ledger, group, host, &fit.refusal));
        possible += fits;
    }
    return possible;
}

/* It says "would", because the mode, a pause or a later plan may keep this plan from being run. */
static char *planned_text(const Ledger *ledger, const Action *action)
{
    return g_strdup_printf("would %s %s: %s",
                           action_kinds[action->type].has_source ? "move to" : "start on",
                           ledger_host_name(ledger, action->to), action->reason);
}

static const char *why_not_moved(const Plan *plan, const SearchRequest *request, int host)
{
    for (guint n = 0; n < plan->actions->len; n++)
        if (g_array_index(plan->actions, Action, n).from == host)
            return "the plan moves other VMs from there instead";
    if (request->cause != CAUSE_BALANCE && plan->actions->len > 0)
        return "the plan needs the room for other VMs";
    return "moving it would not gain enough";
}

static void explain_why_it_stays(Explanation *explanation, const Plan *plan, Ledger *ledger,
                                 const MoveGroup *group, const SearchRequest *request, int possible)
{
    const char *name = ledger_vm_name(ledger, group->vm);
    const LedgerVm *vm = &ledger->vms[group->vm];

    if (vm->host == NO_HOST) {
        add_line(explanation, "%s is waiting for a host.", name);
        return;
    }

    const char *host = ledger_host_name(ledger, vm->host);
    if (vm->in_flight) {
        add_line(explanation, "%s is on its way to %s.", name, host);
    } else if (vm->stopped) {
        add_line(explanation,
                 "%s is stopped and uses no resources; its definition stays on %s unless "
                 "`placerctl migrate` moves it.",
                 name, host);
    } else if (possible == 0) {
        g_autofree char *why = search_blockers(ledger, group->vm, request);
        add_line(explanation, "%s stays on %s: %s.", name, host, why);
    } else {
        add_line(explanation, "%s stays on %s: %d host%s could take it, but %s.", name, host,
                 possible, possible == 1 ? "" : "s", why_not_moved(plan, request, vm->host));
    }
}

static void explain_entitlements(Explanation *explanation, const VmSpec *spec)
{
    if (spec->reserved_cpu > 0)
        add_line(explanation, "It reserves %.2f threads' worth of CPU, which counts as used.",
                 vm_counted_cpu(spec, 0));
    if (spec->reserved_memory_bytes > 0)
        add_line(explanation, "It reserves %s of memory, which counts as used.",
                 units_size(vm_counted_memory_bytes(spec, 0)).text);
    if (spec->priority != 0)
        add_line(
            explanation,
            "Its priority is %d. VMs with a lower one are moved before it, and get room after it.",
            spec->priority);
}

static void explain_rules(Explanation *explanation, const Ledger *ledger, int vm)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        int r = affinity_nth_of(rules, vm, n);
        const Rule *rule = rules->all[r].rule;

        add_line(explanation, "It is under %s rule %s (%s), %s.", rule->hard ? "hard" : "soft",
                 rule->name, rule_type_name(rule->type),
                 affinity_violates(rules, r, vm) ? "which it breaks where it is"
                                                 : "which it keeps");
    }
}

Explanation *explain_vm(const Plan *plan, const Policy *policy, int vm)
{
    g_autoptr(Ledger) ledger = ledger_new(plan->snapshot, policy, NULL);
    Explanation *explanation = explanation_new();
    const LedgerVm *v = &ledger->vms[vm];
    const Action *action = action_for(plan, vm);
    SearchRequest request = request_for(ledger, vm);

    ledger->by_operator = request.cause == CAUSE_OPERATOR;

    g_auto(MoveGroup) group = move_group_make(ledger, vm, request.cause, request.waivers);
    int possible = add_host_candidates(explanation, ledger, &group);
    if (action) {
        g_autofree char *planned = planned_text(ledger, action);
        add_line(explanation, "%s %s.", ledger_vm_name(ledger, vm), planned);
    } else {
        explain_why_it_stays(explanation, plan, ledger, &group, &request, possible);
    }
    explain_unresolved(explanation, plan, vm, NO_HOST);
    if (!v->stopped)
        add_line(explanation, "It uses %.2f threads' worth of CPU on %d vCPU%s, and %s of its %s.",
                 ledger->snapshot->vms[vm].cpu_used, v->vcpus, v->vcpus == 1 ? "" : "s",
                 units_size(ledger->snapshot->vms[vm].memory_used_bytes).text,
                 units_size(v->memory_bytes).text);
    explain_entitlements(explanation, ledger->snapshot->vms[vm].spec);
    explain_rules(explanation, ledger, vm);
    if (policy->explain_vm)
        policy->explain_vm(ledger, vm, explanation->summary);
    return explanation;
}

/* Unlike the ledger's count, this includes a VM that is on its way out. */
static bool runs_a_vm(const Snapshot *snapshot, int host)
{
    for (const Vm *vm = snapshot->vms; vm < snapshot->vms + snapshot->vm_count; vm++)
        if (vm->host == host && vm->state != VM_STOPPED)
            return true;
    return false;
}

static const char *condition_words(const Ledger *ledger, int host)
{
    switch (ledger->hosts[host].state) {
    case HOST_MAINTENANCE:
        return runs_a_vm(ledger->snapshot, host) ? "is being drained, so it takes no VM"
                                                 : "is drained, so it takes no VM";
    case HOST_EXCLUDED:
        return "is excluded, so it is left alone";
    case HOST_OFF:
        return "is off";
    case HOST_UNKNOWN:
        return "is not reporting, so nothing moves to it or from it";
    case HOST_UP:
        break;
    }
    if (ledger->snapshot->hosts[host].booting)
        return "is booting";
    if (ledger->hosts[host].warming)
        return "has not yet been measured for a whole window, so its load decides nothing";
    if (ledger_excess(ledger, host) > 0)
        return "is overloaded";
    return ledger_is_underloaded(ledger, host) ? "is underloaded" : "is within its thresholds";
}

static void explain_pools(Explanation *explanation, const Ledger *ledger, int host)
{
    const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

    for (guint n = 0; facts && facts->hugepages && n < facts->hugepages->len; n++) {
        const HugepagePool *given = &g_array_index(facts->hugepages, HugepagePool, n);

        if (given->total_bytes == 0)
            continue;

        const LedgerPool *pool = &ledger->pools[ledger->hosts[host].first_pool + n];
        add_line(explanation, "Apart from that it has %s in hugepages of %s, of which %s is free.",
                 units_size(pool->total_bytes).text, units_size(given->page_bytes).text,
                 units_size(MAX(pool->free_bytes, 0)).text);
    }
}

static void explain_condition(Explanation *explanation, const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%s %s", ledger_host_name(ledger, host), condition_words(ledger, host));
    if (ledger->snapshot->hosts[host].drain_reason)
        g_string_append_printf(text, " (drained for: %s)",
                               ledger->snapshot->hosts[host].drain_reason);
    if (h->state == HOST_OFF || h->state == HOST_UNKNOWN) {
        add_line(explanation, "%s.", text->str);
        return;
    }
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (h->capacity[r] > 0)
            g_string_append_printf(text, "%s%s %s (low %s, high %s)", r == 0 ? ": " : ", ",
                                   resources[r].label,
                                   units_share(ledger_load(ledger, host, r)).text,
                                   units_share(h->thresholds.of[r].low).text,
                                   units_share(h->thresholds.of[r].high).text);
    add_line(explanation, "%s.", text->str);
    add_line(explanation, "It runs %d VM%s, with %s allocated of the %s that may be.", h->vm_count,
             h->vm_count == 1 ? "" : "s", units_size(h->allocated_bytes).text,
             units_size(h->allocatable_bytes).text);
    explain_pools(explanation, ledger, host);
}

/* Returns whether the plan powers the host on or off. */
static bool explain_planned(Explanation *explanation, const Plan *plan, int host)
{
    int leaving = 0, arriving = 0;
    bool has_power_action = false;

    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *action = &g_array_index(plan->actions, Action, n);
        const ActionKind *kind = &action_kinds[action->type];

        leaving += action->from == host;
        arriving += action->to == host && kind->has_vm;
        if (action->to == host && kind->power != POWER_CHANGE_NONE) {
            add_line(explanation, "It would be powered %s: %s.",
                     kind->power == POWER_CHANGE_ON ? "on" : "off", action->reason);
            has_power_action = true;
        }
    }
    if (leaving + arriving > 0)
        add_line(explanation,
                 "The plan would take %d VM%s off it and bring %d, leaving CPU at %s and memory "
                 "at %s.",
                 leaving, leaving == 1 ? "" : "s", arriving,
                 units_share(plan->after[host].of[RESOURCE_CPU]).text,
                 units_share(plan->after[host].of[RESOURCE_MEMORY]).text);
    return has_power_action;
}

static void explain_why_on(Explanation *explanation, Ledger *ledger, int host)
{
    const SearchRequest request = {.cause = CAUSE_ENERGY};
    Refusal refusal;

    if (search_empty_host(ledger, host, &request, false, &refusal)) {
        ledger_undo(ledger, 0);
        add_line(explanation, "It could be emptied and powered off, but policy %s keeps it on.",
                 ledger->policy->name);
        return;
    }

    g_autofree char *why = search_emptying_blockers(ledger, host, &request, &refusal);
    add_line(explanation, "It is not powered off: %s.", why);
}

static void explain_why_off(Explanation *explanation, const Ledger *ledger, int host)
{
    Refusal refusal;

    if (ledger_may_power_on(ledger, host, CAUSE_OVERLOAD, &refusal)) {
        add_line(explanation,
                 "It is powered on when an overload, a drain, a hard rule, a waiting VM or "
                 "failover capacity needs it.");
        return;
    }

    g_autofree char *why = refusal_text(ledger, &refusal);
    add_line(explanation, "It is not powered on: %s.", why);
}

static void add_vm_candidate(Explanation *explanation, Ledger *ledger, const Plan *plan, int vm)
{
    const char *name = ledger_vm_name(ledger, vm);
    const Action *action = action_for(plan, vm);
    SearchRequest request = request_for(ledger, vm);

    if (action) {
        add_candidate(explanation, name, true, planned_text(ledger, action));
        return;
    }
    if (ledger->vms[vm].stopped) {
        add_candidate(explanation, name, false,
                      g_strdup("is stopped; `placerctl migrate` moves its definition"));
        return;
    }

    g_auto(MoveGroup) group = move_group_make(ledger, vm, request.cause, request.waivers);
    if (!search_place(ledger, vm, &request)) {
        add_candidate(explanation, name, false, search_blockers(ledger, vm, &request));
        return;
    }

    int to = ledger->vms[vm].host;
    Fit fit;
    ledger_undo(ledger, 0);
    ledger_fits(ledger, &group, to, &fit);

    g_autofree char *outcome = fitting_text(ledger, &group, to, &fit);
    add_candidate(explanation, name, true, g_strdup_printf("could move: %s", outcome));
}

Explanation *explain_host(const Plan *plan, const Policy *policy, int host)
{
    g_autoptr(Ledger) ledger = ledger_new(plan->snapshot, policy, NULL);
    Explanation *explanation = explanation_new();
    HostState state = ledger->hosts[host].state;

    explain_condition(explanation, ledger, host);

    bool has_power_action = explain_planned(explanation, plan, host);
    explain_unresolved(explanation, plan, NO_VM, host);
    if (!has_power_action && state == HOST_OFF)
        explain_why_off(explanation, ledger, host);
    if (!has_power_action && state == HOST_UP && ledger->settings->power.enabled)
        explain_why_on(explanation, ledger, host);
    if (policy->explain_host)
        policy->explain_host(ledger, host, explanation->summary);
    for (int vm = 0; vm < ledger->vm_count; vm++)
        if (ledger->vms[vm].host == host)
            add_vm_candidate(explanation, ledger, plan, vm);
    return explanation;
}
