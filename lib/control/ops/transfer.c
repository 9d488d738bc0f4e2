#include "control/ops/transfer.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/monitor/heartbeat.h"
#include "control/ops/outcome.h"
#include "control/ops/transfer_alarm.h"
#include "control/queue/admission.h"
#include "control/queue/batch.h"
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

static bool is_live_migration(const Operation *op)
{
    return op->info.type == ACTION_MIGRATE && !op->offline;
}

/* Dry-run changes nothing, not even to tidy up after an earlier, active run. */
static bool may_change(const Controller *controller, const Operation *op)
{
    return !op->restored || gate_check(controller, GATE_COMMAND, NULL);
}

static bool may_abort(const Controller *controller, const Operation *op)
{
    return is_live_migration(op) && may_change(controller, op);
}

static void set_timer(Controller *controller, Operation *op, int64_t delay_ms)
{
    op->timer_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, op->timer_ms);
}

static Command *ask(Controller *controller, Operation *op, CommandType type, int64_t wait_ms)
{
    Command *command = operation_command(controller, op, type);

    op->awaited_id = command->id;
    set_timer(controller, op, wait_ms);
    return command;
}

static void end(Controller *controller, Operation *op, Stage stage, const char *detail)
{
    InventoryVm *vm = op->vm;

    if (stage == STAGE_FAILED || stage == STAGE_CANCELLED) {
        g_autofree char *reason = g_strdup_printf(
            "the last attempt %s (%s)", stage == STAGE_FAILED ? "failed" : "ended", detail);

        vm_back_off(controller, vm, op->to, controller->settings->migration.backoff_ms, reason);
    }
    /* A guest that would not converge is no likelier to on the way to another host. */
    if (op->overdue || op->cancelled)
        vm_start_cooldown(controller, vm);
    if (stage == STAGE_DONE && is_live_migration(op))
        vm_note_move(controller, vm, op->from);
    if (stage == STAGE_DONE && !op->offline && vm->spec)
        vm->last_host = op->to;

    vm->operation = NULL;
    g_ptr_array_remove(controller->running, op);
    operation_end(controller, op, stage, detail);
    if (op->info.type == ACTION_START)
        admission_start_ended(controller, op);
    replan_after(controller, op);
}

static void end_unmoved(Controller *controller, Operation *op, const char *otherwise)
{
    if (op->cancelled) {
        end(controller, op, STAGE_CANCELLED, "cancelled by the operator");
    } else if (op->overdue) {
        end(controller, op, STAGE_FAILED,
            "aborted at its deadline, with the guest still on its source");
    } else {
        end(controller, op, STAGE_FAILED, op->error ? op->error : otherwise);
    }
}

static void alarm_about(Controller *controller, const Operation *op, const char *text)
{
    operation_notice(controller, op, LEVEL_ERROR, "alarm", "needs attention", text);
}

static void apply_inspection(Controller *controller, const Operation *op, const Event *event)
{
    vm_apply_inspection(controller, op->vm, op->from, &event->source);
    vm_apply_inspection(controller, op->vm, op->to, &event->target);
}

static int64_t timeout_ms(const MigrationSettings *settings, const VmSpec *spec)
{
    int64_t rate = settings->bandwidth_bytes_per_s;

    if (settings->timeout_ms > 0)
        return settings->timeout_ms;
    rate = rate > 0 ? MIN(rate, ASSUMED_BYTES_PER_S) : ASSUMED_BYTES_PER_S;
    return BASE_TIMEOUT_MS + COPIES_ALLOWED * SECOND_MS * (spec->memory_bytes / rate);
}

static bool is_optional(const Operation *op)
{
    const InventoryHost *from = op->from;

    return op->info.cause != CAUSE_OPERATOR && from && !host_is_drained(from);
}

static bool has_qemu_tls(const InventoryHost *host)
{
    return host && host->facts && host->facts->qemu_tls;
}

static void run(Controller *controller, Operation *op)
{
    int64_t allowed_ms = timeout_ms(&controller->settings->migration, op->vm->spec);
    bool start = op->info.type == ACTION_START;

    /* What cannot be aborted must have had its time to begin before a look can mean anything. */
    if (!is_live_migration(op))
        allowed_ms = MAX(allowed_ms, ANSWER_WAIT_MS);
    op->deadline_ms = controller->now.ms + allowed_ms;
    op->bound_ms = op->deadline_ms + ABORT_WAIT_MS;
    operation_enter(controller, op, STAGE_RUNNING, NULL);

    Command *command = ask(controller, op, start ? COMMAND_START : COMMAND_MIGRATE, allowed_ms);

    command->xml = start ? g_strdup(op->vm->request->xml) : NULL;
    command->persistent = op->before.persistent;
    command->autostart = op->before.autostart;
    command->optional = is_optional(op);
    command->qemu_tls = has_qemu_tls(op->from) && has_qemu_tls(op->to);
    command->settings = settings_ref(controller->config->settings);
    command->timeout_ms = allowed_ms;
}

