#include "control/ops/transfer.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/monitor/watch.h"
#include "control/ops/outcome.h"
#include "control/ops/transfer_alarm.h"
#include "control/queue/admission.h"
#include "control/queue/operation.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

#define ANSWER_WAIT_MS MINUTE_MS
#define ABORT_WAIT_MS (30 * SECOND_MS)
#define STALE_ANSWER_MS (30 * SECOND_MS) /* longer than asking both hosts can take */
#define LOOK_AGAIN_MS SECOND_MS
#define STUCK_LOOK_AGAIN_MS (3 * SECOND_MS)
#define MAX_FINISHES 5

/* With no `migration.timeout`, memory may be copied this many times over, after a fixed allowance.
 */
#define COPIES_ALLOWED 8
#define BASE_TIMEOUT_MS (2 * MINUTE_MS)
#define ASSUMED_BYTES_PER_S (100 * MIB)

static bool is_live_migration(const Operation *task)
{
    return task->op.type == ACTION_MIGRATE && !task->offline;
}

/* Dry-run changes nothing, not even to tidy up after an earlier, active run. */
static bool may_change(const Controller *controller, const Operation *task)
{
    return controller->config->mode != MODE_DRY_RUN || !task->inherited;
}

static bool may_abort(const Controller *controller, const Operation *task)
{
    return is_live_migration(task) && may_change(controller, task);
}

static void set_timer(Controller *controller, Operation *task, int64_t delay_ms)
{
    task->timer_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, task->timer_ms);
}

static Command *ask(Controller *controller, Operation *task, CommandType type, int64_t patience_ms)
{
    Command *command = task_command(controller, task, type);

    task->awaited_id = command->id;
    set_timer(controller, task, patience_ms);
    return command;
}

static void end(Controller *controller, Operation *task, Stage stage, const char *detail)
{
    InventoryVm *guest = task->guest;

    if (stage == STAGE_FAILED || stage == STAGE_CANCELLED) {
        g_autofree char *reason = g_strdup_printf(
            "the last attempt %s (%s)", stage == STAGE_FAILED ? "failed" : "ended", detail);

        guest_back_off(controller, guest, task->to, controller->settings->migration.backoff_ms,
                       reason);
    }
    /* A guest that would not converge is no likelier to on the way to another host. */
    if (task->overdue || task->cancelled)
        guest_start_cooldown(controller, guest);
    if (stage == STAGE_DONE && is_live_migration(task))
        guest_note_move(controller, guest, task->from);
    if (stage == STAGE_DONE && !task->offline && guest->spec)
        guest->home = task->to;

    guest->task = NULL;
    g_ptr_array_remove(controller->active, task);
    task_end(controller, task, stage, detail);
    if (task->op.type == ACTION_START)
        admission_start_ended(controller, task);
    planning_after_task(controller, task);
}

static void end_unmoved(Controller *controller, Operation *task, const char *otherwise)
{
    if (task->cancelled) {
        end(controller, task, STAGE_CANCELLED, "cancelled by the operator");
    } else if (task->overdue) {
        end(controller, task, STAGE_FAILED,
            "aborted at its deadline, with the guest still on its source");
    } else {
        end(controller, task, STAGE_FAILED, task->error ? task->error : otherwise);
    }
}

static void alarm_about(Controller *controller, const Operation *task, const char *text)
{
    task_notice(controller, task, LEVEL_ERROR, "alarm", "needs attention", text);
}

static void settle(Controller *controller, const Operation *task, const Event *event)
{
    guest_settle(controller, task->guest, task->from, &event->source);
    guest_settle(controller, task->guest, task->to, &event->target);
}

static int64_t timeout_ms(const MigrationSettings *settings, const VmSpec *vm)
{
    int64_t rate = settings->bandwidth_bytes_per_s;

    if (settings->timeout_ms > 0)
        return settings->timeout_ms;
    rate = rate > 0 ? MIN(rate, ASSUMED_BYTES_PER_S) : ASSUMED_BYTES_PER_S;
    return BASE_TIMEOUT_MS + COPIES_ALLOWED * SECOND_MS * (vm->memory_bytes / rate);
}

static bool is_optional(const Operation *task)
{
    const InventoryHost *from = task->from;

    return task->op.cause != CAUSE_OPERATOR && from && !node_is_drained(from);
}

static bool has_qemu_tls(const InventoryHost *node)
{
    return node && node->facts && node->facts->qemu_tls;
}

