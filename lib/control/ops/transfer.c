#include "control/ops/transfer.h"

#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/rates.h"
#include "control/inventory/vm.h"
#include "control/monitor/heartbeat.h"
#include "control/queue/running.h"
#include "control/state/gate.h"
#include "control/state/persist.h"

#define ANSWER_WAIT_MS MINUTE_MS
#define ABORT_WAIT_MS (30 * SECOND_MS)
#define STALE_ANSWER_MS (30 * SECOND_MS) /* longer than inspecting both hosts can take */
#define RETRY_MS SECOND_MS
#define STALLED_RETRY_MS (3 * SECOND_MS)
#define MAX_FINISHES 5

static bool is_abortable(const Operation *op)
{
    return transfer_of(op)->kind->abortable && (!op->offline || op->copies);
}

/* In dry-run, an operation left by an earlier, active run is only watched. */
static bool may_change(const Controller *controller, const Operation *op)
{
    return !op->restored || gate_check(controller, GATE_COMMAND, NULL);
}

static bool may_abort(const Controller *controller, const Operation *op)
{
    return is_abortable(op) && may_change(controller, op);
}

static bool is_fenced(const InventoryHost *host)
{
    return host && host->recovery.fenced;
}

/* A fenced host is not asked, because it cannot answer, and nothing runs on it. */
static Command *ask(Controller *controller, Operation *op, CommandType type)
{
    Transfer *transfer = op->data;
    Command *command = operation_ask(controller, op, type);

    transfer->source_fenced = is_fenced(op->from);
    transfer->target_fenced = is_fenced(op->to);
    if (transfer->source_fenced)
        g_clear_pointer(&command->from, g_free);
    if (transfer->target_fenced)
        g_clear_pointer(&command->to, g_free);
    operation_set_timer(controller, op, ANSWER_WAIT_MS);
    return command;
}

static void end_unmoved(Controller *controller, Operation *op, const char *otherwise)
{
    const Transfer *transfer = op->data;

    if (transfer->cancelled) {
        running_end(controller, op, STAGE_CANCELLED, "cancelled by the operator");
    } else if (transfer->overdue) {
        running_end(controller, op, STAGE_FAILED,
                    "aborted at its deadline, with the guest still on its source");
    } else {
        running_end(controller, op, STAGE_FAILED, op->error ? op->error : otherwise);
    }
}

void transfer_wait(Controller *controller, Operation *op)
{
    transfer_of(op)->waiting = true;
    op->timer_ms = NEVER;
    controller_wake_at(controller, controller->now.ms);
}

static void end_with_outcome(Controller *controller, Operation *op, const char *detail)
{
    if (transfer_of(op)->outcome == OUTCOME_STAYED)
        end_unmoved(controller, op, "it was interrupted, and libvirt says that nothing changed");
    else if (!detail && op->vm->snapshots)
        running_end(controller, op, STAGE_DONE, "its snapshots have yet to be defined there");
    else
        running_end(controller, op, STAGE_DONE, detail);
}

/* Ends an operation whose VM has arrived or stayed, after one attempt at tidying up. */
static void conclude(Controller *controller, Operation *op, Outcome outcome, const char *detail)
{
    Transfer *transfer = op->data;

    transfer->outcome = outcome;
    if (transfer->kind->settle)
        transfer->kind->settle(controller, op, outcome);
    if (transfer->kind->is_busy && transfer->kind->is_busy(controller, op)) {
        transfer->alarm_ms = controller->now.ms + 3 * ANSWER_WAIT_MS;
        operation_enter(controller, op, STAGE_FINISHING, detail);
        transfer_wait(controller, op);
    } else {
        end_with_outcome(controller, op, detail);
    }
}

static void apply_inspection(Controller *controller, const Operation *op, const Event *event)
{
    if (!transfer_of(op)->source_fenced)
        vm_apply_inspection(controller, op->vm, op->from, &event->inspected.source);
    if (!transfer_of(op)->target_fenced)
        vm_apply_inspection(controller, op->vm, op->to, &event->inspected.target);
}

