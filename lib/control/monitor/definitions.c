#include "control/monitor/definitions.h"

#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/restartable.h"
#include "control/inventory/vm.h"
#include "control/state/gate.h"
#include "control/state/persist.h"
#include "control/state/record.h"
#include "model/local_vm.h"

/* A password or a device can change with no sign in the reports. */
#define FETCH_EVERY_MS (5 * MINUTE_MS)

#define HOOK_EVERY_MS HOUR_MS
#define ANSWER_WAIT_MS (5 * MINUTE_MS)
#define RETRY_MS (20 * SECOND_MS)
#define UNDEFINE_AGAIN_MS MINUTE_MS
#define GIVE_UP_MS DAY_MS

static StampChange choose_stamp(const Controller *controller, const InventoryVm *vm,
                                const Observation *seen)
{
    const Protection *protection = vm->protection;

    if (!protection_is_wanted(controller, seen->host) || protection->problem)
        return seen->stamp == STAMP_NONE ? STAMP_KEEP : STAMP_REMOVE;
    if (seen->stamp == STAMP_NONE)
        return protection->xml && seen->host->recovery.hook_proved ? STAMP_SET : STAMP_KEEP;
    return seen->stamp == STAMP_OTHER_BOOT ? STAMP_SET : STAMP_KEEP;
}

static char *why_keep_stopped(const Controller *controller, const InventoryVm *vm)
{
    char *why = restartable_why_keep_stopped(controller, vm);

    return why || !vm->protection->due ? why : restartable_find_writer(controller, vm);
}

static void add_task(Controller *controller, InventoryVm *vm, const Observation *seen, bool polls,
                     GArray *tasks)
{
    Protection *protection = vm->protection;
    DefinitionTask task = {.stamp = choose_stamp(controller, vm, seen), .start = protection->due};

    /* Either change lets the host start it. */
    if (seen->state == VM_STOPPED && (task.stamp != STAMP_KEEP || task.start)) {
        g_autofree char *why = why_keep_stopped(controller, vm);

        if (why)
            task = (DefinitionTask){0};
    }
    task.fetch = task.stamp != STAMP_REMOVE && protection_is_wanted(controller, seen->host) &&
                 (polls || protection->fetched != vm->spec);
    if (task.fetch) {
        g_clear_pointer(&protection->fetched, vm_spec_unref);
        protection->fetched = vm_spec_ref(vm->spec);
    }
    /* The reports may show the stamp for a while yet, so the VM must not be restartable now. */
    if (task.stamp == STAMP_REMOVE && protection->xml) {
        g_clear_pointer(&protection->xml, g_free);
        g_clear_pointer(&protection->fetched, vm_spec_unref);
        protection_save(controller, vm);
    }
    if (task.stamp == STAMP_KEEP && !task.start && !task.fetch)
        return;
    task.uuid = g_strdup(vm->key);
    g_array_append_val(tasks, task);
}

/* The stored definition is replaced if the VM turns up elsewhere, where it may be transient. */
static bool is_safe_in_store(const Controller *controller, const InventoryVm *vm)
{
    const Protection *protection = vm->protection;

    if (!protection->lost || !protection->xml || protection->outdated)
        return false;

    g_autofree char *why = restartable_why_keep_stopped(controller, vm);

    return !why;
}

/* A definition is removed only while the VM has another, on its owner or in the store. */
static void remove_if_stale(Controller *controller, const InventoryVm *vm, const Observation *seen)
{
    Protection *protection = vm->protection;
    const InventoryHost *owner = protection_owner(controller, vm);
    bool with_owner = owner->config && host_is_reporting(owner, controller->now.ms) &&
                      !owner->recovery.fenced && vm_observation(vm, owner);

    if (seen->state != VM_STOPPED || !strings_contain(protection->stale_on, seen->host->name) ||
        controller->now.ms < protection->undefine_ms ||
        !(with_owner || is_safe_in_store(controller, vm)))
        return;

    Command *command = controller_command(controller, COMMAND_UNDEFINE);

    command->vm = g_strdup(vm->key);
    command->vm_name = g_strdup(vm->spec->name);
    command->from = g_strdup(seen->host->name);
    command->to = with_owner ? g_strdup(owner->name) : NULL;
    protection->undefine_ms = controller->now.ms + UNDEFINE_AGAIN_MS;
}

