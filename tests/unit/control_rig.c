#include "tests/unit/control_rig.h"

#include "codec/cluster_file.h"
#include "policies/policies.h"
#include "tests/unit/control_rig_recovery.h"

/* Monday 2024-01-01, 00:00 UTC. */
#define START_WALL_MS INT64_C(1704067200000)

static int host_index(const Rig *rig, const char *name)
{
    return snapshot_find_host(rig->world, name, NULL);
}

Vm *rig_vm(Rig *rig, const char *name)
{
    for (int i = 0; i < rig->world->vm_count; i++) {
        if (g_str_equal(rig->world->vms[i].spec->name, name))
            return &rig->world->vms[i];
    }
    ck_abort_msg("there is no VM called %s", name);
}

/* The copy of a VM that is on a host or on its way there, or else the first. */
static Vm *find_copy(Rig *rig, const char *name, const char *host)
{
    Vm *copy = host ? rig_copy(rig, name, host_index(rig, host)) : NULL;

    return copy ? copy : rig_vm(rig, name);
}

static void store(Rig *rig, const GArray *records)
{
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);

        if (record->value)
            g_hash_table_replace(rig->store, g_strdup(record->key),
                                 g_variant_print(record->value, true));
        else
            g_hash_table_remove(rig->store, record->key);
    }
}

static void assert_intent_stored(const Rig *rig, const Command *command)
{
    g_autofree char *target = g_strdup_printf("'to': <'%s'>", command->to);
    g_autoptr(GList) values = g_hash_table_get_values(rig->store);

    for (const GList *value = values; value; value = value->next) {
        if (strstr(value->data, target) && strstr(value->data, "'stage': <'running'>"))
            return;
    }
    ck_abort_msg("a command for %s was sent with no intent stored", command->to);
}

static void trace_command(Rig *rig, const Command *command)
{
    static const char *const verbs[COMMAND_COUNT] = {
        [COMMAND_MIGRATE] = "migrate", [COMMAND_ABORT] = "abort",   [COMMAND_START] = "start",
        [COMMAND_FINISH] = "finish",   [COMMAND_POWER_OFF] = "off", [COMMAND_POWER_ON] = "on",
    };
    static const bool outside_running[COMMAND_COUNT] = {
        [COMMAND_PROTECT] = true,          [COMMAND_UNDEFINE] = true,
        [COMMAND_CREATE_VOLUMES] = true,   [COMMAND_REMOVE_VOLUME] = true,
        [COMMAND_DEFINE_SNAPSHOTS] = true,
    };

    rig->sent[command->type]++;
    if (command_needs_intent(command) && !outside_running[command->type])
        assert_intent_stored(rig, command);
    if (!verbs[command->type])
        return;
    g_string_append_printf(rig->trace, "%ds %s ", (int)(rig->now.ms / SECOND_MS),
                           verbs[command->type]);
    if (command->vm_name)
        g_string_append_printf(rig->trace, "%s ", command->vm_name);
    if (command->from)
        g_string_append_printf(rig->trace, "%s>", command->from);
    g_string_append_printf(rig->trace, "%s\n", command->to);
}

static void trace_other_rows(Rig *rig, const GArray *history)
{
    for (guint i = 0; i < history->len; i++) {
        const OperationInfo *row = &g_array_index(history, OperationInfo, i);

        if (row->category == CATEGORY_OPERATION)
            continue;

        g_autofree char *summary = operation_info_describe(row);

        g_string_append_printf(rig->other_rows, "%s: %s%s%s\n", summary,
                               operation_info_outcome(row), row->detail ? ": " : "",
                               row->detail ? row->detail : "");
    }
}

static char *step(Rig *rig, Event event)
{
    g_autoptr(Effects) effects = effects_new();
    g_autoptr(GError) error = NULL;

    event.at = rig->now;
    controller_step(rig->controller, &event, effects, &error);
    store(rig, effects->records);
    trace_other_rows(rig, effects->history);
    for (guint i = 0; i < effects->notices->len; i++)
        g_string_append_printf(rig->log, "%s\n", g_array_index(effects->notices, Notice, i).text);
    for (guint i = 0; i < effects->commands->len; i++) {
        Command *command = g_steal_pointer(&effects->commands->pdata[i]);

        trace_command(rig, command);
        g_queue_push_tail(rig->answers, command);
    }
    rig->deadline_ms = effects->deadline_ms;
    rig->id = effects->id ? effects->id : rig->id;
    rig->crashed |= effects->records->len > 0 && rig->crash_in > 0 && --rig->crash_in == 0;
    return error ? g_strdup(error->message) : NULL;
}

