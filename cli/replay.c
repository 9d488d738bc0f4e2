#include "cli/replay.h"

#include "cli/client.h"
#include "cli/show.h"
#include "codec/cluster_file.h"
#include "sim/trace_checks.h"

#include <inttypes.h>
#include <math.h>

/* Names that need no quotes, and that spreadsheets read as text, not as a formula or a date. */
#define PLAIN_NAME                                                                                 \
    "^(?!(true|false|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"         \
    "sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[-. 0-9]+)$)\\pL([-._ "                     \
    "\\pL\\pN]*[\\pL\\pN])?$"

typedef struct {
    int known_frames; /* in which the host was reporting or off */
    int reported_frames;
    bool starts_off;
    double cpu_other; /* these two are summed over `reported_frames` */
    double memory_other_bytes;
    int64_t allocated_bytes;
} HostHistory;

typedef struct {
    const char *label; /* the VM's name or UUID in the trace */
    int last_frame;
    int frames;
} VmHistory;

typedef struct {
    Replay *replay;
    const Recording *recording;
    FILE *trace;
    GRegex *plain_name;
    GHashTable *host_numbers; /* name to index + 1 */
    GHashTable *vm_numbers;   /* entry of the recording to index + 1 */
    GHashTable *specs;        /* UUID to the present VmSpec */
    GHashTable *name_counts;  /* name to the number of VMs that have it */
    HostHistory *hosts;
    GArray *vms; /* of VmHistory */
    int frames;
    double top_speed;
} ReplayBuilder;

static void builder_clear(ReplayBuilder *builder)
{
    g_regex_unref(builder->plain_name);
    g_hash_table_unref(builder->host_numbers);
    g_hash_table_unref(builder->vm_numbers);
    g_hash_table_unref(builder->specs);
    g_hash_table_unref(builder->name_counts);
    g_free(builder->hosts);
    g_array_unref(builder->vms);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReplayBuilder, builder_clear)

static int find_host(const ReplayBuilder *builder, const json_t *row, int column)
{
    const char *name = json_get_text(recording_entry(builder->recording, row, column), "name");

    return name ? GPOINTER_TO_INT(g_hash_table_lookup(builder->host_numbers, name)) - 1 : NO_HOST;
}

static bool read_host_frame(int64_t wall_ms G_GNUC_UNUSED, const json_t *rows, void *context,
                            GError **error G_GNUC_UNUSED)
{
    const ReplayBuilder *builder = context;

    JSON_EACH (row, rows) {
        int index = find_host(builder, row, ROW_ID);
        double on = recording_value(row, HOST_ROW_ON);

        if (index == NO_HOST || isnan(on))
            continue;

        HostHistory *history = &builder->hosts[index];
        if (history->known_frames++ == 0)
            history->starts_off = on == 0;
        if (isnan(recording_value(row, HOST_ROW_CPU_OTHER)))
            continue;
        history->reported_frames++;
        history->cpu_other += recording_value(row, HOST_ROW_CPU_OTHER);
        history->memory_other_bytes += recording_value(row, HOST_ROW_MEMORY_OTHER);
    }
    return true;
}

static HostState first_state(const Host *present, const HostHistory *history)
{
    /* If a silent host has never reported its facts, its size may be a placeholder. */
    if (history->known_frames == 0 || (present->state == HOST_UNKNOWN && !present->spec->facts))
        return HOST_UNKNOWN;
    if (history->starts_off)
        return HOST_OFF;
    if (present->state == HOST_MAINTENANCE || present->state == HOST_EXCLUDED)
        return present->state;
    return HOST_UP;
}

static void add_host(Snapshot *cluster, const Host *present, const HostHistory *history)
{
    Host *host = snapshot_add_host(cluster, host_make(host_spec_ref(present->spec)));
    int frames = MAX(history->reported_frames, 1);

    host->state = first_state(present, history);
    host->cpu_other = round(history->cpu_other / frames * 1000) / 1000;
    host->memory_other_bytes = llround(history->memory_other_bytes / frames / MIB) * MIB;
}

static VmSpec *find_spec(const ReplayBuilder *builder, const json_t *entry)
{
    VmSpec *spec = g_hash_table_lookup(builder->specs, json_get_text(entry, "uuid"));

    if (spec)
        return vm_spec_ref(spec);
    spec = vm_spec_new(json_get_text(entry, "name"));
    spec->uuid = g_strdup(json_get_text(entry, "uuid"));
    spec->vcpus = (int)json_get_integer(entry, "vcpus");
    spec->memory_bytes = json_get_integer(entry, "memory_bytes");
    spec->template_name = g_strdup(json_get_text(entry, "template"));
    for (Movable movable = 0; movable_names[movable]; movable++) {
        if (json_has_text(entry, "movable", movable_names[movable]))
            spec->movable = movable;
    }
    return spec;
}

