#include "cli/replay.h"

#include "sim/workload.h"

#include <inttypes.h>
#include <math.h>

/* Names that need no quotes, and that no spreadsheet takes for a formula, number, date or truth. */
#define PLAIN_NAME                                                                                 \
    "^(?!(true|false|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"         \
    "sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[-. 0-9]+)$)\\pL([-._ "                     \
    "\\pL\\pN]*[\\pL\\pN])?$"

typedef struct {
    int known_frames; /* in which it was either heard or off */
    int heard_frames;
    bool starts_off;
    double cpu_other; /* these two are summed over `heard_frames` */
    double memory_other_bytes;
    int64_t allocated_bytes;
} HostPast;

typedef struct {
    const char *label; /* what the trace calls it */
    int last_frame;
    int frames;
} VmPast;

typedef struct {
    Replay *replay;
    const Recording *recording;
    FILE *trace;
    GRegex *plain_name;
    GHashTable *host_numbers; /* name to index + 1 */
    GHashTable *vm_numbers;   /* entry of the recording to index + 1 */
    GHashTable *specs;        /* UUID to the present VmSpec */
    GHashTable *namesakes;    /* name to how many bear it */
    HostPast *hosts;
    GArray *vms; /* of VmPast */
    int frames;
} Making;

static void making_clear(Making *making)
{
    g_regex_unref(making->plain_name);
    g_hash_table_unref(making->host_numbers);
    g_hash_table_unref(making->vm_numbers);
    g_hash_table_unref(making->specs);
    g_hash_table_unref(making->namesakes);
    g_free(making->hosts);
    g_array_unref(making->vms);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Making, making_clear)

static int find_host(const Making *making, const json_t *row, int place)
{
    const char *name = json_get_text(recording_entry(making->recording, row, place), "name");

    return name ? GPOINTER_TO_INT(g_hash_table_lookup(making->host_numbers, name)) - 1 : NO_HOST;
}

static bool take_hosts(int64_t wall_ms G_GNUC_UNUSED, const json_t *rows, void *context,
                       GError **error G_GNUC_UNUSED)
{
    const Making *making = context;

    JSON_EACH (row, rows) {
        int index = find_host(making, row, ROW_ID);
        double on = recording_figure(row, HOST_ROW_ON);

        if (index == NO_HOST || isnan(on))
            continue;

        HostPast *past = &making->hosts[index];
        if (past->known_frames++ == 0)
            past->starts_off = on == 0;
        if (isnan(recording_figure(row, HOST_ROW_CPU_OTHER)))
            continue;
        past->heard_frames++;
        past->cpu_other += recording_figure(row, HOST_ROW_CPU_OTHER);
        past->memory_other_bytes += recording_figure(row, HOST_ROW_MEMORY_OTHER);
    }
    return true;
}

static HostState first_state(const Host *present, const HostPast *past)
{
    /* Without facts, the size of a silent host may be only a stand-in. */
    if (past->known_frames == 0 || (present->state == HOST_UNKNOWN && !present->spec->facts))
        return HOST_UNKNOWN;
    if (past->starts_off)
        return HOST_OFF;
    if (present->state == HOST_MAINTENANCE || present->state == HOST_EXCLUDED)
        return present->state;
    return HOST_UP;
}

static void add_host(Snapshot *cluster, const Host *present, const HostPast *past)
{
    Host *host = snapshot_add_host(cluster, host_make(host_spec_ref(present->spec)));
    int frames = MAX(past->heard_frames, 1);

    host->state = first_state(present, past);
    host->cpu_other = round(past->cpu_other / frames * 1000) / 1000;
    host->memory_other_bytes = llround(past->memory_other_bytes / frames / MIB) * MIB;
}