static void replace_controller(Rig *rig)
{
    g_autoptr(GArray) records = record_array_new();
    GHashTableIter iterator;
    void *key = NULL;
    void *text = NULL;

    g_hash_table_iter_init(&iterator, rig->store);
    while (g_hash_table_iter_next(&iterator, &key, &text)) {
        Record record = {g_strdup(key), g_variant_parse(NULL, text, NULL, NULL, NULL), false};

        g_array_append_val(records, record);
    }
    for (guint i = 0; i < rig->calls->len; i++)
        ((Command *)rig->calls->pdata[i])->id = 0;
    if (rig->crash_loses_commands)
        g_queue_clear_full(rig->answers, (GDestroyNotify)command_free);
    for (GList *each = rig->answers->head; each; each = each->next)
        ((Command *)each->data)->id = 0;
    g_clear_pointer(&rig->controller, controller_free);
    rig->controller = controller_new(rig->config, rig->now);
    ck_assert_ptr_null(step(rig, (Event){.type = EVENT_RESTORE, .records = records}));
}

static char *step_or_crash(Rig *rig, Event event)
{
    char *refusal = step(rig, event);

    if (rig->crashed) {
        rig->crashed = false;
        replace_controller(rig);
    }
    return refusal;
}

void rig_reply(Rig *rig, const Command *command, Event event)
{
    event.id = command->id;
    if (command->id != 0)
        ck_assert_ptr_null(step_or_crash(rig, event));
}

static DomainStatus domain_status(Rig *rig, const char *host_name, const char *key)
{
    static const DomainState states[] = {
        [VM_RUNNING] = DOMAIN_RUNNING,
        [VM_PAUSED] = DOMAIN_PAUSED,
        [VM_STOPPED] = DOMAIN_STOPPED,
    };
    int host = host_name ? host_index(rig, host_name) : NO_HOST;
    DomainStatus found = {.state = DOMAIN_ABSENT};

    if (host == NO_HOST || rig->hosts[host].unreachable || rig->hosts[host].off)
        return (DomainStatus){.state = DOMAIN_UNREACHABLE};
    for (int i = 0; i < rig->world->vm_count; i++) {
        const Vm *vm = &rig->world->vms[i];

        if (!g_str_equal(vm_spec_key(vm->spec), key))
            continue;
        if (vm->host == host) {
            bool persistent = !rig->transient || vm->state == VM_STOPPED;

            found = (DomainStatus){states[vm->state], vm->migrating_to != NO_HOST,
                                   .persistent = persistent, .autostart = true,
                                   .has_snapshots =
                                       i == 0 && g_strcmp0(rig->snapshots_on, host_name) == 0};
        } else if (vm->migrating_to == host) {
            found = (DomainStatus){.state = DOMAIN_PAUSED, .busy = true};
        }
    }
    return found;
}

void rig_boot(RigHost *host)
{
    g_autoptr(HostFacts) before = host->facts;

    host->off = false;
    host->facts = host_facts_new();
    host->facts->cpus = before->cpus;
    host->facts->memory_bytes = before->memory_bytes;
    host->facts->boot_id = g_strconcat(before->boot_id, "+", NULL);
}

static Event answer_power(Rig *rig, const Command *command)
{
    RigHost *host = &rig->hosts[host_index(rig, command->to)];

    if (command->type == COMMAND_PROBE) {
        PowerReading reading = host->off || host->reads_off ? POWER_READING_OFF : POWER_READING_ON;
        bool unread = host->no_bmc || host->bmc_unreachable;

        return (Event){.type = EVENT_PROBED,
                       .probed.host = command->to,
                       .probed.reading = unread ? POWER_READING_UNKNOWN : reading,
                       .error = host->bmc_unreachable ? "the BMC does not answer" : NULL,
                       .probed.libvirt_answers = !host->off && !host->unreachable};
    }
    if (command->type == COMMAND_POWER_OFF && command->power_off.must_identify && host->no_bmc)
        return (Event){.type = EVENT_RESULT, .result = RESULT_REFUSED, .error = "no system UUID"};
    if (!host->ignores_power && command->type == COMMAND_POWER_OFF)
        host->off = true;
    else if (!host->ignores_power && host->off)
        rig_reboot(rig, host_index(rig, command->to));
    return (Event){.type = EVENT_RESULT, .result = host->power_result, .error = "the BMC said no"};
}

static void start_defined(Rig *rig, const Command *command)
{
    Vm *vm = find_copy(rig, command->vm_name, command->to);

    ck_assert_int_eq(vm->host, host_index(rig, command->to));
    vm->migrating_to = vm->host; /* so that libvirt is busy with it */
    if (command->boot_id)
        replace_text(&rig_edit(vm)->boot_stamp, command->boot_id);
}