static bool has_turned_up_elsewhere(const Controller *controller, const Operation *op)
{
    const InventoryVm *vm = op->vm;

    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->host != op->from && observation->host != op->to &&
            (observation->state != VM_STOPPED || !op->from) &&
            vm_trusts(vm, observation, controller->now.ms))
            return true;
    }
    return false;
}

/* Whether nothing has changed, while libvirt was being asked, that should stop the operation. */
static bool may_go_ahead(const Controller *controller, const Operation *op, GError **error)
{
    bool requested = op->info.cause == CAUSE_OPERATOR;

    if (!gate_check(controller, requested ? GATE_BEGIN_REQUESTED : GATE_BEGIN_PLANNED, error))
        return false;
    if (op->from && !op->from->config)
        return error_set(error, ERROR_REFUSED, "its source is no longer configured");
    if (!op->to->config || host_current_state(op->to, controller->now.ms) != HOST_UP)
        return error_set(error, ERROR_REFUSED, "its target is no longer up");
    if (has_turned_up_elsewhere(controller, op))
        return error_set(error, ERROR_REFUSED, "the guest has turned up on another host");
    return true;
}

static void on_checked(Controller *controller, Operation *op, const Event *event)
{
    /* After a stall, this answer may come before the tick that would notice silent hosts. */
    if (controller->heartbeat_ms < controller->now.ms)
        heartbeat_check(controller);

    g_autofree char *clash = op->from ? NULL : admission_find_clash(controller, op->vm);
    g_autoptr(GError) error = NULL;
    const char *change = clash || may_go_ahead(controller, op, &error) ? clash : error->message;
    g_autofree char *obstacle = verdict_before(op, event);

    if (event->source.state >= DOMAIN_STOPPED)
        op->vm->transient = !event->source.persistent;
    if (change) {
        end(controller, op, STAGE_DROPPED, change);
    } else if (obstacle) {
        if (!event->source.busy && !event->target.busy)
            apply_inspection(controller, op, event);
        end(controller, op, STAGE_FAILED, obstacle);
    } else {
        op->before = event->source;
        run(controller, op);
    }
}

static void on_check_overdue(Controller *controller, Operation *op)
{
    if (op->restored)
        end(controller, op, STAGE_DROPPED, "placerd restarted before it began");
    else
        end(controller, op, STAGE_FAILED, "libvirt did not answer, so it was not begun");
}

static void inspect(Controller *controller, Operation *op)
{
    if (op->info.stage != STAGE_UNKNOWN)
        operation_enter(controller, op, STAGE_UNKNOWN, "asking libvirt what became of it");
    ask(controller, op, COMMAND_INSPECT, ANSWER_WAIT_MS);
}

static void look_later(Controller *controller, Operation *op, const char *detail, int64_t delay_ms)
{
    operation_enter(controller, op, STAGE_UNKNOWN, detail);
    set_timer(controller, op, delay_ms);
}

static void abort_call(Controller *controller, Operation *op)
{
    operation_enter(controller, op, STAGE_ABORTING,
                    op->cancelled ? "cancelled" : "past its deadline");
    operation_command(controller, op, COMMAND_ABORT);
    set_timer(controller, op, ABORT_WAIT_MS);
}

static void on_run_overdue(Controller *controller, Operation *op)
{
    if (op->restored || !is_live_migration(op)) {
        inspect(controller, op);
        return;
    }
    op->overdue = true;
    abort_call(controller, op);
}

static void on_call_ended(Controller *controller, Operation *op, const Event *event)
{
    op->call_ended = true;
    replace_text(&op->error, event->result == RESULT_DONE ? NULL : event->text);
    if (event->result == RESULT_REFUSED)
        end_unmoved(controller, op, "refused at the last check");
    else
        inspect(controller, op);
}

static void stall(Controller *controller, Operation *op, bool unreachable, const char *why)
{
    g_autofree char *detail = g_strdup_printf("the outcome is not known: %s", why);

    if (!op->stalled) {
        operation_notice(controller, op, LEVEL_WARNING, "outcome_unknown", "unknown", why);
        controller->executor_due = true;
        replan_soon(controller);
    }
    op->stalled = true;
    op->unreachable = unreachable;
    look_later(controller, op, detail, STUCK_LOOK_AGAIN_MS);
}

