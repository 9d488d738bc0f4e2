#include "tests/unit/control_rig_recovery.h"

static const char cluster[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1, cooldown: 0s}\n"
    "hosts: [{name: h1, cpus: 10, memory: 64GiB}, {name: h2, cpus: 10, memory: 64GiB},\n"
    "        {name: h3, cpus: 10, memory: 64GiB}, {name: h4, cpus: 10, memory: 64GiB}]\n"
    "vms: [{name: a, host: h1, vcpus: 4, memory: 4GiB, cpu_used: 1},\n"
    "      {name: idle, host: h1, vcpus: 4, memory: 4GiB, state: stopped},\n"
    "      {name: b, host: h2, vcpus: 4, memory: 4GiB, cpu_used: 1},\n"
    "      {name: c, host: h3, vcpus: 4, memory: 4GiB, cpu_used: 2},\n"
    "      {name: d, host: h4, vcpus: 4, memory: 4GiB, cpu_used: 3}]\n";

static const char *host_name(const Rig *rig, int host)
{
    return rig->world->hosts[host].spec->name;
}

HostConfig *rig_host_config(Rig *rig, int host)
{
    return &g_array_index(rig->config->hosts, HostConfig, host);
}

Rig *rig_new_untested(Mode mode, RecoveryMode recovery)
{
    Rig *rig = rig_new(mode, cluster);

    rig->config->recovery.mode = recovery;
    for (int host = H1; host <= H4; host++) {
        rig_host_config(rig, host)->fence_ms = MINUTE_MS;
        for (int device = 1; device <= RIG_FENCE_DEVICES; device++) {
            g_autofree char *path = g_strdup_printf("%s/%d", host_name(rig, host), device);

            strings_add(&rig_host_config(rig, host)->fence_paths, path);
        }
    }
    rig_run(rig, MINUTE_MS);
    return rig;
}

Rig *rig_new_protected(RecoveryMode recovery)
{
    Rig *rig = rig_new_untested(MODE_ACTIVE, recovery);

    for (int host = H1; host <= H4; host++)
        rig_do(rig, FENCE_TEST(host_name(rig, host)));
    rig_run(rig, 30 * SECOND_MS);
    assert_verdict(rig, "a", "h1", "protected");
    assert_steps(rig, "");
    g_string_truncate(rig->log, 0);
    return rig;
}

void rig_settle(Rig *rig, int64_t ms)
{
    for (int64_t end_ms = rig->now.ms + ms; rig->now.ms < end_ms;) {
        rig_run(rig, MIN(RIG_REPORT_MS / 2, end_ms - rig->now.ms));
        while (rig->calls->len > 0)
            rig_end_call(rig, true, RESULT_DONE);
    }
}

void rig_recover_until_start(Rig *rig, const char *host)
{
    int starts = rig->sent[COMMAND_START];

    rig_do(rig, RECOVER(host));
    for (int second = 0; rig->sent[COMMAND_START] == starts; second++) {
        ck_assert_msg(second < 120, "nothing is started; log:\n%.2500s", rig->log->str);
        rig_run(rig, SECOND_MS);
    }
}

Vm *rig_copy(Rig *rig, const char *name, int host)
{
    for (int i = 0; i < rig->world->vm_count; i++) {
        Vm *vm = &rig->world->vms[i];

        if (g_str_equal(vm->spec->name, name) && (vm->host == host || vm->migrating_to == host))
            return vm;
    }
    return NULL;
}

Vm *rig_add_copy(Rig *rig, const char *name, int host, VmState state)
{
    Vm *copy = snapshot_add_vm(rig->world, vm_make(vm_spec_ref(rig_vm(rig, name)->spec), host));

    copy->state = state;
    return copy;
}

VmSpec *rig_edit(Vm *vm)
{
    g_autoptr(VmSpec) before = vm->spec;

    return vm->spec = vm_spec_copy(before);
}

static void assert_runs_nowhere(Rig *rig, const char *name)
{
    assert_text(rig, rig_copies(rig, name), !strstr(text, "running") && !strstr(text, "arriving"));
}

/* Returns whether the hook lets it. */
static bool start(Rig *rig, Vm *vm)
{
    const RigHost *host = &rig->hosts[vm->host];

    if (!host->no_hook && strings_known_to_differ(vm->spec->boot_stamp, host->facts->boot_id))
        return false;
    assert_runs_nowhere(rig, vm->spec->name);
    vm->state = VM_RUNNING;
    return true;
}