static void run(Controller *controller, Operation *task)
{
    int64_t allowed_ms = timeout_ms(&controller->settings->migration, task->guest->spec);
    bool start = task->op.type == ACTION_START;

    /* What cannot be aborted must have had its time to begin before a look can mean anything. */
    if (!is_live_migration(task))
        allowed_ms = MAX(allowed_ms, ANSWER_WAIT_MS);
    task->deadline_ms = controller->now.ms + allowed_ms;
    task->bound_ms = task->deadline_ms + ABORT_WAIT_MS;
    task_enter(controller, task, STAGE_RUNNING, NULL);

    Command *command = ask(controller, task, start ? COMMAND_START : COMMAND_MIGRATE, allowed_ms);

    command->xml = start ? g_strdup(task->guest->ticket->xml) : NULL;
    command->persistent = task->before.persistent;
    command->autostart = task->before.autostart;
    command->optional = is_optional(task);
    command->qemu_tls = has_qemu_tls(task->from) && has_qemu_tls(task->to);
    command->settings = settings_ref(controller->config->settings);
    command->timeout_ms = allowed_ms;
}

static bool has_turned_up_elsewhere(const Controller *controller, const Operation *task)
{
    const InventoryVm *guest = task->guest;

    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);

        if (sighting->node != task->from && sighting->node != task->to &&
            (sighting->state != VM_STOPPED || !task->from) &&
            guest_trusts(guest, sighting, controller->now.ms))
            return true;
    }
    return false;
}

/* What has changed while libvirt was being asked; NULL if it may go ahead. */
static const char *why_not_now(const Controller *controller, const Operation *task)
{
    if (controller->config->mode == MODE_DRY_RUN)
        return "the mode is now dry-run";
    if (controller_hold(controller))
        return controller_hold(controller);
    if (controller->paused && task->op.cause != CAUSE_OPERATOR)
        return "placerd is paused";
    if (task->from && !task->from->config)
        return "its source is no longer configured";
    if (!task->to->config || node_state(task->to, controller->now.ms) != HOST_UP)
        return "its target is no longer up";
    if (has_turned_up_elsewhere(controller, task))
        return "the guest has turned up on another host";
    return NULL;
}

static void on_checked(Controller *controller, Operation *task, const Event *event)
{
    /* After a stall, this answer may come before the tick that would notice silent hosts. */
    if (controller->watch_ms < controller->now.ms)
        watch_hosts(controller);

    g_autofree char *clash = task->from ? NULL : admission_find_clash(controller, task->guest);
    const char *change = clash ? clash : why_not_now(controller, task);
    g_autofree char *obstacle = verdict_before(task, event);

    if (event->source.state >= DOMAIN_STOPPED)
        task->guest->transient = !event->source.persistent;
    if (change) {
        end(controller, task, STAGE_DROPPED, change);
    } else if (obstacle) {
        if (!event->source.busy && !event->target.busy)
            settle(controller, task, event);
        end(controller, task, STAGE_FAILED, obstacle);
    } else {
        task->before = event->source;
        run(controller, task);
    }
}

static void on_check_overdue(Controller *controller, Operation *task)
{
    if (task->inherited)
        end(controller, task, STAGE_DROPPED, "placerd restarted before it began");
    else
        end(controller, task, STAGE_FAILED, "libvirt did not answer, so it was not begun");
}

static void look(Controller *controller, Operation *task)
{
    if (task->op.stage != STAGE_UNKNOWN)
        task_enter(controller, task, STAGE_UNKNOWN, "asking libvirt what became of it");
    ask(controller, task, COMMAND_INSPECT, ANSWER_WAIT_MS);
}

static void look_later(Controller *controller, Operation *task, const char *detail,
                       int64_t delay_ms)
{
    task_enter(controller, task, STAGE_UNKNOWN, detail);
    set_timer(controller, task, delay_ms);
}

static void abort_call(Controller *controller, Operation *task)
{
    task_enter(controller, task, STAGE_ABORTING,
               task->cancelled ? "cancelled" : "past its deadline");
    task_command(controller, task, COMMAND_ABORT);
    set_timer(controller, task, ABORT_WAIT_MS);
}

static void on_run_overdue(Controller *controller, Operation *task)
{
    if (task->inherited || !is_live_migration(task)) {
        look(controller, task);
        return;
    }
    task->overdue = true;
    abort_call(controller, task);
}

static void on_call_ended(Controller *controller, Operation *task, const Event *event)
{
    task->call_ended = true;
    replace_text(&task->error, event->result == RESULT_DONE ? NULL : event->text);
    if (event->result == RESULT_REFUSED)
        end_unmoved(controller, task, "refused at the last check");
    else
        look(controller, task);
}

static void get_stuck(Controller *controller, Operation *task, bool unreachable, const char *why)
{
    g_autofree char *detail = g_strdup_printf("the outcome is not known: %s", why);

    if (!task->stuck) {
        task_notice(controller, task, LEVEL_WARNING, "outcome_unknown", "unknown", why);
        controller->executor_due = true;
        planning_hurry(controller);
    }
    task->stuck = true;
    task->unreachable = unreachable;
    look_later(controller, task, detail, STUCK_LOOK_AGAIN_MS);
}

