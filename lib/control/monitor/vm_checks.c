#include "control/monitor/vm_checks.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"

#define ANSWER_WAIT_MS (2 * MINUTE_MS)
#define RETRY_MS MINUTE_MS

/* libvirtd logs each refusal as an error, so one that lasts is checked only once an hour. */
#define MIN_REPEAT_MS (2 * SECOND_MS)
#define MAX_REPEAT_MS HOUR_MS

static MigrationCheck *obtain_check(InventoryVm *vm)
{
    if (!vm->check) {
        vm->check = g_new0(MigrationCheck, 1);
        vm->check->due_ms = LONG_AGO;
    }
    return vm->check;
}

static void send_check(Controller *controller, InventoryVm *vm, const InventoryHost *host)
{
    Command *command = controller_command(controller, COMMAND_CHECK);
    MigrationCheck *check = obtain_check(vm);

    command->vm = g_strdup(vm->key);
    command->vm_name = g_strdup(vm->spec->name);
    command->from = g_strdup(host->name);
    command->config = control_config_ref(controller->config);
    vm_spec_unref(check->spec);
    check->spec = vm_spec_ref(vm->spec);
    check->awaited_id = command->id;
    check->due_ms = controller->now.ms + ANSWER_WAIT_MS;
}

/* Ends the wait for an answer, and forgets a check that has nothing left to settle. */
static void settle(InventoryVm *vm, int64_t due_ms)
{
    vm->check->awaited_id = 0;
    vm->check->failed_target = NULL;
    vm->check->due_ms = due_ms;
    if (!vm->check->refusal && !vm_needs_check(vm))
        vm_forget_check(vm);
}

static bool is_due(const Controller *controller, const InventoryVm *vm)
{
    const MigrationCheck *check = vm->check;

    if (!check)
        return vm_needs_check(vm);
    return controller->now.ms >= check->due_ms || check->spec != vm->spec;
}

bool vm_checks_send(Controller *controller, InventoryVm *vm)
{
    int64_t now_ms = controller->now.ms;

    if (!vm->spec || vm->operation || (!vm->check && !vm_needs_check(vm)))
        return false;
    if (vm_is_being_checked(vm)) {
        if (now_ms >= vm->check->due_ms)
            settle(vm, now_ms + RETRY_MS);
        return false;
    }

    Location location = vm_locate(vm, now_ms);

    if (!location.host || location.state == VM_STOPPED || !vm_is_worth_checking(controller, vm)) {
        vm_forget_check(vm);
        return false;
    }
    if (!is_due(controller, vm) || location.doubt || !host_is_reporting(location.host, now_ms) ||
        !gate_check(controller, GATE_BEGIN_REQUESTED, NULL))
        return false;
    send_check(controller, vm, location.host);
    return true;
}

static void take_verdict(Controller *controller, InventoryVm *vm, const char *refusal)
{
    MigrationCheck *check = vm->check;
    int64_t now_ms = controller->now.ms;
    int64_t lasted_ms = check->refusal ? now_ms - check->refused_since_ms : 0;
    int64_t repeat_ms = CLAMP(lasted_ms, MIN_REPEAT_MS, MAX_REPEAT_MS);
    g_autofree char *suspected = NULL;

    /* libvirt cannot foresee what a warning is about, but it would happen with any target. */
    if (!refusal && check->failed_target && vm->spec->needs.warnings) {
        refusal = suspected =
            g_strconcat("its last move failed, and it ", vm->spec->needs.warnings[0], NULL);
        repeat_ms = controller->settings->migration.backoff_ms;
    } else if (refusal && check->failed_target) {
        vm_end_backoff(controller, vm, check->failed_target);
    }
    if (refusal && !check->refusal) {
        check->refused_since_ms = now_ms;
        effects_notice(controller->effects, LEVEL_WARNING, "unresolved", NULL, vm->spec->name,
                       "%s cannot migrate (%s)", vm->spec->name, refusal);
    }
    check->allowed = !refusal;
    replace_text(&check->refusal, refusal);
    settle(vm, refusal ? now_ms + repeat_ms : NEVER);
}

void vm_checks_take(Controller *controller, const Event *event)
{
    InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, event->checked.vm);

    if (!vm || !vm->check || vm->check->awaited_id != event->id)
        return;
    if (!vm->check->refusal || !event->checked.refusal)
        replan_soon(controller);
    if (event->error)
        settle(vm, controller->now.ms + RETRY_MS);
    else
        take_verdict(controller, vm, event->checked.refusal);
}

void vm_checks_note_failure(InventoryVm *vm, const InventoryHost *target)
{
    MigrationCheck *check = obtain_check(vm);

    check->failed_target = target;
    check->awaited_id = 0;
    check->due_ms = LONG_AGO;
}

void vm_checks_note_request(Controller *controller, InventoryVm *vm)
{
    if (vm->check && !vm->check->allowed && !vm->spec->needs.likely_blockers) {
        vm->check->failed_target = NULL;
        replace_text(&vm->check->refusal, NULL);
        if (!vm_is_being_checked(vm))
            vm_forget_check(vm);
    }
    vm_checks_send(controller, vm);
}

void vm_checks_repeat_on(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        InventoryVm *vm = host->vms->pdata[i];

        if (vm->check && vm->check->refusal && !vm_is_being_checked(vm))
            vm->check->due_ms = LONG_AGO;
    }
}
