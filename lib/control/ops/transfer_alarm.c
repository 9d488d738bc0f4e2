#include "control/ops/transfer_alarm.h"

#include <inttypes.h>

#include "control/inventory/vm.h"
#include "control/ops/transfer_state.h"
#include "control/state/gate.h"

/* Far longer than a switch-over that is going well. */
#define MAX_PAUSE_MS (15 * SECOND_MS)

/*
 * Goes by the source's reports, because a libvirt that hangs behind a proxy still answers
 * keepalives.
 */
static bool is_paused_too_long(Operation *op)
{
    Transfer *transfer = op->data;
    const Observation *source = vm_observation(op->vm, op->from);

    if (!source || source->state != VM_PAUSED || source->sampled_ms == LONG_AGO ||
        op->before.state != DOMAIN_RUNNING) {
        transfer->paused_ms = NEVER;
        return false;
    }
    transfer->paused_ms = MIN(transfer->paused_ms, source->sampled_ms);
    return source->sampled_ms - transfer->paused_ms >= MAX_PAUSE_MS;
}

static char *advise(const Controller *controller, const Operation *op)
{
    const OperationInfo *info = &op->info;

    if (op->restored && !gate_check(controller, GATE_COMMAND, NULL))
        return g_strdup("dry-run neither aborts nor finishes it, so change the mode");
    if (!operation_kind(op)->has_source) {
        return g_strdup_printf(
            "check that libvirt on %s answers, and do not start the guest anywhere "
            "else; if that host is permanently down, run `placerctl cancel %" PRId64 "`",
            info->to, info->id);
    }
    return g_strdup_printf(
        "check that libvirt answers on %s and on %s, and restart it where it "
        "hangs; if the guest is paused on %s, do not resume it until %s is known "
        "not to have it; if a host is permanently down, run `placerctl cancel %" PRId64 "`",
        info->from, info->to, info->from, info->to, info->id);
}

void transfer_alarm_check(Controller *controller, Operation *op)
{
    Transfer *transfer = op->data;
    bool paused = is_paused_too_long(op);

    /* A pause that has ended was somebody else's, so its alarm is withdrawn. */
    if (!paused && !controller_is_due(controller, transfer->alarm_ms)) {
        g_clear_pointer(&op->alarm, g_free);
        return;
    }
    if (op->alarm)
        return;

    g_autofree char *advice = advise(controller, op);

    if (paused) {
        op->alarm = g_strdup_printf("the guest has been paused on %s for over %s; %s",
                                    op->info.from, units_duration(MAX_PAUSE_MS).text, advice);
    } else {
        op->alarm = g_strdup_printf("it should have ended by now%s; %s",
                                    transfer->cancelled ? ", as it was cancelled" : "", advice);
    }
    operation_alarm(controller, op, op->alarm);
}

char *transfer_alarm_describe(const Controller *controller, const Operation *op)
{
    if (!op->alarm && !op->stalled)
        return NULL;

    g_autofree char *what = operation_info_describe(&op->info);
    g_autofree char *advice = op->alarm ? g_strdup(op->alarm) : advise(controller, op);

    return g_strdup_printf("#%" PRId64 ", %s: %s%s%s", op->info.id, what,
                           op->stalled ? op->info.detail : "", op->stalled ? "; " : "", advice);
}