/*
 * The guest would stand paused for a switch-over that cannot happen. Whoever made the call sees to
 * this as long as it lives. It is done once, for a later migration may be the operator's own.
 */
static void abort_for_lost_target(Controller *controller, Operation *task, const Event *event)
{
    if (task->stuck || task->call_ended || !event->source.busy || !may_abort(controller, task))
        return;
    replace_text(&task->error, "aborted, for libvirt on its target has stopped answering");
    task_command(controller, task, COMMAND_ABORT);
}

static void on_look_due(Controller *controller, Operation *task)
{
    if (task->awaited_id != 0)
        get_stuck(controller, task, true, "libvirt does not answer");
    look(controller, task);
}

static void keep_waiting(Controller *controller, Operation *task)
{
    task->overdue |= controller->now.ms >= task->deadline_ms;
    if ((task->overdue || task->cancelled) && may_abort(controller, task))
        task_command(controller, task, COMMAND_ABORT);
    if (controller->now.ms >= task->bound_ms) {
        get_stuck(controller, task, false, "libvirt says that it is still under way");
        return;
    }
    task->stuck = false;
    look_later(controller, task, "libvirt says that it is still under way", LOOK_AGAIN_MS);
}

static void arrive(Controller *controller, Operation *task, const Event *event)
{
    bool start = task->op.type == ACTION_START;

    if (task->finishes == 0 && event->target.state == DOMAIN_PAUSED &&
        task->before.state != DOMAIN_PAUSED)
        alarm_about(controller, task,
                    "the guest is paused on its target; placerd resumes no guest");
    if (!start && !task->before.persistent) {
        end(controller, task, STAGE_DONE, NULL);
        return;
    }
    if (!may_change(controller, task)) {
        look_later(controller, task,
                   "it arrived; dry-run leaves its definition and autostart alone", ANSWER_WAIT_MS);
        return;
    }
    if (task->finishes++ == 0)
        task->bound_ms = controller->now.ms + 2 * ANSWER_WAIT_MS;
    task_enter(controller, task, STAGE_FINISHING, NULL);

    Command *command = ask(controller, task, COMMAND_FINISH, ANSWER_WAIT_MS);

    command->persistent = true;
    command->autostart = task->before.autostart;
    command->xml = start && task->guest->ticket ? g_strdup(task->guest->ticket->xml) : NULL;
}

/*
 * A call that never returned might yet begin, or have begun after the source was asked and ended
 * before the target was. So one look can show only that the guest has arrived.
 */
static void look_twice(Controller *controller, Operation *task, Outcome outcome)
{
    if (may_abort(controller, task))
        task_command(controller, task, COMMAND_ABORT);
    look_later(controller, task,
               outcome == OUTCOME_STAYED ? "nothing seems to have happened"
                                         : "the two hosts' answers do not fit together",
               STUCK_LOOK_AGAIN_MS);
}

static void stay(Controller *controller, Operation *task, const Event *event)
{
    if (event->source.state == DOMAIN_PAUSED && task->before.state == DOMAIN_RUNNING)
        alarm_about(controller, task,
                    "the guest is paused on its source; placerd resumes no guest");
    end_unmoved(controller, task, "it was interrupted, and libvirt says that nothing changed");
}

static void note_left_paused(Controller *controller, const Operation *task)
{
    if (task->before.state != DOMAIN_RUNNING || !guest_paused_on(task->guest))
        return;
    task->guest->paused_by_id = task->op.id;
    durable_mark_guest(controller, task->guest);
}

static void on_looked(Controller *controller, Operation *task, const Event *event)
{
    Outcome outcome = verdict_after(task, event);

    if (outcome == OUTCOME_UNREACHABLE || outcome == OUTCOME_UNDER_WAY)
        task->looks = 0;
    if (outcome == OUTCOME_UNREACHABLE) {
        abort_for_lost_target(controller, task, event);
        get_stuck(controller, task, true, event->text ? event->text : "a host cannot be reached");
        return;
    }
    if (outcome == OUTCOME_UNDER_WAY) {
        keep_waiting(controller, task);
        return;
    }
    /* An answer outranks earlier reports, and after a stall those may be newer than it is. */
    if (controller->now.ms > task->timer_ms - ANSWER_WAIT_MS + STALE_ANSWER_MS) {
        look(controller, task);
        return;
    }
    task->stuck = false;
    if (outcome != OUTCOME_ARRIVED && !task->call_ended && task->looks++ == 0) {
        look_twice(controller, task, outcome);
        return;
    }
    settle(controller, task, event);
    note_left_paused(controller, task);
    if (outcome == OUTCOME_ARRIVED) {
        arrive(controller, task, event);
    } else if (outcome == OUTCOME_STAYED) {
        stay(controller, task, event);
    } else {
        const char *text = outcome == OUTCOME_ON_BOTH
                               ? "the guest is on both hosts, and is left alone"
                               : "the guest is no longer running on either host";

        alarm_about(controller, task, text);
        end(controller, task, STAGE_FAILED, text);
    }
}