static void run(Controller *controller, Operation *op)
{
    Transfer *transfer = op->data;
    int64_t allowed_ms = rates_allowed_ms(controller, op);

    /* A call that cannot be aborted needs time to begin, or an inspection proves nothing. */
    if (!is_abortable(op))
        allowed_ms = MAX(allowed_ms, ANSWER_WAIT_MS);
    transfer->deadline_ms = controller->now.ms + allowed_ms;
    transfer->alarm_ms = transfer->deadline_ms + ABORT_WAIT_MS;
    operation_enter(controller, op, STAGE_RUNNING, NULL);
    operation_set_timer(controller, op, allowed_ms);
    transfer->kind->send(controller, op);
}

static const InventoryHost *find_unreachable(const Operation *op, const InspectionResult *inspected)
{
    if (operation_kind(op)->has_source && inspected->source.state == DOMAIN_UNREACHABLE)
        return op->from;
    return inspected->target.state == DOMAIN_UNREACHABLE ? op->to : NULL;
}

static bool check_inspection(const Operation *op, const Event *event, GError **error)
{
    const InspectionResult *inspected = &event->inspected;
    const InventoryHost *unreachable = find_unreachable(op, inspected);

    if (unreachable) {
        return error_set(error, ERROR_FAILED, "libvirt on %s cannot be reached: %s",
                         unreachable->name, event->error ? event->error : "no answer");
    }
    return transfer_of(op)->kind->check_inspection(op, inspected, error);
}

static Outcome read_outcome(const Operation *op, const InspectionResult *inspected)
{
    if (find_unreachable(op, inspected))
        return OUTCOME_UNREACHABLE;
    if (inspected->target.busy || (operation_kind(op)->has_source && inspected->source.busy))
        return OUTCOME_UNDER_WAY;
    return transfer_of(op)->kind->outcome(op, inspected);
}

static bool is_seen_elsewhere(const Controller *controller, const Operation *op)
{
    const InventoryVm *vm = op->vm;

    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->host != op->from && observation->host != op->to &&
            (observation->state != VM_STOPPED || !operation_kind(op)->has_source) &&
            vm_trusts(vm, observation, controller->now.ms))
            return true;
    }
    return false;
}

/* Checks that nothing has changed during the inspection that should stop the operation. */
static bool may_go_ahead(const Controller *controller, const Operation *op, GError **error)
{
    const TransferKind *kind = transfer_of(op)->kind;
    bool requested = op->info.cause == CAUSE_OPERATOR || op->info.cause == CAUSE_RECOVERY;

    if (kind->check_inventory && !kind->check_inventory(controller, op, error))
        return false;
    if (!gate_check(controller, requested ? GATE_BEGIN_REQUESTED : GATE_BEGIN_PLANNED, error))
        return false;
    if (operation_kind(op)->has_source && !op->from->config)
        return error_set(error, ERROR_REFUSED, "its source is no longer configured");
    if (is_fenced(op->from))
        return error_set(error, ERROR_REFUSED, "its source has been fenced");
    if (!op->to->config || host_current_state(op->to, controller->now.ms) != HOST_UP)
        return error_set(error, ERROR_REFUSED, "its target is no longer up");
    if (is_seen_elsewhere(controller, op))
        return error_set(error, ERROR_REFUSED, "the guest has appeared on another host");
    return true;
}

