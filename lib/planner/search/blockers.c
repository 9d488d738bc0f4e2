/* Explains why a VM fits on no host. */
#include "planner/search/blocker_text.h"
#include "planner/search/search_private.h"

#define CAUSES_NAMED 3

/* N+1 capacity is proved for at most this many hosts. */
#define FAILOVER_CHECKS 16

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

/*
 * Names a powered-off host that could take the VM, if there is one, and what keeps it off. A host
 * that must stay off is not offered for a restart, since it is most likely the one that died.
 */
static void append_off_host(GString *text, Ledger *ledger, const MoveGroup *group,
                            const SearchRequest *request)
{
    for (int host = 0; host < ledger->host_count; host++) {
        Refusal refusal;
        Fit fit;

        if (ledger->hosts[host].state != HOST_OFF ||
            ledger_may_power_on(ledger, host, request->cause, &refusal) ||
            (refusal.code == REFUSAL_STAY_OFF && request->cause == CAUSE_RECOVERY) ||
            !ledger_would_fit(ledger, group, host, &fit))
            continue;

        g_autofree char *why = refusal_text(ledger, &refusal);
        append_clause(text, g_strdup_printf("%s could take it if it were on, but %s",
                                            ledger_host_name(ledger, host), why));
        return;
    }
}

/* Takes over `cause`. A move that is merely optional is nothing for the operator to act on. */
static char *with_remedy(const Ledger *ledger, const MoveGroup *group, char *cause,
                         const Refusal *refusal, const GArray *hosts)
{
    bool optional = group->cause == CAUSE_BALANCE || group->cause == CAUSE_ENERGY;
    g_autofree char *remedy = optional ? NULL : blocker_remedy(ledger, refusal, hosts);
    g_autofree char *fact = cause;

    return remedy ? g_strdup_printf("%s, so %s", fact, remedy) : g_steal_pointer(&fact);
}

static char *blocked_text(const Ledger *ledger, const MoveGroup *group)
{
    g_autofree char *why =
        with_remedy(ledger, group, refusal_text(ledger, &group->blocked), &group->blocked, NULL);

    if (group->blocked.vm == group->vm)
        return g_steal_pointer(&why);
    return g_strdup_printf("a together rule ties %s to %s, and %s",
                           ledger_vm_name(ledger, group->vm),
                           ledger_vm_name(ledger, group->blocked.vm), why);
}

/* The hosts that refuse a VM for one cause. */
typedef struct {
    Refusal refusal; /* of the first host */
    char *text;      /* likewise; NULL for REFUSAL_NONE */
    GArray *hosts;   /* of int, the closest to fitting first */
} Blocker;

static void blocker_clear(void *data)
{
    Blocker *blocker = data;

    g_free(blocker->text);
    g_array_unref(blocker->hosts);
}

/*
 * Proving N+1 capacity can cost far more than the other checks, so it is charged to the budget.
 * For a host that has room, `what` is set if that proof was left out.
 */
static Refusal examine(Ledger *ledger, const MoveGroup *group, int host, bool may_prove)
{
    int64_t start = ledger->work;
    Fit fit;

    if (!ledger_fits(ledger, group, host, &fit))
        return fit.refusal;
    if ((!may_prove || ledger->budget.search <= 0) && ledger->failover_held &&
        ledger->settings->failover > 0 && !(group->waivers & WAIVE_FAILOVER))
        return (Refusal){.what = "failover may need that room"};

    bool fits = search_fits(ledger, group, host, &fit);
    budget_charge(ledger, start);
    return fits ? (Refusal){0} : fit.refusal;
}

/* Of Blocker, the closest first: the first few causes, each with all of its hosts. */
static GArray *group_misses(Ledger *ledger, const MoveGroup *group, const GArray *misses)
{
    GArray *blockers = g_array_new(false, false, sizeof(Blocker));

    g_array_set_clear_func(blockers, blocker_clear);
    for (guint n = 0; n < misses->len; n++) {
        int host = ranking_at(misses, n);
        Refusal refusal = examine(ledger, group, host, n < FAILOVER_CHECKS);
        guint i = 0;

        while (i < blockers->len &&
               !blocker_is_shared(&g_array_index(blockers, Blocker, i).refusal, &refusal))
            i++;
        if (i == CAUSES_NAMED)
            continue;
        if (i == blockers->len) {
            Blocker blocker = {refusal, refusal.code ? refusal_text(ledger, &refusal) : NULL,
                               g_array_new(false, false, sizeof(int))};

            g_array_append_val(blockers, blocker);
        }
        g_array_append_val(g_array_index(blockers, Blocker, i).hosts, host);
    }
    return blockers;
}

static char *describe(const Ledger *ledger, const MoveGroup *group, const Blocker *blocker)
{
    bool one = blocker->hosts->len == 1;

    if (blocker->text)
        return one ? g_strdup(blocker->text)
                   : blocker_shared_text(ledger, &blocker->refusal, blocker->text, blocker->hosts);

    g_autofree char *hosts = blocker_hosts_text(ledger, blocker->hosts);
    g_autofree char *unwanted =
        g_strdup_printf("policy %s does not send it there", ledger->policy->name);
    return g_strdup_printf("%s %s room for %s, but %s", hosts, one ? "has" : "have",
                           ledger_vm_name(ledger, group->vm),
                           blocker->refusal.what ? blocker->refusal.what : unwanted);
}

char *search_blockers(Ledger *ledger, int vm, const SearchRequest *request)
{
    g_auto(MoveGroup) group = move_group_make(ledger, vm, request->cause, request->waivers);

    if (group.blocked.code)
        return blocked_text(ledger, &group);

    bool partial = false;
    g_autoptr(GArray) misses = rank_misses(ledger, &group, request, &partial);
    g_autoptr(GArray) blockers = group_misses(ledger, &group, misses);
    guint others = misses->len;
    GString *text = g_string_new(NULL);

    if (misses->len == 0)
        g_string_printf(text, "no %shost %s", group.from == NO_HOST ? "" : "other ",
                        request->wanted ? "that is up would do better" : "is up");
    for (guint n = 0; n < blockers->len; n++) {
        const Blocker *blocker = &g_array_index(blockers, Blocker, n);
        char *cause = describe(ledger, &group, blocker);

        append_clause(
            text,
            n > 0 ? cause : with_remedy(ledger, &group, cause, &blocker->refusal, blocker->hosts));
        others -= blocker->hosts->len;
    }
    if (others > 0)
        g_string_append_printf(text, "; %u other host%s no better", others,
                               others == 1 ? " is" : "s are");
    if (partial)
        g_string_append(text, "; the other hosts are not examined here");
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