static void answer(Rig *rig, Command *owned)
{
    g_autoptr(Command) command = owned;
    g_autoptr(Plan) plan = NULL;
    g_autoptr(Manifest) manifest = NULL;
    Event event = {.type = EVENT_RESULT};

    if ((command->type == COMMAND_INSPECT && rig->holds_inspections) ||
        (command->type == COMMAND_CHECK && rig->holds_checks)) {
        ck_assert_msg(!rig->held, "a second question was sent before the first had its answer");
        rig->held = g_steal_pointer(&command);
        return;
    }
    switch (command->type) {
    case COMMAND_PLAN:
        plan = planner_plan(command->plan.snapshot, command->plan.policy);
        snapshot_unref(rig->planned);
        rig->planned = snapshot_ref(plan->snapshot);
        event = (Event){.type = EVENT_PLANNED, .planned.plan = plan};
        break;
    case COMMAND_INSPECT:
        event.type = EVENT_INSPECTED;
        break;
    case COMMAND_MIGRATE:
    case COMMAND_START:
        if (command->type == COMMAND_MIGRATE && command->migrate.manifest &&
            command->migrate.manifest->set.snapshots)
            rig->snapshots_on = NULL;
        if (command->type == COMMAND_START && !command->start.xml)
            start_defined(rig, command);
        else if (command->boot_id)
            rig_begin_restart(rig, command);
        else
            find_copy(rig, command->vm_name, command->from)->migrating_to =
                host_index(rig, command->to);
        g_ptr_array_add(rig->calls, g_steal_pointer(&command));
        return;
    case COMMAND_POWER_OFF:
    case COMMAND_POWER_ON:
    case COMMAND_PROBE:
        event = answer_power(rig, command);
        break;
    case COMMAND_CHECK:
        rig->checks++;
        event = (Event){.type = EVENT_CHECKED, .checked = {command->vm, rig->refusal}};
        event.error = rig->hosts[host_index(rig, command->from)].unreachable ? "no answer" : NULL;
        break;
    case COMMAND_FINISH:
        rig->finish_autostart = command->finish.autostart;
        rig->now.ms += rig->finish_ms;
        break;
    default:
        if (!rig_answer_storage(rig, command, &event, &manifest)) {
            rig_answer_recovery(rig, command);
            return;
        }
    }
    if (event.type == EVENT_INSPECTED) {
        event.inspected.source = domain_status(rig, command->from, command->vm);
        event.inspected.target = domain_status(rig, command->to, command->vm);
    }
    rig_reply(rig, command, event);
}

static void report(Rig *rig, int host)
{
    g_autoptr(Report) report = report_new();

    report->sampled_ms = rig->now.ms;
    report->span_ms = rig->now.ms > 0 ? RIG_REPORT_MS : 0;
    report->interval_ms = RIG_REPORT_MS;
    report->facts = host_facts_ref(rig->hosts[host].facts);
    storage_array_set(&report->pools, rig->world->hosts[host].pools);
    report->cpu_used = rig->world->hosts[host].cpu_other;
    if (rig->hosts[host].memory_available_bytes > 0)
        report->memory_available_bytes = rig->hosts[host].memory_available_bytes;
    for (int i = 0; i < rig->world->vm_count; i++) {
        const Vm *vm = &rig->world->vms[i];

        if (vm->host == host) {
            VmSample *sample = report_add_vm(report, vm->spec, vm->state);

            sample->cpu_used = vm->cpu_used;
            sample->autostart = rig->autostart;
            storage_array_set(&sample->local_disks, vm->local_disks);
            report->cpu_used += vm->cpu_used;
        } else if (vm->migrating_to == host) {
            report_add_vm(report, vm->spec, VM_PAUSED)->incoming = true;
        }
    }
    ck_assert_ptr_null(
        step_or_crash(rig, (Event){.type = EVENT_REPORT,
                                   .reported.host = rig->world->hosts[host].spec->name,
                                   .reported.report = report}));
}

static void react(Rig *rig)
{
    for (int steps = 0; rig->answers->length > 0 || rig->deadline_ms <= rig->now.ms; steps++) {
        ck_assert_msg(steps < 1000, "the controller does not come to rest");
        if (rig->answers->length > 0)
            answer(rig, g_queue_pop_head(rig->answers));
        else
            ck_assert_ptr_null(step_or_crash(rig, (Event){.type = EVENT_TICK}));
    }
}