void rig_begin_restart(Rig *rig, const Command *command)
{
    assert_runs_nowhere(rig, command->vm_name);

    Vm *copy = rig_add_copy(rig, command->vm_name, NO_HOST, VM_RUNNING);

    copy->migrating_to = snapshot_find_host(rig->world, command->to, NULL);
    replace_text(&rig_edit(copy)->boot_stamp, command->boot_id);
}

void rig_kill(Rig *rig, int host)
{
    rig->hosts[host].off = true;
    for (int i = 0; i < rig->world->vm_count; i++) {
        Vm *vm = &rig->world->vms[i];

        if (vm->host == host) {
            vm->state = VM_STOPPED;
            vm->cpu_used = 0;
        }
        if (vm->host == host || vm->migrating_to == host)
            vm->migrating_to = NO_HOST;
    }
}

void rig_freeze(Rig *rig, int host)
{
    rig->hosts[host].silent = rig->hosts[host].unreachable = true;
}

void rig_reboot(Rig *rig, int host)
{
    rig_boot(&rig->hosts[host]);
    for (int i = 0; rig->autostart && i < rig->world->vm_count; i++) {
        if (rig->world->vms[i].host == host)
            start(rig, &rig->world->vms[i]);
    }
}

static bool libvirt_answers(const RigHost *host)
{
    return !host->off && !host->unreachable;
}

static void trace(Rig *rig, const char *verb, const char *vm, const char *where)
{
    g_string_append_printf(rig->trace, "%ds %s %s%s%s\n", (int)(rig->now.ms / SECOND_MS), verb,
                           vm ? vm : "", vm ? " " : "", where);
}

static RigDevice find_device(const RigHost *host, const Command *command)
{
    return host->devices[strchr(command->fence_path, '/')[1] - '1'];
}

static const char *device_uuid(RigDevice device)
{
    if (device == DEVICE_ANONYMOUS)
        return "";
    return device == DEVICE_SWAPPED ? "other" : "own";
}

static Event read_device(const RigHost *host, const Command *command)
{
    RigDevice device = find_device(host, command);
    Event event = {.type = EVENT_FENCE_READ, .fence_read = {command->to, command->fence_path}};

    if (device == DEVICE_SILENT) {
        event.error = "it does not answer";
        return event;
    }
    event.fence_read.uuid = device_uuid(device);
    event.fence_read.identified = g_str_equal(device_uuid(device), "own");
    event.fence_read.reading =
        host->off || device == DEVICE_READS_OFF ? POWER_READING_OFF : POWER_READING_ON;
    return event;
}

static Event cut_power(Rig *rig, int host, const Command *command)
{
    RigDevice device = find_device(&rig->hosts[host], command);

    trace(rig, "fence", NULL, command->fence_path);
    if (!g_str_equal(device_uuid(device), command->fence.uuid))
        return (Event){.type = EVENT_RESULT, .result = RESULT_REFUSED, .error = "another UUID"};
    if (device == DEVICE_SILENT || device == DEVICE_IGNORES)
        return (Event){.type = EVENT_RESULT, .result = RESULT_FAILED, .error = "it is not off"};
    if (device != DEVICE_READS_OFF) {
        rig_kill(rig, host);
        rig->hosts[host].silent = rig->hosts[host].unreachable = false;
    }
    return (Event){.type = EVENT_RESULT};
}

static Definition run_task(Rig *rig, int host, const Command *command, const DefinitionTask *task)
{
    Definition definition = {.uuid = g_strdup(task->uuid)};
    Vm *vm = rig_copy(rig, task->uuid, host);

    if (vm && task->stamp != STAMP_KEEP)
        replace_text(&rig_edit(vm)->boot_stamp, task->stamp == STAMP_SET ? command->boot_id : NULL);
    if (vm && task->start && vm->state == VM_STOPPED) {
        trace(rig, "give back", task->uuid, command->to);
        definition.started = !rig->start_error && start(rig, vm);
    }
    if (!vm || (task->start && vm->state == VM_STOPPED)) {
        definition.error = g_strdup(rig->start_error ? rig->start_error : "libvirt said no");
    } else if (task->fetch) {
        GStrv disks = vm->spec->exclusive_disks;

        definition.service = strings_contain(command->protect.service_guests, task->uuid);
        if (definition.service || vm_spec_has_tag(vm->spec, "tpm"))
            definition.problem = g_strdup(definition.service ? "runs placerd" : "has a TPM");
        else
            definition.xml =
                g_strdup_printf("<domain passwd='hunter2' disk='%s'/>", disks ? disks[0] : "none");
    }
    return definition;
}