static void on_checked(Controller *controller, Operation *op, const Event *event)
{
    const Transfer *transfer = op->data;
    bool preparation_failed = event->error && transfer->preparation >= PREPARATION_LISTING;
    g_autoptr(GError) error = NULL;

    /* If the daemon was held up, this answer may come before the tick that notices silent hosts. */
    if (controller->next_heartbeat_check_ms < controller->now.ms)
        heartbeat_check(controller);

    if (!may_go_ahead(controller, op, &error)) {
        running_end(controller, op, STAGE_DROPPED, error->message);
    } else if (!preparation_failed && !check_inspection(op, event, &error)) {
        if (!event->inspected.source.busy && !event->inspected.target.busy)
            apply_inspection(controller, op, event);
        running_end(controller, op, STAGE_FAILED, error->message);
    } else {
        op->before = event->inspected.source;
        if (!transfer->kind->prepare || transfer->kind->prepare(controller, op, event))
            run(controller, op);
    }
}

static void on_check_overdue(Controller *controller, Operation *op)
{
    if (op->restored)
        running_end(controller, op, STAGE_DROPPED, "placerd restarted before it began");
    else
        running_end(controller, op, STAGE_FAILED, "libvirt did not answer, so it was not begun");
}

static void inspect(Controller *controller, Operation *op)
{
    if (op->info.stage != STAGE_UNKNOWN)
        operation_enter(controller, op, STAGE_UNKNOWN, DETAIL_ASKING);
    ask(controller, op, COMMAND_INSPECT);
}

static void inspect_later(Controller *controller, Operation *op, const char *detail,
                          int64_t delay_ms)
{
    operation_enter(controller, op, STAGE_UNKNOWN, detail);
    operation_set_timer(controller, op, delay_ms);
}

static void abort_call(Controller *controller, Operation *op)
{
    operation_enter(controller, op, STAGE_ABORTING,
                    transfer_of(op)->cancelled ? "cancelled" : "past its deadline");
    operation_command(controller, op, COMMAND_ABORT);
    operation_set_timer(controller, op, ABORT_WAIT_MS);
}

static void on_run_overdue(Controller *controller, Operation *op)
{
    if (op->restored || !is_abortable(op)) {
        inspect(controller, op);
        return;
    }
    transfer_of(op)->overdue = true;
    abort_call(controller, op);
}

static void on_call_ended(Controller *controller, Operation *op, const Event *event)
{
    transfer_of(op)->call_ended = true;
    transfer_of(op)->refused = event->result == RESULT_REFUSED;
    transfer_of(op)->succeeded = event->result == RESULT_DONE;
    replace_text(&op->error, event->result == RESULT_DONE ? NULL : event->error);
    if (event->result == RESULT_REFUSED)
        end_unmoved(controller, op, "refused at the last check");
    else
        inspect(controller, op);
}

static void stall(Controller *controller, Operation *op, bool unreachable, const char *why)
{
    g_autofree char *detail = g_strdup_printf("the outcome is unknown: %s", why);

    if (!op->stalled) {
        operation_notice(controller, op, LEVEL_WARNING, "outcome_unknown", "unknown", why);
        controller->executor_due = true;
        replan_soon(controller);
    }
    op->stalled = true;
    transfer_of(op)->found = (InspectionResult){0};
    transfer_of(op)->unreachable = unreachable;
    inspect_later(controller, op, detail, STALLED_RETRY_MS);
}

/*
 * If the target is lost, the VM would stay paused for a switch-over that cannot happen. The job
 * that made the call aborts it, but that job may have lost its connection or its process. No abort
 * is sent once the operation has stalled, because a later migration may be the operator's own.
 */
static void abort_for_lost_target(Controller *controller, Operation *op, const Event *event)
{
    if (op->stalled || transfer_of(op)->succeeded || !event->inspected.source.busy ||
        !may_abort(controller, op))
        return;
    replace_text(&op->error, "aborted because libvirt on its target has stopped answering");
    operation_command(controller, op, COMMAND_ABORT);
}

static void on_inspection_due(Controller *controller, Operation *op)
{
    if (op->awaited_id != 0)
        stall(controller, op, true, "libvirt does not answer");
    inspect(controller, op);
}