/*
 * The guest would stand paused for a switch-over that cannot happen. Whoever made the call sees to
 * this as long as it lives. It is done once, for a later migration may be the operator's own.
 */
static void abort_for_lost_target(Controller *controller, Operation *op, const Event *event)
{
    if (op->stalled || op->call_ended || !event->source.busy || !may_abort(controller, op))
        return;
    replace_text(&op->error, "aborted, for libvirt on its target has stopped answering");
    operation_command(controller, op, COMMAND_ABORT);
}

static void on_look_due(Controller *controller, Operation *op)
{
    if (op->awaited_id != 0)
        stall(controller, op, true, "libvirt does not answer");
    inspect(controller, op);
}

static void keep_waiting(Controller *controller, Operation *op)
{
    op->overdue |= controller->now.ms >= op->deadline_ms;
    if ((op->overdue || op->cancelled) && may_abort(controller, op))
        operation_command(controller, op, COMMAND_ABORT);
    if (controller->now.ms >= op->bound_ms) {
        stall(controller, op, false, "libvirt says that it is still under way");
        return;
    }
    op->stalled = false;
    look_later(controller, op, "libvirt says that it is still under way", LOOK_AGAIN_MS);
}

static void arrive(Controller *controller, Operation *op, const Event *event)
{
    bool start = op->info.type == ACTION_START;

    if (op->finishes == 0 && event->target.state == DOMAIN_PAUSED &&
        op->before.state != DOMAIN_PAUSED)
        alarm_about(controller, op, "the guest is paused on its target; placerd resumes no guest");
    if (!start && !op->before.persistent) {
        end(controller, op, STAGE_DONE, NULL);
        return;
    }
    if (!may_change(controller, op)) {
        look_later(controller, op, "it arrived; dry-run leaves its definition and autostart alone",
                   ANSWER_WAIT_MS);
        return;
    }
    if (op->finishes++ == 0)
        op->bound_ms = controller->now.ms + 2 * ANSWER_WAIT_MS;
    operation_enter(controller, op, STAGE_FINISHING, NULL);

    Command *command = ask(controller, op, COMMAND_FINISH, ANSWER_WAIT_MS);

    command->persistent = true;
    command->autostart = op->before.autostart;
    command->xml = start && op->vm->request ? g_strdup(op->vm->request->xml) : NULL;
}

/*
 * A call that never returned might yet begin, or have begun after the source was asked and ended
 * before the target was. So one look can show only that the guest has arrived.
 */
static void look_twice(Controller *controller, Operation *op, Outcome outcome)
{
    if (may_abort(controller, op))
        operation_command(controller, op, COMMAND_ABORT);
    look_later(controller, op,
               outcome == OUTCOME_STAYED ? "nothing seems to have happened"
                                         : "the two hosts' answers do not fit together",
               STUCK_LOOK_AGAIN_MS);
}

static void stay(Controller *controller, Operation *op, const Event *event)
{
    if (event->source.state == DOMAIN_PAUSED && op->before.state == DOMAIN_RUNNING)
        alarm_about(controller, op, "the guest is paused on its source; placerd resumes no guest");
    end_unmoved(controller, op, "it was interrupted, and libvirt says that nothing changed");
}

static void note_left_paused(Controller *controller, const Operation *op)
{
    if (op->before.state != DOMAIN_RUNNING || !vm_paused_on(op->vm))
        return;
    op->vm->paused_by_id = op->info.id;
    persist_mark_vm(controller, op->vm);
}

static void on_looked(Controller *controller, Operation *op, const Event *event)
{
    Outcome outcome = verdict_after(op, event);

    if (outcome == OUTCOME_UNREACHABLE || outcome == OUTCOME_UNDER_WAY)
        op->inspections = 0;
    if (outcome == OUTCOME_UNREACHABLE) {
        abort_for_lost_target(controller, op, event);
        stall(controller, op, true, event->text ? event->text : "a host cannot be reached");
        return;
    }
    if (outcome == OUTCOME_UNDER_WAY) {
        keep_waiting(controller, op);
        return;
    }
    /* An answer outranks earlier reports, and after a stall those may be newer than it is. */
    if (controller->now.ms > op->timer_ms - ANSWER_WAIT_MS + STALE_ANSWER_MS) {
        inspect(controller, op);
        return;
    }
    op->stalled = false;
    if (outcome != OUTCOME_ARRIVED && !op->call_ended && op->inspections++ == 0) {
        look_twice(controller, op, outcome);
        return;
    }
    apply_inspection(controller, op, event);
    note_left_paused(controller, op);
    if (outcome == OUTCOME_ARRIVED) {
        arrive(controller, op, event);
    } else if (outcome == OUTCOME_STAYED) {
        stay(controller, op, event);
    } else {
        const char *text = outcome == OUTCOME_ON_BOTH
                               ? "the guest is on both hosts, and is left alone"
                               : "the guest is no longer running on either host";

        alarm_about(controller, op, text);
        end(controller, op, STAGE_FAILED, text);
    }
}