static void protect(Rig *rig, int host, const Command *command)
{
    g_autoptr(GArray) definitions = definition_array_new();
    Event event = {.type = EVENT_PROTECTED, .protected.host = command->to};

    if (!libvirt_answers(&rig->hosts[host])) {
        event.error = "no answer";
        rig_reply(rig, command, event);
        return;
    }
    for (guint i = 0; i < command->protect.tasks->len; i++) {
        Definition definition =
            run_task(rig, host, command, &g_array_index(command->protect.tasks, DefinitionTask, i));

        g_array_append_val(definitions, definition);
    }
    if (command->protect.try_hook)
        event.protected.hook = rig->hosts[host].no_hook ? HOOK_MISSING : HOOK_WORKS;
    event.protected.definitions = definitions;
    rig_reply(rig, command, event);
}

static void undefine(Rig *rig, const Command *command)
{
    int host = snapshot_find_host(rig->world, command->from, NULL);
    Vm *vm = rig_copy(rig, command->vm_name, host);

    trace(rig, "undefine", command->vm_name, command->from);
    if (vm && libvirt_answers(&rig->hosts[host])) {
        ck_assert_int_eq(vm->state, VM_STOPPED);
        vm->host = NO_HOST;
    }
}

void rig_answer_recovery(Rig *rig, const Command *command)
{
    int host = command->to ? snapshot_find_host(rig->world, command->to, NULL) : NO_HOST;

    if (command->type == COMMAND_UNDEFINE)
        undefine(rig, command);
    if (host == NO_HOST)
        return;
    if (command->type == COMMAND_PING)
        rig_reply(rig, command,
                  (Event){.type = EVENT_PINGED,
                          .probed.host = command->to,
                          .probed.libvirt_answers = libvirt_answers(&rig->hosts[host])});
    else if (command->type == COMMAND_READ_FENCE)
        rig_reply(rig, command, read_device(&rig->hosts[host], command));
    else if (command->type == COMMAND_FENCE)
        rig_reply(rig, command, cut_power(rig, host, command));
    else if (command->type == COMMAND_PROTECT)
        protect(rig, host, command);
}

static void append_item(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

char *rig_take_steps(Rig *rig)
{
    g_auto(GStrv) lines = g_strsplit(rig->trace->str, "\n", -1);
    GString *steps = g_string_new(NULL);

    for (char **line = lines; *line && **line; line++)
        append_item(steps, strchr(*line, ' ') + 1);
    g_string_truncate(rig->trace, 0);
    return g_string_free(steps, false);
}

char *rig_copies(Rig *rig, const char *name)
{
    GString *copies = g_string_new(NULL);

    for (int host = 0; host < rig->world->host_count; host++) {
        const Vm *vm = rig_copy(rig, name, host);

        if (!vm)
            continue;
        append_item(copies, host_name(rig, host));
        g_string_append_printf(copies, " %s",
                               vm->host == host ? vm_state_name(vm->state) : "arriving");
    }
    return g_string_free(copies, false);
}

char *rig_alarms(Rig *rig)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);
    GString *alarms = g_string_new(NULL);

    for (guint i = 0; i < status->alarms->len; i++)
        g_string_append_printf(alarms, "%s\n", (char *)status->alarms->pdata[i]);
    return g_string_free(alarms, false);
}

char *rig_verdict(Rig *rig, const char *name, const char *host)
{
    g_autoptr(GArray) vms = controller_recovery_vms(rig->controller, rig->now, host, NULL);

    for (guint i = 0; i < vms->len; i++) {
        const VmRecovery *vm = &g_array_index(vms, VmRecovery, i);

        if (g_str_equal(vm->spec->name, name))
            return vm->protected
                       ? g_strdup("protected")
                       : g_strconcat(restart_state_names[vm->state], ": ", vm->reason, NULL);
    }
    return g_strdup("not listed");
}
