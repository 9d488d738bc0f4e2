/* Explains why a VM fits on no host. */
#include "planner/search/search_private.h"

#define HOSTS_NAMED 3

/* Once the budget is spent, only this many hosts are examined. */
#define HOSTS_WITHOUT_BUDGET 16

bool search_fits(Ledger *ledger, const MoveGroup *group, int host, Fit *fit)
{
    Mark mark = ledger_mark(ledger);

    if (!ledger_fits(ledger, group, host, fit))
        return false;
    if ((group->waivers & WAIVE_FAILOVER) || ledger->settings->failover == 0)
        return true;

    bool keeps = ledger_move(ledger, group->vm, host, group->cause, group->waivers, NULL) &&
                 ledger_keeps_failover(ledger);
    ledger_undo(ledger, mark);
    return keeps || refuse(&fit->refusal,
                           (Refusal){.code = REFUSAL_FAILOVER, .vm = group->vm, .host = host});
}

/* How far a host is from taking the VM; lower is closer. */
static double distance(const Refusal *refusal)
{
    double miss = refusal->need > 0 ? 1 - MAX(refusal->have, 0) / refusal->need : 0;

    switch (refusal->code) {
    case REFUSAL_NONE:
    case REFUSAL_WARMING:
        return 0;
    case REFUSAL_POLICY:
    case REFUSAL_THRESHOLD:
        return 1 + miss;
    case REFUSAL_MEMORY:
    case REFUSAL_PHYSICAL_MEMORY:
    case REFUSAL_VCPUS:
    case REFUSAL_HUGEPAGES:
    case REFUSAL_NODE_MEMORY:
        return 2 + miss;
    case REFUSAL_THREAD_TAKEN:
    case REFUSAL_RULE:
        return 3;
    default:
        return 4;
    }
}

/* Of Ranked: the hosts, the closest to fitting first. Sets `*partial` if some were left out. */
static GArray *rank_misses(Ledger *ledger, const MoveGroup *group, const SearchRequest *request,
                           bool *partial)
{
    GArray *misses = ranking_new();
    int most = ledger->budget.search > 0 ? search_breadth(ledger) : HOSTS_WITHOUT_BUDGET;
    int64_t start = ledger->work;

    for (int host = 0; host < ledger->host_count; host++) {
        Fit fit;

        if (ledger->hosts[host].state != HOST_UP || host == group->from ||
            (request->wanted && !request->wanted(ledger, group, host, request->wanted_data)))
            continue;
        *partial = (int)misses->len == most;
        if (*partial)
            break;
        ledger_fits(ledger, group, host, &fit);
        ranking_add(misses, host, distance(&fit.refusal));
    }
    budget_charge(ledger, start);
    ranking_sort(misses);
    return misses;
}

static void append_clause(GString *text, char *clause)
{
    g_string_append_printf(text, "%s%s", text->len ? "; " : "", clause);
    g_free(clause);
}

/* Names a powered-off host that could take the VM, if there is one, and what keeps it off. */
static void append_off_host(GString *text, Ledger *ledger, const MoveGroup *group,
                            const SearchRequest *request)
{
    for (int host = 0; host < ledger->host_count; host++) {
        Refusal refusal;
        Fit fit;

        if (ledger->hosts[host].state != HOST_OFF ||
            ledger_may_power_on(ledger, host, request->cause, &refusal) ||
            !ledger_would_fit(ledger, group, host, &fit))
            continue;

        g_autofree char *why = refusal_text(ledger, &refusal);
        append_clause(text, g_strdup_printf("%s could take it if it were on, but %s",
                                            ledger_host_name(ledger, host), why));
        return;
    }
}

static char *blocked_text(const Ledger *ledger, const MoveGroup *group)
{
    g_autofree char *why = refusal_text(ledger, &group->blocked);

    if (group->blocked.vm == group->vm)
        return g_steal_pointer(&why);
    return g_strdup_printf("a together rule ties %s to %s, and %s",
                           ledger_vm_name(ledger, group->vm),
                           ledger_vm_name(ledger, group->blocked.vm), why);
}

/* Proving N+1 capacity can cost far more than the other checks, so it is charged to the budget. */
static char *miss_text(Ledger *ledger, const MoveGroup *group, int host)
{
    const char *name = ledger_host_name(ledger, host), *vm = ledger_vm_name(ledger, group->vm);
    int64_t start = ledger->work;
    Fit fit;

    if (ledger->budget.search <= 0 && ledger->failover_held && ledger->settings->failover > 0 &&
        !(group->waivers & WAIVE_FAILOVER) && ledger_fits(ledger, group, host, &fit))
        return g_strdup_printf("%s has room for %s, but failover may need that room", name, vm);

    bool fits = search_fits(ledger, group, host, &fit);
    budget_charge(ledger, start);
    if (!fits)
        return refusal_text(ledger, &fit.refusal);
    return g_strdup_printf("%s has room for %s, but policy %s does not send it there", name, vm,
                           ledger->policy->name);
}

char *search_blockers(Ledger *ledger, int vm, const SearchRequest *request)
{
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);

    if (group.blocked.code)
        return blocked_text(ledger, &group);

    bool partial = false;
    g_autoptr(GArray) misses = rank_misses(ledger, &group, request, &partial);
    int count = (int)misses->len;
    GString *text = g_string_new(NULL);

    if (count == 0)
        g_string_printf(text, "no %shost %s", group.from == NO_HOST ? "" : "other ",
                        request->wanted ? "that is up would do better" : "is up");
    for (guint n = 0; n < MIN(misses->len, HOSTS_NAMED); n++)
        append_clause(text, miss_text(ledger, &group, ranking_at(misses, n)));
    if (count > HOSTS_NAMED)
        g_string_append_printf(text, "; %d other host%s no better", count - HOSTS_NAMED,
                               count == HOSTS_NAMED + 1 ? " is" : "s are");
    if (partial)
        g_string_append(text, ", and the rest are not examined here");
    append_off_host(text, ledger, &group, request);
    return g_string_free(text, false);
}

char *search_emptying_blockers(Ledger *ledger, int host, const SearchRequest *request,
                               const Refusal *refusal)
{
    if (refusal->code != REFUSAL_NOT_EMPTY || ledger->hosts[host].leaving_count > 0)
        return refusal_text(ledger, refusal);

    g_autoptr(GArray) vms = ledger_residents(ledger, host);
    Mark mark = ledger_mark(ledger);
    char *text = NULL;

    for (guint n = 0; n < vms->len && !text; n++) {
        int vm = g_array_index(vms, int, n);

        if (ledger->vms[vm].host != host || search_place(ledger, vm, request))
            continue;

        g_autofree char *why = search_blockers(ledger, vm, request);
        text = g_strdup_printf("%s%s would have nowhere to go: %s",
                               ledger_mark(ledger) > mark ? "once larger VMs had moved, " : "",
                               ledger_vm_name(ledger, vm), why);
    }
    ledger_undo(ledger, mark);
    return text ? text : refusal_text(ledger, refusal);
}