void rig_run(Rig *rig, int64_t ms)
{
    int64_t end_ms = rig->now.ms + ms;

    do {
        int64_t next_ms = MIN(end_ms, MIN(rig->deadline_ms, rig->report_ms));

        rig->now.wall_ms += MAX(next_ms - rig->now.ms, 0);
        rig->now.ms = MAX(next_ms, rig->now.ms);
        if (rig->now.ms == rig->report_ms) {
            rig->report_ms += RIG_REPORT_MS;
            for (int i = 0; i < rig->world->host_count; i++) {
                if (!rig->hosts[i].silent && !rig->hosts[i].off)
                    report(rig, i);
            }
        }
        react(rig);
    } while (rig->now.ms < end_ms);
}

char *rig_send(Rig *rig, Event event)
{
    char *refusal = step_or_crash(rig, event);

    react(rig);
    return refusal;
}

void rig_do(Rig *rig, Event event)
{
    g_autofree char *refusal = rig_send(rig, event);

    ck_assert_msg(!refusal, "refused: %s", refusal);
}

void rig_do_without_tick(Rig *rig, Event event)
{
    ck_assert_ptr_null(step(rig, event));
}

void rig_assert_refused(Rig *rig, Event event, const char *part)
{
    g_autofree char *refusal = rig_send(rig, event);

    assert_contains(refusal, part);
}

void rig_restart(Rig *rig)
{
    replace_controller(rig);
    react(rig);
}

void rig_end_call(Rig *rig, bool arrives, Result result)
{
    ck_assert_msg(rig->calls->len > 0, "nothing is under way; log:\n%.2500s", rig->log->str);

    g_autoptr(Command) call = g_ptr_array_steal_index(rig->calls, 0);
    Vm *vm = find_copy(rig, call->vm_name, call->from ? call->from : call->to);

    if (call->type == COMMAND_START && !call->start.xml)
        vm->state = arrives ? VM_RUNNING : vm->state;
    else
        vm->host = arrives ? vm->migrating_to : vm->host;
    vm->migrating_to = NO_HOST;
    rig_do(rig, (Event){.type = EVENT_RESULT,
                        .id = call->id,
                        .result = result,
                        .error = rig->start_error ? rig->start_error : "libvirt said no"});
}

void rig_release_held(Rig *rig)
{
    ck_assert_ptr_nonnull(rig->held);
    rig->holds_inspections = rig->holds_checks = false;
    answer(rig, g_steal_pointer(&rig->held));
    react(rig);
}

Rig *rig_new(Mode mode, const char *cluster)
{
    g_autoptr(GError) error = NULL;
    Rig *rig = g_new0(Rig, 1);

    rig->world = cluster_file_parse(cluster, &error);
    ck_assert_msg(rig->world, "%s", error ? error->message : "");
    rig->config = control_config_new(rig->world->settings, policies_find("balance", NULL));
    rig->config->mode = mode;
    for (int i = 0; i < rig->world->host_count; i++) {
        const HostSpec *spec = rig->world->hosts[i].spec;
        g_autoptr(HostSpec) unsized = host_spec_copy(spec);
        HostFacts *facts = rig->hosts[i].facts = host_facts_new();

        facts->cpus = spec->cpus;
        facts->memory_bytes = spec->memory_bytes;
        facts->boot_id = g_strdup(spec->name);
        unsized->cpus = 0;
        unsized->memory_bytes = 0;
        control_config_add_host(rig->config, unsized)->wake_path = g_strdup("bmc");
    }
    for (guint i = 0; i < rig->world->rules->len; i++)
        g_ptr_array_add(rig->config->rules, rule_ref(rig->world->rules->pdata[i]));
    rig->now.wall_ms = START_WALL_MS;
    rig->store = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rig->calls = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    rig->answers = g_queue_new();
    rig->trace = g_string_new(NULL);
    rig->log = g_string_new(NULL);
    rig->other_rows = g_string_new(NULL);
    rig->controller = controller_new(rig->config, rig->now);
    return rig;
}

void rig_free(Rig *rig)
{
    controller_free(rig->controller);
    control_config_unref(rig->config);
    for (int i = 0; i < rig->world->host_count; i++)
        host_facts_unref(rig->hosts[i].facts);
    snapshot_unref(rig->world);
    snapshot_unref(rig->planned);
    g_hash_table_unref(rig->store);
    g_strfreev(rig->files);
    g_ptr_array_unref(rig->calls);
    g_queue_free_full(rig->answers, (GDestroyNotify)command_free);
    g_string_free(rig->trace, true);
    g_string_free(rig->log, true);
    g_string_free(rig->other_rows, true);
    g_free(rig);
}

int64_t rig_first_open_id(Rig *rig)
{
    g_autoptr(GPtrArray) operations = controller_operations(rig->controller);

    return operations->len > 0 ? ((const OperationInfo *)operations->pdata[0])->id : 0;
}

int rig_count(const GString *text, const char *part)
{
    int count = 0;

    for (const char *at = text->str; (at = strstr(at, part)); at++)
        count++;
    return count;
}
