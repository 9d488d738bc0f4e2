/*
 * The `queueing` policy: an M/M/n model, after Shen, Guo and Zhang. The planner starts waiting VMs
 * in order of arrival, on the first host that fits, and makes room with the fewest moves. The model
 * decides whether a VM that fits nowhere waits, and when hosts are powered on and off.
 */
#include "base/units.h"
#include "policies/lines.h"
#include "policies/passes.h"
#include "policies/queue_model.h"

#include <inttypes.h>

/* A host is powered on ahead of need only if arrivals would fill the free places this soon. */
#define FILLING_S 3600

/* Ledger.state is the QueueModel of the cluster before the plan. */
static void *open_model(Ledger *ledger)
{
    QueueModel model = queue_model_make(ledger);

    return g_memdup2(&model, sizeof model);
}

static QueueModel model_now(const Ledger *ledger)
{
    QueueModel model = *(const QueueModel *)ledger->state;

    queue_model_recount(&model, ledger);
    return model;
}

static char *model_text(const QueueModel *model)
{
    QueueFigures figures = queue_model_figures(model);

    if (figures.intensity >= 1)
        return g_strdup_printf("n = %" PRId64 " and rho = %.3f, so there is no steady state",
                               queue_model_servers(model), figures.intensity);
    return g_strdup_printf("n = %" PRId64 ", rho = %.3f, N_w = %.3g and T_w = %.3g s",
                           queue_model_servers(model), figures.intensity, figures.mean_waiting,
                           figures.mean_wait_s);
}

static double first_staying(const Ledger *ledger, const MoveGroup *group G_GNUC_UNUSED, int host,
                            void *data G_GNUC_UNUSED)
{
    return host + ledger->snapshot->hosts[host].surplus * ledger->host_count;
}

/* Waiting or powering on */

/* Returns the paper's t(v), the VM's remaining wait, less one planning interval and a boot. */
static int64_t wait_left_ms(const Ledger *ledger, int vm)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    int64_t left_ms = given->max_wait_ms;
    int64_t boot_ms = 0;

    if (left_ms == INT64_MAX)
        left_ms = ledger->settings->max_wait_ms - given->waited_ms;
    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_may_power_on(ledger, host, CAUSE_PLACEMENT, NULL))
            boot_ms = MAX(boot_ms, ledger->snapshot->hosts[host].spec->boot_time_ms);
    return MAX(left_ms - boot_ms - ledger->settings->interval_ms, 0);
}

static char *why_wait(const Ledger *ledger, int vm)
{
    QueueModel model = model_now(ledger);
    QueueFigures figures = queue_model_figures(&model);
    int64_t left_ms = wait_left_ms(ledger, vm);

    if (model.waiting >= figures.mean_waiting || (double)left_ms / SECOND_MS <= figures.mean_wait_s)
        return NULL;

    g_autofree char *text = model_text(&model);

    return g_strdup_printf(
        "no host is powered on, as the queue of %d is shorter than N_w and it can "
        "wait %s, which is longer than T_w (%s)",
        model.waiting, units_duration(left_ms).text, text);
}

static bool needs_host(const QueueModel *model)
{
    int64_t free_places = queue_model_servers(model) - model->running;

    return queue_model_figures(model).intensity >= 1 &&
           model->arrivals_per_s * FILLING_S >= (double)MAX(free_places, 1);
}

static bool adds_places(const Ledger *ledger, const QueueModel *model, int host)
{
    return queue_model_with_power(model, ledger, host, true).places > model->places;
}

static void power_on_until_steady(Ledger *ledger, QueueModel *model)
{
    g_autoptr(GArray) off_hosts = ranking_new();

    for (int host = 0; host < ledger->host_count; host++)
        if (ledger_may_power_on(ledger, host, CAUSE_PLACEMENT, NULL) &&
            adds_places(ledger, model, host))
            ranking_add(off_hosts, host, passes_idle_watts(ledger, host, NULL));
    ranking_sort(off_hosts);
    for (guint n = 0; n < off_hosts->len && needs_host(model); n++) {
        int host = ranking_at(off_hosts, n);
        g_autofree char *text = model_text(model);

        if (ledger_power_on(ledger, host, CAUSE_PLACEMENT, NULL) &&
            ledger_commit(ledger, "VMs arrive faster than the hosts that are on serve them: %s",
                          text))
            *model = queue_model_with_power(model, ledger, host, true);
    }
}

/* Consolidation */

/* Whether the model's hosts suffice. An empty queue counts as below N_w even if that is 0. */
static bool is_enough(const Ledger *ledger, const QueueModel *model)
{
    QueueFigures figures = queue_model_figures(model);

    return figures.intensity < 1 &&
           (model->waiting == 0 || model->waiting < figures.mean_waiting) &&
           figures.mean_wait_s * SECOND_MS <= (double)ledger->settings->max_wait_ms;
}

static void power_off_spare(Ledger *ledger, QueueModel *model)
{
    g_autoptr(GArray) hosts = passes_lightest_first(ledger);

    for (guint n = 0; n < hosts->len; n++) {
        int host = ranking_at(hosts, n);
        QueueModel without = queue_model_with_power(model, ledger, host, false);

        if (!is_enough(ledger, &without) || !passes_empty(ledger, host))
            continue;

        g_autofree char *text = model_text(&without);

        if (ledger_commit(ledger, "%s can be powered off: %d VM%s waiting, and without it %s",
                          ledger_host_name(ledger, host), model->waiting,
                          model->waiting == 1 ? " is" : "s are", text))
            *model = without;
    }
}

static void improve(Ledger *ledger)
{
    QueueModel model = model_now(ledger);

    if (needs_host(&model))
        power_on_until_steady(ledger, &model);
    else
        power_off_spare(ledger, &model);
}

/* Explaining */

static char *detail(const Ledger *ledger, const Step *step)
{
    const QueueModel *before = ledger->state;

    if (step->action.type != ACTION_POWER_ON || step->action.cause != CAUSE_PLACEMENT ||
        step->serves == NO_VM)
        return NULL;

    g_autofree char *text = model_text(before);

    return g_strdup_printf("it should not wait, with a queue of %d where %s", before->waiting,
                           text);
}

static void explain_model(const Ledger *ledger, GPtrArray *lines)
{
    const QueueModel *model = ledger->state;
    g_autofree char *text = model_text(model);

    lines_add(lines, "With lambda = %.3g/s, mu = %.3g/s and a queue of %d, %s.",
              model->arrivals_per_s, model->services_per_s, model->waiting, text);
}

static void explain_wait(Ledger *ledger, int vm, GPtrArray *lines)
{
    explain_model(ledger, lines);
    if (ledger->vms[vm].host == NO_HOST && !ledger->vms[vm].stopped)
        lines_add(lines, "It can wait %s before a host must be powered on for it.",
                  units_duration(wait_left_ms(ledger, vm)).text);
}

static void explain_without(Ledger *ledger, int host, GPtrArray *lines)
{
    explain_model(ledger, lines);
    if (ledger->hosts[host].state != HOST_UP)
        return;

    QueueModel without = queue_model_with_power(ledger->state, ledger, host, false);
    g_autofree char *text = model_text(&without);

    lines_add(lines, "Without it, %s; the queue %s.", text,
              is_enough(ledger, &without) ? "can do without it" : "needs it");
}

const Policy POLICY_QUEUEING = {
    .name = "queueing",
    .open = open_model,
    .close = g_free,
    .scorer = {.cost = first_staying},
    .why_wait = why_wait,
    .improve = improve,
    .detail = detail,
    .explain_vm = explain_wait,
    .explain_host = explain_without,
};