static void on_finished(Controller *controller, Operation *op, const Event *event)
{
    if (event->result == RESULT_DONE) {
        vm_note_undefined(controller, op->vm, op->from);
        end(controller, op, STAGE_DONE, NULL);
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("it arrived, but its definition or autostart is not in order: %s",
                        event->text ? event->text : "libvirt refused");

    if (op->finishes < MAX_FINISHES) {
        look_later(controller, op, detail, LOOK_AGAIN_MS << op->finishes);
        return;
    }
    alarm_about(controller, op, detail);
    end(controller, op, STAGE_DONE, detail);
}

static const struct {
    void (*on_timer)(Controller *controller, Operation *op);
    EventType answer;
    void (*on_answer)(Controller *controller, Operation *op, const Event *event);
} stages[STAGE_COUNT] = {
    [STAGE_CHECKING] = {on_check_overdue, EVENT_INSPECTED, on_checked},
    [STAGE_RUNNING] = {on_run_overdue, EVENT_RESULT, on_call_ended},
    [STAGE_ABORTING] = {inspect, EVENT_RESULT, on_call_ended},
    [STAGE_UNKNOWN] = {on_look_due, EVENT_INSPECTED, on_looked},
    [STAGE_FINISHING] = {inspect, EVENT_RESULT, on_finished},
};

static void activate(Controller *controller, Operation *op)
{
    operation_keep_config(controller, op);
    op->bound_ms = op->paused_ms = NEVER;
    op->vm->operation = op;
    g_ptr_array_add(controller->running, op);
}

void move_begin(Controller *controller, Operation *op)
{
    activate(controller, op);
    controller->planning.last_target = op->to;
    operation_enter(controller, op, STAGE_CHECKING, NULL);
    ask(controller, op, COMMAND_INSPECT, ANSWER_WAIT_MS);
    if (op->info.type == ACTION_START)
        admission_start_began(op);
}

void move_inherit(Controller *controller, Operation *op)
{
    activate(controller, op);
    op->bound_ms = controller->now.ms + ABORT_WAIT_MS;
    if (!op->cancelled)
        op->bound_ms = MAX(op->bound_ms, op->deadline_ms + ABORT_WAIT_MS);
    set_timer(controller, op, 0);
    if (op->info.type == ACTION_START)
        admission_start_began(op);
}

void move_tick(Controller *controller)
{
    /* Backwards, because a task that ends leaves the array. */
    for (guint i = controller->running->len; i-- > 0;) {
        Operation *op = controller->running->pdata[i];

        transfer_alarm_check(controller, op);
        if (controller_is_due(controller, op->timer_ms))
            stages[op->info.stage].on_timer(controller, op);
    }
}

bool move_answer(Controller *controller, const Event *event)
{
    for (guint i = 0; event->id != 0 && i < controller->running->len; i++) {
        Operation *op = controller->running->pdata[i];

        if (op->awaited_id != event->id)
            continue;
        if (event->type == EVENT_PROGRESS) {
            op->info.progress = event->progress;
        } else if (event->type == stages[op->info.stage].answer) {
            op->awaited_id = 0;
            stages[op->info.stage].on_answer(controller, op, event);
        }
        return true;
    }
    return false;
}

bool move_cancel(Controller *controller, Operation *op, GError **error)
{
    Stage stage = op->info.stage;

    /* While both hosts answer, the move may yet arrive, and must then get its autostart. */
    if (op->stalled && op->unreachable) {
        note_left_paused(controller, op);
        end(controller, op, STAGE_CANCELLED, "given up by the operator with its outcome unknown");
        return true;
    }
    if (stage != STAGE_CHECKING && (!is_live_migration(op) || op->finishes > 0))
        return error_set(error, ERROR_REFUSED, "it is too late to cancel that");
    if (!may_change(controller, op))
        return error_set(error, ERROR_REFUSED, "dry-run changes nothing, so it aborts nothing");

    op->cancelled = true;
    op->bound_ms = MIN(op->bound_ms, controller->now.ms + ABORT_WAIT_MS);
    if (stage == STAGE_CHECKING)
        end_unmoved(controller, op, NULL);
    else if (stage == STAGE_RUNNING)
        abort_call(controller, op);
    else
        operation_save(controller, op);
    return true;
}