static void count_name(const ReplayBuilder *builder, const char *name)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(builder->name_counts, name));

    g_hash_table_insert(builder->name_counts, g_strdup(name), GINT_TO_POINTER(count + 1));
}

/* Counts the VMs that exist, under their present names, and those that have been deleted. */
static void count_names(const ReplayBuilder *builder, const Snapshot *present)
{
    for (int i = 0; i < present->vm_count; i++)
        count_name(builder, present->vms[i].spec->name);
    JSON_EACH (entry, json_object_get(builder->recording->names, "vms")) {
        if (!g_hash_table_contains(builder->specs, json_get_text(entry, "uuid")))
            count_name(builder, json_get_text(entry, "name"));
    }
}

static const char *choose_label(const ReplayBuilder *builder, const VmSpec *spec)
{
    bool unique = GPOINTER_TO_INT(g_hash_table_lookup(builder->name_counts, spec->name)) == 1 &&
                  !g_uuid_string_is_valid(spec->name);

    return unique && g_regex_match(builder->plain_name, spec->name, 0, NULL) ? spec->name
                                                                             : spec->uuid;
}

/* A trace has no arrivals, so a VM that came later needs room from the start. */
static bool can_start_on(const ReplayBuilder *builder, int index, const VmSpec *spec)
{
    const Snapshot *cluster = builder->replay->cluster;
    const Host *host = &cluster->hosts[index];
    double room_bytes = (double)(host->spec->memory_bytes - host->spec->reserved_memory_bytes) *
                        cluster->settings->memory_overcommit;

    if (host->state == HOST_UNKNOWN || host->state == HOST_OFF)
        return false;
    return builder->frames == 0 ||
           (double)(builder->hosts[index].allocated_bytes + spec->memory_bytes) <= room_bytes;
}

static int add_vm(const ReplayBuilder *builder, const json_t *entry, const json_t *row)
{
    Snapshot *cluster = builder->replay->cluster;
    Vm *vm = snapshot_add_vm(cluster, vm_make(find_spec(builder, entry), NO_HOST));
    VmHistory history = {.label = choose_label(builder, vm->spec)};
    int host = find_host(builder, row, VM_ROW_HOST);

    if (host != NO_HOST && can_start_on(builder, host, vm->spec)) {
        vm->host = host;
        builder->hosts[host].allocated_bytes += vm->spec->memory_bytes;
        /* The host still had a VM then, so its drain came later and is left out of the replay. */
        if (cluster->hosts[host].state == HOST_MAINTENANCE)
            cluster->hosts[host].state = HOST_UP;
    }
    if (builder->frames > 0)
        vm->memory_used_bytes = 0;
    builder->replay->waiting_vms += vm->host == NO_HOST;
    g_array_append_val(builder->vms, history);
    g_hash_table_insert(builder->vm_numbers, (json_t *)entry, GINT_TO_POINTER(cluster->vm_count));
    return cluster->vm_count - 1;
}

static void write_row(const ReplayBuilder *builder, const char *time, const VmHistory *vm,
                      DemandChange load)
{
    fprintf(builder->trace, "%s,%s,", time, vm->label);
    if (!isnan(load.cpu))
        fprintf(builder->trace, "%.3f", load.cpu);
    fputc(',', builder->trace);
    if (load.memory_bytes >= 0)
        fprintf(builder->trace, "%" PRId64, load.memory_bytes);
    fputc('\n', builder->trace);
    builder->replay->rows++;
}

/* A VM has its present size throughout, so the load of a time when it was larger is lowered. */
static DemandChange read_load(const ReplayBuilder *builder, const json_t *row, int vm)
{
    double memory_bytes = recording_value(row, VM_ROW_MEMORY);
    DemandChange load = {
        .cpu = recording_value(row, VM_ROW_CPU),
        .memory_bytes = isnan(memory_bytes) ? -1 : llround(memory_bytes / MIB) * MIB,
    };

    trace_clip(builder->replay->cluster->vms[vm].spec, builder->top_speed, &load);
    return load;
}

static bool check_length(const ReplayBuilder *builder, int64_t wall_ms, size_t vm_count,
                         GError **error)
{
    int64_t step_ms = builder->recording->step_ms;
    int64_t frames_left = (builder->recording->until_ms - wall_ms) / step_ms;

    if (builder->replay->rows + frames_left * (int64_t)vm_count <= WORKLOAD_MAX_DEMANDS)
        return true;
    return error_set(error, ERROR_INVALID,
                     "%zu VMs every %s come to more than the %d rows that a trace may have; give a "
                     "longer --step or a shorter --since",
                     vm_count, units_duration(step_ms).text, WORKLOAD_MAX_DEMANDS);
}