static void send_tasks(Controller *controller, InventoryHost *host, GArray *tasks, bool tries_hook)
{
    Command *command = controller_command(controller, COMMAND_PROTECT);

    command->to = g_strdup(host->name);
    command->config = control_config_ref(controller->config);
    command->boot_id = g_strdup(host->recovery.boot_id);
    command->protect.tasks = g_array_ref(tasks);
    command->protect.try_hook = tries_hook;
    strings_add_all(&command->protect.service_guests, controller->config->recovery.service_guests);
    strings_add_all(&command->protect.service_guests, controller->daemon_machine_ids);
    host->recovery.protect_id = command->id;
    host->recovery.protect_ms = controller->now.ms + ANSWER_WAIT_MS;
}

/* A fetch that has no answer must be repeated. */
static void forget_fetches(InventoryHost *host)
{
    host->recovery.protect_id = 0;
    host->recovery.fetch_due_ms = LONG_AGO;
}

static void note_returning(Controller *controller, InventoryHost *host)
{
    bool returning = false;

    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        returning |= protection_is_owned_by(vm, host) && vm->protection->due &&
                     !vm->protection->error &&
                     controller->now.ms < vm->protection->down_ms + ANSWER_WAIT_MS;
    }
    if (returning != host->recovery.returning)
        replan_soon(controller);
    host->recovery.returning = returning;
}

void definitions_take_report(Controller *controller, InventoryHost *host)
{
    HostRecovery *recovery = &host->recovery;
    int64_t now_ms = controller->now.ms;

    note_returning(controller, host);
    if (host->reported_ms <= recovery->protect_ms || !recovery->boot_id || recovery->operation ||
        host->power.state == POWER_STOPPING || !gate_check(controller, GATE_PROTECT, NULL))
        return;
    if (recovery->protect_id != 0)
        forget_fetches(host);

    g_autoptr(GArray) tasks = definition_task_array_new();
    bool polls = now_ms >= recovery->fetch_due_ms;
    bool tries_hook = protection_is_wanted(controller, host) && now_ms >= recovery->hook_due_ms;

    for (guint i = 0; i < host->vms->len; i++) {
        InventoryVm *vm = host->vms->pdata[i];
        const Observation *seen = vm->protection ? vm_observation(vm, host) : NULL;

        if (!seen || seen->stamp == STAMP_UNKNOWN || seen->incoming || vm->operation ||
            vm->unresponsive_on)
            continue;
        if (!protection_is_owned_by(vm, host))
            remove_if_stale(controller, vm, seen);
        else if (now_ms >= vm->protection->retry_ms)
            add_task(controller, vm, seen, polls, tasks);
    }
    if (polls)
        recovery->fetch_due_ms = now_ms + FETCH_EVERY_MS;
    if (tasks->len > 0 || tries_hook)
        send_tasks(controller, host, tasks, tries_hook);
}

static void take_hook_trial(Controller *controller, InventoryHost *host, const Event *event)
{
    HostRecovery *recovery = &host->recovery;
    HookTrial hook = event->protected.hook;

    if (hook == HOOK_UNKNOWN && !event->protected.hook_error)
        return;
    replace_text(&recovery->hook_error, event->protected.hook_error);
    recovery->hook_due_ms =
        controller->now.ms + (hook == HOOK_WORKS ? HOOK_EVERY_MS : FETCH_EVERY_MS);
    if (hook == HOOK_UNKNOWN || recovery->hook_proved == (hook == HOOK_WORKS))
        return;
    recovery->hook_proved = hook == HOOK_WORKS;
    host->vm_sums.current = false;
    controller->inventory_changed = true;
    persist_mark_host(controller, host);
    if (!recovery->hook_proved)
        effects_notice(
            controller->effects, LEVEL_WARNING, "warning", host->name, NULL,
            "the libvirt hook of %s has stopped working, so its guests are not protected",
            host->name);
}

static char *find_problem(const Controller *controller, const Definition *definition,
                          const InventoryVm *vm, VmSpec *spec)
{
    if (definition->problem)
        return g_strdup(definition->problem);
    if (spec->movable == MOVABLE_NEVER)
        return g_strdup("is marked movable: never");
    return vm_storage_blocker(controller->settings, &(Vm){spec, .local_disks = vm->local_disks});
}

static bool are_same_specs(const VmSpec *a, const VmSpec *b)
{
    g_autoptr(GVariant) one = a ? g_variant_ref_sink(record_from_vm_spec(a)) : NULL;
    g_autoptr(GVariant) other = g_variant_ref_sink(record_from_vm_spec(b));

    return one && g_variant_equal(one, other);
}