static void keep_waiting(Controller *controller, Operation *op)
{
    Transfer *transfer = op->data;

    transfer->overdue |= controller->now.ms >= transfer->deadline_ms;
    if ((transfer->overdue || transfer->cancelled || transfer->target_fenced) &&
        may_abort(controller, op))
        operation_command(controller, op, COMMAND_ABORT);
    if (controller->now.ms >= transfer->alarm_ms) {
        stall(controller, op, false, "libvirt says that it is still under way");
        return;
    }
    op->stalled = false;
    inspect_later(controller, op, "libvirt says that it is still under way", RETRY_MS);
}

static void arrive(Controller *controller, Operation *op, const Event *event)
{
    Transfer *transfer = op->data;

    if (transfer->finishes == 0 && event->inspected.target.state == DOMAIN_PAUSED &&
        op->before.state != DOMAIN_PAUSED)
        operation_alarm(controller, op,
                        "the guest is paused on its target; placerd resumes no guest");
    if (transfer->finishes == 0)
        protection_note_arrival(controller, op);
    /* A transient VM has no definition to tidy up. */
    if (transfer->kind->keeps_definition ||
        (operation_kind(op)->has_source && !op->before.persistent)) {
        conclude(controller, op, OUTCOME_ARRIVED, NULL);
        return;
    }
    if (!may_change(controller, op)) {
        inspect_later(controller, op,
                      "it arrived; dry-run leaves its definition and autostart alone",
                      ANSWER_WAIT_MS);
        return;
    }
    if (transfer->finishes++ == 0)
        transfer->alarm_ms = controller->now.ms + 2 * ANSWER_WAIT_MS;
    operation_enter(controller, op, STAGE_FINISHING, NULL);

    Command *command = ask(controller, op, COMMAND_FINISH);

    command->boot_id = operation_is_restart(op) ? g_strdup(op->to_boot_id) : NULL;
    command->finish.autostart =
        transfer->kind->autostart ? transfer->kind->autostart(op) : op->before.autostart;
    command->finish.snapshots_stored = op->vm->snapshots != NULL;
    command->finish.xml =
        transfer->kind->definition ? g_strdup(transfer->kind->definition(op)) : NULL;
}

/*
 * A call that never returned might yet begin, or might have run between the inspections of the
 * source and the target. So a single inspection can prove only that the VM has arrived.
 */
static void inspect_again(Controller *controller, Operation *op, Outcome outcome)
{
    if (may_abort(controller, op))
        operation_command(controller, op, COMMAND_ABORT);
    inspect_later(controller, op,
                  outcome == OUTCOME_STAYED ? "nothing seems to have happened"
                                            : "the two hosts' answers do not fit together",
                  STALLED_RETRY_MS);
}

static void stay(Controller *controller, Operation *op, const Event *event)
{
    if (event->inspected.source.state == DOMAIN_PAUSED && op->before.state == DOMAIN_RUNNING)
        operation_alarm(controller, op,
                        "the guest is paused on its source; placerd resumes no guest");
    conclude(controller, op, OUTCOME_STAYED, NULL);
}

static void note_left_paused(Controller *controller, const Operation *op)
{
    if (op->before.state != DOMAIN_RUNNING || !vm_paused_on(op->vm))
        return;
    op->vm->paused_by_id = op->info.id;
    persist_mark_vm(controller, op->vm);
}