static VmSpec *find_spec(const Making *making, const json_t *entry)
{
    VmSpec *spec = g_hash_table_lookup(making->specs, json_get_text(entry, "uuid"));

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

/* A VM that was renamed lately has one name in the recording and another at present. */
static void count_namesakes(const Making *making)
{
    JSON_EACH (entry, json_object_get(making->recording->names, "vms")) {
        g_autoptr(VmSpec) spec = find_spec(making, entry);
        int count = GPOINTER_TO_INT(g_hash_table_lookup(making->namesakes, spec->name));

        g_hash_table_insert(making->namesakes, g_strdup(spec->name), GINT_TO_POINTER(count + 1));
    }
}

static const char *choose_label(const Making *making, const VmSpec *spec)
{
    bool unique = GPOINTER_TO_INT(g_hash_table_lookup(making->namesakes, spec->name)) == 1 &&
                  !g_uuid_string_is_valid(spec->name);

    return unique && g_regex_match(making->plain_name, spec->name, 0, NULL) ? spec->name
                                                                            : spec->uuid;
}

/* A trace has no arrivals, so a VM that came later needs room from the start. */
static bool can_start_on(const Making *making, int index, const VmSpec *spec)
{
    const Snapshot *cluster = making->replay->cluster;
    const Host *host = &cluster->hosts[index];
    double room_bytes = (double)(host->spec->memory_bytes - host->spec->reserved_memory_bytes) *
                        cluster->settings->memory_overcommit;

    if (host->state == HOST_UNKNOWN || host->state == HOST_OFF)
        return false;
    return making->frames == 0 ||
           (double)(making->hosts[index].allocated_bytes + spec->memory_bytes) <= room_bytes;
}

static int add_vm(const Making *making, const json_t *entry, const json_t *row)
{
    Snapshot *cluster = making->replay->cluster;
    Vm *vm = snapshot_add_vm(cluster, vm_make(find_spec(making, entry), NO_HOST));
    VmPast past = {.label = choose_label(making, vm->spec)};
    int host = find_host(making, row, VM_ROW_HOST);

    if (host != NO_HOST && can_start_on(making, host, vm->spec)) {
        vm->host = host;
        making->hosts[host].allocated_bytes += vm->spec->memory_bytes;
        /* So the drain came later, and is no policy's doing. */
        if (cluster->hosts[host].state == HOST_MAINTENANCE)
            cluster->hosts[host].state = HOST_UP;
    }
    if (making->frames > 0)
        vm->memory_used_bytes = 0;
    making->replay->waiting_vms += vm->host == NO_HOST;
    g_array_append_val(making->vms, past);
    g_hash_table_insert(making->vm_numbers, (json_t *)entry, GINT_TO_POINTER(cluster->vm_count));
    return cluster->vm_count - 1;
}

static void write_row(const Making *making, const char *time, const VmPast *vm, double cpu,
                      double memory_bytes)
{
    fprintf(making->trace, "%s,%s,", time, vm->label);
    if (!isnan(cpu))
        fprintf(making->trace, "%.3f", cpu);
    fputc(',', making->trace);
    if (!isnan(memory_bytes))
        fprintf(making->trace, "%" PRId64, (int64_t)llround(memory_bytes / MIB) * MIB);
    fputc('\n', making->trace);
    making->replay->rows++;
}

static bool check_length(const Making *making, int64_t wall_ms, size_t vm_count, GError **error)
{
    int64_t step_ms = making->recording->step_ms;
    int64_t frames_left = (making->recording->until_ms - wall_ms) / step_ms;

    if (making->replay->rows + frames_left * (int64_t)vm_count <= WORKLOAD_MAX_DEMANDS)
        return true;
    return error_set(error, ERROR_INVALID,
                     "%zu VMs every %s come to more than the %d rows that a trace may have; give a "
                     "longer --step or a shorter --since",
                     vm_count, units_duration(step_ms).text, WORKLOAD_MAX_DEMANDS);
}

static bool take_vms(int64_t wall_ms, const json_t *rows, void *context, GError **error)
{
    Making *making = context;
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(wall_ms / SECOND_MS);
    g_autofree char *time = g_date_time_format_iso8601(moment);

    if (!check_length(making, wall_ms, json_array_size(rows), error))
        return false;
    JSON_EACH (row, rows) {
        const json_t *entry = recording_entry(making->recording, row, ROW_ID);
        int index = GPOINTER_TO_INT(g_hash_table_lookup(making->vm_numbers, entry)) - 1;

        if (!entry)
            return error_set(error, ERROR_FAILED, "the recording changed meanwhile; try again");
        if (index == NO_VM)
            index = add_vm(making, entry, row);

        VmPast *vm = &g_array_index(making->vms, VmPast, index);
        vm->last_frame = making->frames;
        vm->frames++;
        write_row(making, time, vm, recording_figure(row, VM_ROW_CPU),
                  recording_figure(row, VM_ROW_MEMORY));
    }
    /* A row holds until the next, so one that has stopped must be told to. */
    for (guint i = 0; i < making->vms->len; i++) {
        const VmPast *vm = &g_array_index(making->vms, VmPast, i);

        if (vm->last_frame == making->frames - 1)
            write_row(making, time, vm, 0, 0);
    }
    /* The trace starts at its first row. */
    making->frames += making->vms->len > 0;
    return true;
}

static Making making_begin(Replay *replay, const Recording *recording, const Snapshot *present,
                           FILE *trace)
{
    Making making = {
        .replay = replay,
        .recording = recording,
        .trace = trace,
        .plain_name = g_regex_new(PLAIN_NAME, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL),
        .host_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .vm_numbers = g_hash_table_new(NULL, NULL),
        .specs = g_hash_table_new(g_str_hash, g_str_equal),
        .namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hosts = g_new0(HostPast, present->host_count),
        .vms = g_array_new(false, false, sizeof(VmPast)),
    };

    for (int i = 0; i < present->host_count; i++)
        g_hash_table_insert(making.host_numbers, present->hosts[i].spec->name,
                            GINT_TO_POINTER(i + 1));
    for (int i = 0; i < present->vm_count; i++)
        g_hash_table_insert(making.specs, (char *)vm_spec_key(present->vms[i].spec),
                            present->vms[i].spec);
    count_namesakes(&making);
    return making;
}

bool replay_make(Replay *replay, const Recording *recording, const Snapshot *present, FILE *trace,
                 GError **error)
{
    g_auto(Making) making = making_begin(replay, recording, present, trace);

    *replay = (Replay){.cluster = snapshot_new(present->settings, present->host_count, 0)};
    for (guint i = 0; i < present->rules->len; i++)
        g_ptr_array_add(replay->cluster->rules, rule_ref(present->rules->pdata[i]));
    if (!recording_read(recording, "hosts", take_hosts, &making, error))
        return false;
    for (int i = 0; i < present->host_count; i++)
        add_host(replay->cluster, &present->hosts[i], &making.hosts[i]);

    fputs("time,vm,cpu_used,memory_used\n", trace);
    if (!recording_read(recording, "vms", take_vms, &making, error))
        return false;
    for (guint i = 0; i < making.vms->len; i++)
        replay->part_time_vms += g_array_index(making.vms, VmPast, i).frames < making.frames;
    return replay->rows > 0 || error_set(error, ERROR_FAILED, "no VM ran in that period");
}

void replay_clear(Replay *replay)
{
    g_clear_pointer(&replay->cluster, snapshot_unref);
}
