/* Writes a ledger's steps into its plan as actions, with their full reasons. */
#include "base/units.h"
#include "planner/ledger/reservation.h"
#include "planner/phases/phases.h"

static void append_loads(GString *text, const Ledger *ledger, int host, const double *used,
                         const double *demand, int sign)
{
    g_string_append(text, ledger_host_name(ledger, host));
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (resources[r].optional && (demand[r] == 0 || ledger->hosts[host].capacity[r] == 0))
            continue;

        double after = MAX(used[r] + sign * demand[r], 0);
        const char *words[] = {r == 0 ? " " : ", ", resources[r].label, " "};

        for (size_t n = 0; n < G_N_ELEMENTS(words); n++)
            g_string_append(text, words[n]);
        g_string_append(text, units_share(ledger_share(ledger, host, r, used[r])).text);
        g_string_append(text, " -> ");
        g_string_append(text, units_share(ledger_share(ledger, host, r, after)).text);
    }
}

static void append_role(GString *text, const Ledger *ledger, const Step *step)
{
    if (!action_kinds[step->action.type].has_vm && step->serves != NO_VM)
        g_string_append_printf(text, "; the hosts that are on have no place for %s",
                               ledger_vm_name(ledger, step->serves));
    else if (step->serves != NO_VM)
        g_string_append_printf(text, "; this makes room for %s",
                               ledger_vm_name(ledger, step->serves));
    else if (step->leader != NO_VM)
        g_string_append_printf(text, "; a together rule keeps %s with %s",
                               ledger_vm_name(ledger, step->action.vm),
                               ledger_vm_name(ledger, step->leader));
}

static void append_waivers(GString *text, const Ledger *ledger, const Step *step)
{
    if (step->action.waivers & WAIVE_STOPOVER) {
        g_string_append_printf(text, "; %s waits on %s only while room is made for it",
                               ledger_vm_name(ledger, step->action.vm),
                               ledger_host_name(ledger, step->action.to));
    } else if (step->broken_rule >= 0) {
        const Rule *rule = ledger->rules->all[step->broken_rule].rule;

        g_string_append_printf(text,
                               rule->hard ? "; rule %s yields until it can be restored"
                                          : "; no host satisfies soft rule %s",
                               rule->name);
    }
    if (step->action.waivers & WAIVE_THRESHOLDS)
        g_string_append_printf(text,
                               "; %s will be above a high threshold, as there is no alternative",
                               ledger_host_name(ledger, step->action.to));
    if (step->costs_failover)
        g_string_append(text, "; this gives up failover capacity");
}

/* What a host's load in a reason stands for. Of two, the later one is named. */
typedef enum {
    BASIS_MEASURED,
    BASIS_RESERVED,
    BASIS_MOVED, /* it has gained or lost a VM since it was measured */
} Basis;

static const char *const basis_words[] = {"measured", "with reservations", "after earlier moves"};

static char *reason_for(const Ledger *ledger, const Step *step, const Basis *bases)
{
    const Action *action = &step->action;
    const ActionKind *kind = &action_kinds[action->type];
    GString *text = g_string_new(action->reason);
    g_autofree char *detail = ledger->policy->detail ? ledger->policy->detail(ledger, step) : NULL;

    append_role(text, ledger, step);
    if (detail)
        g_string_append_printf(text, "; %s", detail);
    if (!kind->has_vm)
        return g_string_free(text, false);

    const LedgerVm *vm = &ledger->vms[action->vm];
    const GArray *disks = ledger->snapshot->vms[action->vm].local_disks;
    bool copies = action->type == ACTION_MIGRATE && storage_array_length(disks) > 0;

    if (copies)
        g_string_append_printf(text, "; %s of local disks go along",
                               units_size(local_disks_data_bytes(disks)).text);
    if (vm->stopped) {
        if (!copies)
            g_string_append_printf(text, "; %s is stopped, so only its definition moves",
                                   ledger_vm_name(ledger, action->vm));
        return g_string_free(text, false);
    }
    append_waivers(text, ledger, step);

    bool reserved = reservation_raises_vm(&ledger->snapshot->vms[action->vm]);
    Basis source = kind->has_source ? bases[action->from]
                   : reserved       ? BASIS_RESERVED
                                    : BASIS_MEASURED;
    g_string_append_printf(text, " (%s: ", basis_words[MAX(source, bases[action->to])]);
    if (kind->has_source) {
        append_loads(text, ledger, action->from, step->from_used, vm->demand, -1);
        g_string_append(text, "; ");
    }
    append_loads(text, ledger, action->to, step->to_used, vm->demand, 1);
    g_string_append_c(text, ')');
    return g_string_free(text, false);
}

static void note_move(Basis *bases, int from, int to)
{
    bases[to] = BASIS_MOVED;
    if (from != NO_HOST)
        bases[from] = BASIS_MOVED;
}

void actions_write(const Ledger *ledger)
{
    g_autofree Basis *bases = g_new0(Basis, ledger->host_count);
    int batch = -1;

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const Vm *given = &ledger->snapshot->vms[vm];

        if (ledger->vms[vm].in_flight)
            note_move(bases, ledger->vms[vm].source, ledger->vms[vm].host);
        else if (given->host != NO_HOST && reservation_raises_vm(given))
            bases[given->host] = MAX(bases[given->host], BASIS_RESERVED);
    }
    for (int n = 0; n < ledger_mark(ledger); n++) {
        const Step *step = ledger_step(ledger, n);
        Action action = step->action;

        action.batch = batch += step->opens_batch;
        action.reason = reason_for(ledger, step, bases);
        if (action_kinds[action.type].has_vm)
            note_move(bases, action.from, action.to);
        g_array_append_val(ledger->plan->actions, action);
    }
}
