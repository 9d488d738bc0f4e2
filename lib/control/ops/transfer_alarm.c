#include "control/ops/transfer_alarm.h"

#include <inttypes.h>

#include "control/inventory/vm.h"
#include "control/queue/operation.h"

/* Far longer than a switch-over that is going well. */
#define MAX_PAUSE_MS (15 * SECOND_MS)

/* By the source's reports, because a libvirt that hangs behind a proxy still answers keepalives. */
static bool has_stood_paused(Operation *task)
{
    const Observation *source = guest_sighting(task->guest, task->from);

    if (!source || source->state != VM_PAUSED || source->sampled_ms == LONG_AGO ||
        task->before.state != DOMAIN_RUNNING) {
        task->paused_ms = NEVER;
        return false;
    }
    task->paused_ms = MIN(task->paused_ms, source->sampled_ms);
    return source->sampled_ms - task->paused_ms >= MAX_PAUSE_MS;
}

static char *advise(const Controller *controller, const Operation *task)
{
    const OperationInfo *op = &task->op;

    if (task->inherited && controller->config->mode == MODE_DRY_RUN)
        return g_strdup("dry-run neither aborts nor finishes it, so change the mode");
    if (!task->from) {
        return g_strdup_printf(
            "see that libvirt on %s answers, and do not start the guest anywhere "
            "else; if that host is down for good, run `placerctl cancel %" PRId64 "`",
            op->to, op->id);
    }
    return g_strdup_printf(
        "see that libvirt answers on %s and on %s, and restart it where it "
        "hangs; if the guest is paused on %s, do not resume it until %s is known "
        "not to have it; if a host is down for good, run `placerctl cancel %" PRId64 "`",
        op->from, op->to, op->from, op->to, op->id);
}

void move_alarm_check(Controller *controller, Operation *task)
{
    bool paused = has_stood_paused(task);

    /* A pause that has ended was somebody's own doing. */
    if (!paused && !controller_is_due(controller, task->bound_ms)) {
        g_clear_pointer(&task->alarm, g_free);
        return;
    }
    if (task->alarm)
        return;

    g_autofree char *advice = advise(controller, task);

    if (paused) {
        task->alarm = g_strdup_printf("the guest has been paused on %s for over %s; %s",
                                      task->op.from, units_duration(MAX_PAUSE_MS).text, advice);
    } else {
        task->alarm = g_strdup_printf("it should have ended by now%s; %s",
                                      task->cancelled ? ", as it was cancelled" : "", advice);
    }
    task_notice(controller, task, LEVEL_ERROR, "alarm", "needs attention", task->alarm);
}

char *move_alarm_describe(const Controller *controller, const Operation *task)
{
    if (!task->alarm && !task->stuck)
        return NULL;

    g_autofree char *what = operation_info_describe(&task->op);
    g_autofree char *advice = task->alarm ? g_strdup(task->alarm) : advise(controller, task);

    return g_strdup_printf("#%" PRId64 ", %s: %s%s%s", task->op.id, what,
                           task->stuck ? task->op.detail : "", task->stuck ? "; " : "", advice);
}
