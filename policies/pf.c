/*
 * The `pf` policy: Power Full, after Li, Peng, Cui and He. A VM goes to the host in the best load
 * class that used the least energy in the last interval. Every plan relieves overload. Underloaded
 * hosts are consolidated in passes, started by a timer, departures or a crossed threshold.
 */
#include "base/units.h"
#include "policies/lines.h"
#include "policies/passes.h"
#include "policies/power_full.h"

typedef struct {
    int64_t period_ms; /* between passes */
    int departures;    /* this many VM departures also start a pass */
} PfParams;

static const PfParams defaults = {.period_ms = 5 * MINUTE_MS, .departures = 5};
static const YamlTable params_table = {
    YAML_FIELDS({YAML_KEY("period", yaml_duration, PfParams, period_ms), .positive = true},
                {YAML_KEY("departures", yaml_int, PfParams, departures), .min = 1}),
    .size = sizeof(PfParams),
};

static const char *const LOAD_CLASS_WORDS[] = {
    [LOAD_CLASS_NORMAL] = "within its thresholds",
    [LOAD_CLASS_UNDERLOADED] = "underloaded",
    [LOAD_CLASS_IDLE] = "idle",
    [LOAD_CLASS_OVERLOADED] = "overloaded",
};

/* Ledger.state. It describes the cluster before the plan, so moves do not change it. */
typedef struct {
    double *watts; /* each host's mean power over the last interval */
    char *trigger; /* why a pass is due, or NULL if none is */
} PowerFull;

static char *find_crossing(const Ledger *ledger)
{
    int64_t elapsed_ms = ledger->snapshot->since_pass.elapsed_ms;

    for (int host = 0; host < ledger->host_count; host++) {
        const Host *given = &ledger->snapshot->hosts[host];

        if (!ledger_is_measured(ledger, host) || given->booting)
            continue;
        if (ledger_excess(ledger, host) > 0 && given->overloaded_ms < elapsed_ms)
            return g_strdup_printf("%s has crossed a high threshold", given->spec->name);
        if (ledger_is_underloaded(ledger, host) && given->underloaded_ms < elapsed_ms)
            return g_strdup_printf("%s has crossed its low thresholds", given->spec->name);
    }
    return NULL;
}

static char *find_trigger(const Ledger *ledger)
{
    const PfParams *params = ledger->params;
    const SincePass *since = &ledger->snapshot->since_pass;

    if (since->elapsed_ms >= params->period_ms)
        return g_strdup_printf("none has been made for %s", units_duration(params->period_ms).text);
    if (since->departures >= params->departures)
        return g_strdup_printf("%d VM%s gone since the last", since->departures,
                               since->departures == 1 ? " has" : "s have");
    return find_crossing(ledger);
}

static void *open_power_full(Ledger *ledger)
{
    g_autofree LoadSpan *spans = power_full_spans(ledger->snapshot);
    PowerFull *pf = g_new(PowerFull, 1);

    pf->trigger = find_trigger(ledger);
    pf->watts = g_new(double, ledger->host_count);
    for (int host = 0; host < ledger->host_count; host++)
        pf->watts[host] = power_full_watts(ledger->snapshot->hosts[host].spec, spans[host]);
    return pf;
}

static void close_power_full(void *state)
{
    PowerFull *pf = state;

    g_free(pf->watts);
    g_free(pf->trigger);
    g_free(pf);
}

static LoadClass load_class_of(const Ledger *ledger, int host)
{
    if (ledger_excess(ledger, host) > 0)
        return LOAD_CLASS_OVERLOADED;
    if (ledger->hosts[host].vm_count == 0)
        return LOAD_CLASS_IDLE;
    return ledger_is_underloaded(ledger, host) ? LOAD_CLASS_UNDERLOADED : LOAD_CLASS_NORMAL;
}

static double least_energy(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                           void *data G_GNUC_UNUSED)
{
    const PowerFull *pf = ledger->state;

    return power_full_cost(load_class_of(ledger, host), pf->watts[host]);
}

static void improve(Ledger *ledger)
{
    const PowerFull *pf = ledger->state;

    if (!pf->trigger) {
        passes_power_off_underloaded(ledger, true, "; an earlier pass chose it");
        return;
    }

    g_autofree char *suffix = g_strdup_printf("; a pass is due, as %s", pf->trigger);

    passes_power_off_underloaded(ledger, false, suffix);
    ledger->plan->made_pass = true;
}

static char *energy_text(const Ledger *ledger, int host)
{
    const PowerFull *pf = ledger->state;
    const Snapshot *snapshot = ledger->snapshot;
    int64_t span_ms = snapshot->sample_ms ? snapshot->sample_ms : ledger->settings->interval_ms;

    return g_strdup_printf("%s used %.0f J over the last %s, at a mean of %.1f W",
                           ledger_host_name(ledger, host),
                           pf->watts[host] * (double)span_ms / SECOND_MS,
                           units_duration(span_ms).text, pf->watts[host]);
}

static char *detail(const Ledger *ledger, const Step *step)
{
    const Action *action = &step->action;
    const Host *target = &ledger->snapshot->hosts[action->to];

    if (action_kinds[action->type].power == POWER_CHANGE_ON)
        return g_strdup_printf("it draws %.1f W when idle", host_watts(target->spec, 0));
    if (!action_kinds[action->type].has_vm || target->state != HOST_UP || target->booting)
        return NULL;
    return energy_text(ledger, action->to);
}

static char *explain_move(Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host)
{
    g_autofree char *energy = energy_text(ledger, host);

    return g_strdup_printf("%s, and is %s", energy, LOAD_CLASS_WORDS[load_class_of(ledger, host)]);
}

static char *pass_sentence(const Ledger *ledger)
{
    const PowerFull *pf = ledger->state;
    const PfParams *params = ledger->params;
    const SincePass *since = &ledger->snapshot->since_pass;
    int departures = params->departures - since->departures;

    if (pf->trigger)
        return g_strdup_printf("A pass is due, as %s.", pf->trigger);
    return g_strdup_printf("The next pass is in %s, after %d more departure%s, or when a host "
                           "crosses a threshold.",
                           units_duration(params->period_ms - since->elapsed_ms).text, departures,
                           departures == 1 ? "" : "s");
}

static void explain_energy(Ledger *ledger, int host, GPtrArray *lines)
{
    if (ledger->hosts[host].state == HOST_UP && !ledger->snapshot->hosts[host].booting) {
        g_autofree char *text = explain_move(ledger, NULL, host);

        lines_add(lines, "%s.", text);
    }
    g_ptr_array_add(lines, pass_sentence(ledger));
}

const Policy POLICY_PF = {
    .name = "pf",
    .params = &params_table,
    .defaults = &defaults,
    .open = open_power_full,
    .close = close_power_full,
    .scorer = {.cost = least_energy,
               .power_on_cost = passes_idle_watts,
               .leave_order = passes_busiest_first},
    .relieve = passes_relieve,
    .improve = improve,
    .detail = detail,
    .explain_vm = passes_explain_host_of_vm,
    .explain_host = explain_energy,
    .explain_move = explain_move,
};