static void take_inspection(Controller *controller, Operation *op, const Event *event)
{
    Transfer *transfer = op->data;
    Outcome outcome = read_outcome(op, &event->inspected);

    if (outcome == OUTCOME_UNREACHABLE || outcome == OUTCOME_UNDER_WAY)
        transfer->inspections = 0;
    if (outcome == OUTCOME_UNREACHABLE) {
        abort_for_lost_target(controller, op, event);
        stall(controller, op, true, event->error ? event->error : "a host cannot be reached");
        return;
    }
    if (outcome == OUTCOME_UNDER_WAY) {
        keep_waiting(controller, op);
        return;
    }
    /* An inspection overrides earlier reports, so repeat one whose answer was held up. */
    if (controller->now.ms > op->asked_ms + STALE_ANSWER_MS) {
        inspect(controller, op);
        return;
    }
    op->stalled = false;
    if (outcome != OUTCOME_ARRIVED && !transfer->call_ended && transfer->inspections++ == 0) {
        inspect_again(controller, op, outcome);
        return;
    }
    transfer->found = event->inspected;
    apply_inspection(controller, op, event);
    note_left_paused(controller, op);
    if (outcome == OUTCOME_ARRIVED) {
        arrive(controller, op, event);
    } else if (outcome == OUTCOME_STAYED) {
        stay(controller, op, event);
    } else if (transfer->source_fenced || transfer->target_fenced) {
        running_end(controller, op, STAGE_FAILED, "the guest went down with a fenced host");
    } else {
        const char *text = outcome == OUTCOME_ON_BOTH
                               ? "the guest is on both hosts, and is left alone"
                               : "the guest is no longer running on either host";

        operation_alarm(controller, op, text);
        running_end(controller, op, STAGE_FAILED, text);
    }
}

static void on_inspected(Controller *controller, Operation *op, const Event *event)
{
    Event completed = *event;

    if (transfer_of(op)->source_fenced)
        completed.inspected.source = (DomainStatus){DOMAIN_STOPPED, .persistent = true};
    if (transfer_of(op)->target_fenced)
        completed.inspected.target = (DomainStatus){.state = DOMAIN_ABSENT};
    take_inspection(controller, op, &completed);
}