static void on_finished(Controller *controller, Operation *task, const Event *event)
{
    if (event->result == RESULT_DONE) {
        guest_note_undefined(controller, task->guest, task->from);
        end(controller, task, STAGE_DONE, NULL);
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("it arrived, but its definition or autostart is not in order: %s",
                        event->text ? event->text : "libvirt refused");

    if (task->finishes < MAX_FINISHES) {
        look_later(controller, task, detail, LOOK_AGAIN_MS << task->finishes);
        return;
    }
    alarm_about(controller, task, detail);
    end(controller, task, STAGE_DONE, detail);
}

static const struct {
    void (*on_timer)(Controller *controller, Operation *task);
    EventType answer;
    void (*on_answer)(Controller *controller, Operation *task, const Event *event);
} stages[STAGE_COUNT] = {
    [STAGE_CHECKING] = {on_check_overdue, EVENT_INSPECTED, on_checked},
    [STAGE_RUNNING] = {on_run_overdue, EVENT_RESULT, on_call_ended},
    [STAGE_ABORTING] = {look, EVENT_RESULT, on_call_ended},
    [STAGE_UNKNOWN] = {on_look_due, EVENT_INSPECTED, on_looked},
    [STAGE_FINISHING] = {look, EVENT_RESULT, on_finished},
};

static void activate(Controller *controller, Operation *task)
{
    task_keep_config(controller, task);
    task->bound_ms = task->paused_ms = NEVER;
    task->guest->task = task;
    g_ptr_array_add(controller->active, task);
}

void move_begin(Controller *controller, Operation *task)
{
    activate(controller, task);
    controller->planning.last_target = task->to;
    task_enter(controller, task, STAGE_CHECKING, NULL);
    ask(controller, task, COMMAND_INSPECT, ANSWER_WAIT_MS);
    if (task->op.type == ACTION_START)
        admission_start_began(task);
}

void move_inherit(Controller *controller, Operation *task)
{
    activate(controller, task);
    task->bound_ms = controller->now.ms + ABORT_WAIT_MS;
    if (!task->cancelled)
        task->bound_ms = MAX(task->bound_ms, task->deadline_ms + ABORT_WAIT_MS);
    set_timer(controller, task, 0);
    if (task->op.type == ACTION_START)
        admission_start_began(task);
}

void move_tick(Controller *controller)
{
    /* Backwards, because a task that ends leaves the array. */
    for (guint i = controller->active->len; i-- > 0;) {
        Operation *task = controller->active->pdata[i];

        move_alarm_check(controller, task);
        if (controller_is_due(controller, task->timer_ms))
            stages[task->op.stage].on_timer(controller, task);
    }
}

bool move_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->active->len; i++) {
        Operation *task = controller->active->pdata[i];

        if (task->awaited_id != event->id)
            continue;
        if (event->type == EVENT_PROGRESS) {
            task->op.progress = event->progress;
        } else if (event->type == stages[task->op.stage].answer) {
            task->awaited_id = 0;
            stages[task->op.stage].on_answer(controller, task, event);
        }
        return true;
    }
    return false;
}

bool move_cancel(Controller *controller, Operation *task, GError **error)
{
    Stage stage = task->op.stage;

    /* While both hosts answer, the move may yet arrive, and must then get its autostart. */
    if (task->stuck && task->unreachable) {
        note_left_paused(controller, task);
        end(controller, task, STAGE_CANCELLED, "given up by the operator with its outcome unknown");
        return true;
    }
    if (stage != STAGE_CHECKING && (!is_live_migration(task) || task->finishes > 0))
        return error_set(error, ERROR_REFUSED, "it is too late to cancel that");
    if (!may_change(controller, task))
        return error_set(error, ERROR_REFUSED, "dry-run changes nothing, so it aborts nothing");

    task->cancelled = true;
    task->bound_ms = MIN(task->bound_ms, controller->now.ms + ABORT_WAIT_MS);
    if (stage == STAGE_CHECKING)
        end_unmoved(controller, task, NULL);
    else if (stage == STAGE_RUNNING)
        abort_call(controller, task);
    else
        durable_save_task(controller, task);
    return true;
}