static bool read_vm_frame(int64_t wall_ms, const json_t *rows, void *context, GError **error)
{
    ReplayBuilder *builder = context;
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(wall_ms / SECOND_MS);
    g_autofree char *time = g_date_time_format_iso8601(moment);

    if (!check_length(builder, wall_ms, json_array_size(rows), error))
        return false;
    JSON_EACH (row, rows) {
        const json_t *entry = recording_entry(builder->recording, row, ROW_ID);
        int index = GPOINTER_TO_INT(g_hash_table_lookup(builder->vm_numbers, entry)) - 1;

        if (!entry)
            return error_set(error, ERROR_FAILED, "the recording changed meanwhile; try again");
        /* A recording that an earlier release made may hold the trial VM. */
        if (g_str_has_prefix(show_text(entry, "uuid"), TRIAL_UUID_PREFIX))
            continue;
        if (index == NO_VM)
            index = add_vm(builder, entry, row);

        VmHistory *vm = &g_array_index(builder->vms, VmHistory, index);
        vm->last_frame = builder->frames;
        vm->frames++;
        write_row(builder, time, vm, read_load(builder, row, index));
    }
    /* A row applies until the VM's next one, so a VM that has stopped needs a row of zeros. */
    for (guint i = 0; i < builder->vms->len; i++) {
        const VmHistory *vm = &g_array_index(builder->vms, VmHistory, i);

        if (vm->last_frame == builder->frames - 1)
            write_row(builder, time, vm, (DemandChange){0});
    }
    /* Frames before the first VM do not count, since the trace starts at its first row. */
    builder->frames += builder->vms->len > 0;
    return true;
}

/* A stopped VM has no load to record, but its definition keeps its host from being powered off. */
static void add_stopped_vms(Replay *replay, const Snapshot *present)
{
    g_autoptr(GHashTable) ran = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < replay->cluster->vm_count; i++)
        g_hash_table_add(ran, (char *)vm_spec_key(replay->cluster->vms[i].spec));
    for (int i = 0; i < present->vm_count; i++) {
        const Vm *vm = &present->vms[i];

        if (vm->state != VM_STOPPED || g_hash_table_contains(ran, vm_spec_key(vm->spec)))
            continue;
        snapshot_add_vm(replay->cluster, vm_make(vm_spec_ref(vm->spec), vm->host))->state =
            VM_STOPPED;
        replay->stopped_vms++;
    }
}

static ReplayBuilder builder_new(Replay *replay, const Recording *recording,
                                 const Snapshot *present, FILE *trace)
{
    ReplayBuilder builder = {
        .replay = replay,
        .recording = recording,
        .trace = trace,
        .plain_name = g_regex_new(PLAIN_NAME, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL),
        .host_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .vm_numbers = g_hash_table_new(NULL, NULL),
        .specs = g_hash_table_new(g_str_hash, g_str_equal),
        .name_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hosts = g_new0(HostHistory, present->host_count),
        .vms = g_array_new(false, false, sizeof(VmHistory)),
        .top_speed = trace_top_speed(present),
    };

    for (int i = 0; i < present->host_count; i++)
        g_hash_table_insert(builder.host_numbers, present->hosts[i].spec->name,
                            GINT_TO_POINTER(i + 1));
    for (int i = 0; i < present->vm_count; i++)
        g_hash_table_insert(builder.specs, (char *)vm_spec_key(present->vms[i].spec),
                            present->vms[i].spec);
    count_names(&builder, present);
    return builder;
}

bool replay_make(Replay *replay, const Recording *recording, const Snapshot *present, FILE *trace,
                 GError **error)
{
    g_auto(ReplayBuilder) builder = builder_new(replay, recording, present, trace);

    *replay = (Replay){.cluster = snapshot_new(present->settings, present->host_count, 0)};
    for (guint i = 0; i < present->rules->len; i++)
        g_ptr_array_add(replay->cluster->rules, rule_ref(present->rules->pdata[i]));
    if (!recording_read(recording, "hosts", read_host_frame, &builder, error))
        return false;
    for (int i = 0; i < present->host_count; i++)
        add_host(replay->cluster, &present->hosts[i], &builder.hosts[i]);

    fputs("time,vm,cpu_used,memory_used\n", trace);
    if (!recording_read(recording, "vms", read_vm_frame, &builder, error))
        return false;
    for (guint i = 0; i < builder.vms->len; i++)
        replay->part_time_vms += g_array_index(builder.vms, VmHistory, i).frames < builder.frames;
    add_stopped_vms(replay, present);
    return replay->rows > 0 || error_set(error, ERROR_FAILED, "no VM ran in that period");
}

Snapshot *replay_fetch_present(const Cli *cli, GError **error)
{
    g_autoptr(GString) text = client_get_text(cli, "/v1/snapshot", NULL, error);

    return text ? cluster_file_parse(text->str, error) : NULL;
}

void replay_clear(Replay *replay)
{
    g_clear_pointer(&replay->cluster, snapshot_unref);
}