/* The XML was read after the report that had `fetched`, so it is at least as new as those disks. */
static void take_definition(Controller *controller, InventoryVm *vm, const Definition *definition)
{
    Protection *protection = vm->protection;
    g_autoptr(VmSpec) spec = vm_spec_copy(protection->fetched);
    g_autofree char *problem = find_problem(controller, definition, vm, spec);
    const char *xml = problem ? NULL : definition->xml;
    bool outdated = !protection_have_same_disks(protection->fetched, vm->spec);

    g_clear_pointer(&spec->boot_stamp, g_free);
    if (definition->nvram)
        strings_add(&spec->needs.disks, definition->nvram);
    if (g_strcmp0(xml, protection->xml) == 0 && g_strcmp0(problem, protection->problem) == 0 &&
        outdated == protection->outdated && are_same_specs(protection->spec, spec))
        return;
    replace_text(&protection->xml, xml);
    replace_text(&protection->problem, problem);
    protection->service = definition->service;
    protection->outdated = outdated;
    g_clear_pointer(&protection->spec, vm_spec_unref);
    protection->spec = g_steal_pointer(&spec);
    protection_save(controller, vm);
}

static void take_error(Controller *controller, InventoryVm *vm, const char *host, const char *error)
{
    Protection *protection = vm->protection;

    if (!protection->error && protection->due)
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", host, vm->spec->name,
                       "%s could not be started on %s after its boot, and is tried again: %s",
                       vm->spec->name, host, error);
    else if (!protection->error)
        effects_notice(controller->effects, LEVEL_WARNING, "warning", host, vm->spec->name,
                       "cannot fetch or stamp the definition of %s: %s", vm->spec->name, error);
    g_clear_pointer(&protection->fetched, vm_spec_unref);
    protection_retry_later(controller, vm, error);
    if (protection->due && controller->now.ms >= protection->down_ms + GIVE_UP_MS)
        protection_give_up(controller, vm);
}

static void take_outcome(Controller *controller, const InventoryHost *host,
                         const Definition *definition)
{
    InventoryVm *vm = g_hash_table_lookup(controller->vms_by_key, definition->uuid);

    if (!vm || !protection_is_owned_by(vm, host) || host->recovery.fenced)
        return;
    if (definition->error) {
        take_error(controller, vm, host->name, definition->error);
        return;
    }
    g_clear_pointer(&vm->protection->error, g_free);
    if (definition->started)
        effects_notice(controller->effects, LEVEL_INFO, "vm_started", host->name, vm->spec->name,
                       "%s was started on %s, which has booted again", vm->spec->name, host->name);
    if (vm->protection->fetched && (definition->xml || definition->problem))
        take_definition(controller, vm, definition);
}

void definitions_take_answer(Controller *controller, const Event *event)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, event->protected.host);

    if (!host || host->recovery.protect_id != event->id)
        return;

    HostRecovery *recovery = &host->recovery;

    if (event->error && !recovery->protect_error)
        recovery->protect_error_ms = controller->now.ms;
    replace_text(&recovery->protect_error, event->error);
    recovery->protect_id = 0;
    recovery->protect_ms = controller->now.ms;
    if (event->error) {
        forget_fetches(host);
        recovery->protect_ms += RETRY_MS;
        return;
    }
    take_hook_trial(controller, host, event);
    for (guint i = 0; i < event->protected.definitions->len; i++)
        take_outcome(controller, host, &g_array_index(event->protected.definitions, Definition, i));
}

char *definitions_describe_alarm(const Controller *controller, const InventoryVm *vm)
{
    const Protection *protection = vm->protection;

    if (protection && protection->lost && !protection->due && protection->error &&
        controller->now.ms >= protection->down_ms + ANSWER_WAIT_MS)
        return g_strdup_printf(
            "%s has not been restarted: %s; `placerctl cancel %s` stops placerd from trying",
            vm->spec->name, protection->error, vm->spec->name);
    if (!protection || !protection->due)
        return NULL;

    const InventoryHost *owner = protection_owner(controller, vm);
    const char *error = protection->error ? protection->error : owner->recovery.protect_error;
    g_autoptr(GError) refusal = NULL;

    if (!error && owner->recovery.returning && gate_check(controller, GATE_PROTECT, &refusal))
        return NULL;

    g_autofree char *why = error || refusal ? g_strdup(error ? error : refusal->message)
                                            : why_keep_stopped(controller, vm);

    return g_strdup_printf("%s has not been started on %s since that host booted%s%s; `placerctl "
                           "cancel %s` stops placerd from trying",
                           vm->spec->name, owner->name, why ? ": " : "", why ? why : "",
                           vm->spec->name);
}