static void on_finished(Controller *controller, Operation *op, const Event *event)
{
    const Transfer *transfer = op->data;

    if (event->result == RESULT_DONE) {
        protection_note_finish(controller, op->vm, transfer->source_fenced ? op->from : NULL);
        if (!transfer->source_fenced)
            vm_note_undefined(controller, op->vm, op->from);
        conclude(controller, op, OUTCOME_ARRIVED, NULL);
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("it arrived, but its definition or autostart could not be set: %s",
                        event->error ? event->error : "libvirt refused");

    if (transfer->finishes < MAX_FINISHES) {
        inspect_later(controller, op, detail, RETRY_MS << transfer->finishes);
        return;
    }
    operation_alarm(controller, op, detail);
    conclude(controller, op, OUTCOME_ARRIVED, detail);
}

const StageHandler transfer_stages[STAGE_COUNT] = {
    [STAGE_CHECKING] = {EVENT_INSPECTED, on_checked, on_check_overdue},
    [STAGE_RUNNING] = {EVENT_RESULT, on_call_ended, on_run_overdue},
    [STAGE_ABORTING] = {EVENT_RESULT, on_call_ended, inspect},
    [STAGE_UNKNOWN] = {EVENT_INSPECTED, on_inspected, on_inspection_due},
    [STAGE_FINISHING] = {EVENT_RESULT, on_finished, inspect},
};

const Field transfer_fields[] = {
    {FIELD("deadline", FIELD_TIME, Transfer, deadline_ms)},
    {FIELD("cancelled", FIELD_BOOL, Transfer, cancelled)},
    {FIELD("overdue", FIELD_BOOL, Transfer, overdue)},
    {FIELD("succeeded", FIELD_BOOL, Transfer, succeeded)},
    {FIELD("passed_over", FIELD_STRINGS, Transfer, passed_over)},
    {0},
};

static void stop_waiting(Controller *controller, Operation *op)
{
    transfer_of(op)->waiting = false;
    if (op->info.stage == STAGE_CHECKING)
        ask(controller, op, COMMAND_INSPECT);
    else
        end_with_outcome(controller, op, op->info.detail);
}

void transfer_tick(Controller *controller, Operation *op)
{
    const Transfer *transfer = op->data;

    transfer_alarm_check(controller, op);
    if (transfer->waiting) {
        if (!transfer->kind->is_busy(controller, op))
            stop_waiting(controller, op);
    } else if (op->info.stage != STAGE_CHECKING &&
               (is_fenced(op->from) != transfer->source_fenced ||
                is_fenced(op->to) != transfer->target_fenced)) {
        inspect(controller, op);
    }
}

bool transfer_ready(const QueueScan *scan, const Operation *op)
{
    const HostUse *target = &scan->hosts[op->to->index];

    return !target->changing_power && !target->losing_vm &&
           !g_hash_table_contains(scan->vms, op->vm);
}

static void attach(Operation *op, const TransferKind *kind)
{
    Transfer *transfer = op->data;

    transfer->kind = kind;
    transfer->alarm_ms = transfer->paused_ms = NEVER;
    op->vm->operation = op;
    vm_outdate_sums(op->vm);
}

void transfer_begin(Controller *controller, Operation *op, const TransferKind *kind)
{
    attach(op, kind);
    controller->planning.last_target = op->to;
    operation_enter(controller, op, STAGE_CHECKING, NULL);
    ask(controller, op, COMMAND_INSPECT);
}

void transfer_resume(Controller *controller, Operation *op, const TransferKind *kind)
{
    Transfer *transfer = op->data;

    attach(op, kind);
    transfer->alarm_ms = controller->now.ms + ABORT_WAIT_MS;
    if (!transfer->cancelled)
        transfer->alarm_ms = MAX(transfer->alarm_ms, transfer->deadline_ms + ABORT_WAIT_MS);
    operation_set_timer(controller, op, 0);
}

void transfer_ended(Controller *controller, const Operation *op)
{
    const Transfer *transfer = op->data;
    Stage stage = op->info.stage;

    if ((stage == STAGE_FAILED || stage == STAGE_CANCELLED) && !transfer->spares_target &&
        !is_fenced(op->from)) {
        g_autofree char *reason =
            g_strdup_printf("the last attempt %s (%s)", stage == STAGE_FAILED ? "failed" : "ended",
                            op->info.detail);

        vm_back_off(controller, op->vm, op->to, controller->settings->migration.backoff_ms, reason);
    }
    /* A migration that did not converge is unlikely to converge towards another host either. */
    if (transfer->overdue || transfer->cancelled)
        vm_start_cooldown(controller, op->vm);
    if (stage == STAGE_DONE && !op->offline && op->vm->spec)
        op->vm->last_host = op->to;
    op->vm->ran_on = stage == STAGE_DONE ? op->to : NULL;
    if (op->info.started_wall_ms != 0)
        op->vm->may_arrive_on = stage != STAGE_DONE && op->stalled ? op->to : NULL;
    op->vm->operation = NULL;
}

bool transfer_cancel(Controller *controller, Operation *op, GError **error)
{
    Transfer *transfer = op->data;
    Stage stage = op->info.stage;

    if (operation_is_restart(op) && stage != STAGE_CHECKING)
        return error_set(error, ERROR_REFUSED,
                         "the guest may be running on %s; if that host is dead, recover it",
                         op->to->name);
    /* While both hosts answer, the move may yet arrive, and must then get its autostart. */
    if (op->stalled && transfer->unreachable) {
        note_left_paused(controller, op);
        running_end(controller, op, STAGE_CANCELLED,
                    "abandoned by the operator with its outcome unknown");
        return true;
    }
    if (stage != STAGE_CHECKING &&
        (!is_abortable(op) || transfer->finishes > 0 || stage == STAGE_FINISHING))
        return error_set(error, ERROR_REFUSED, "it is too late to cancel that");
    if (!may_change(controller, op))
        return error_set(error, ERROR_REFUSED, "dry-run changes nothing, so it aborts nothing");

    transfer->cancelled = true;
    transfer->alarm_ms = MIN(transfer->alarm_ms, controller->now.ms + ABORT_WAIT_MS);
    if (stage == STAGE_CHECKING)
        end_unmoved(controller, op, NULL);
    else if (stage == STAGE_RUNNING)
        abort_call(controller, op);
    else
        operation_save(controller, op);
    return true;
}
