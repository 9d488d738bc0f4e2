/* Generates a random workload from a scenario and a seed. */
#include "sim/scenario.h"

#include "base/error.h"

/* Each kind has its own random stream for each purpose, so changing one affects no other. */
typedef enum {
    STREAM_HOSTS,
    STREAM_VMS,
    STREAM_PLACES,
    STREAM_LOADS,
    STREAM_CONTAINERS,
} Stream;

/* The kind that a VM of the workload was generated from, and its load. */
typedef struct {
    guint kind;
    double cpu;  /* at full load */
    double mean; /* as a share of `cpu` */
} Origin;

typedef struct {
    const Scenario *scenario;
    uint32_t seed;
    Workload *workload;
    GArray *origins;
} Builder;

static GRand *open_stream(const Builder *builder, Stream stream, guint kind)
{
    return g_rand_new_with_seed_array((guint32[]){builder->seed, stream, kind}, 3);
}

static int64_t draw_exponential_ms(GRand *rand, int64_t mean_ms)
{
    return llround(-(double)mean_ms * log(1 - g_rand_double(rand)));
}

static int64_t round_up(int64_t ms, int64_t unit_ms)
{
    return (ms + unit_ms - 1) / unit_ms * unit_ms;
}

/* Returns a lifetime rounded up to whole units, and at least one. */
static int64_t draw_life_ms(GRand *rand, const Lifetime *life, int64_t unit_ms)
{
    if (life->mean_ms == 0 && life->to_ms == 0)
        return FOREVER;

    int64_t ms =
        life->mean_ms > 0
            ? draw_exponential_ms(rand, life->mean_ms)
            : life->from_ms + llround(g_rand_double(rand) * (double)(life->to_ms - life->from_ms));

    return round_up(MAX(ms, 1), unit_ms);
}

static void draw_hosts(Builder *builder, guint index)
{
    const HostKind *hosts = builder->scenario->hosts->pdata[index];
    g_autoptr(GRand) rand = open_stream(builder, STREAM_HOSTS, index);

    for (int i = 0; i < hosts->kind.count; i++) {
        HostSpec *spec = host_spec_copy(
            hosts->models ? hosts->models->pdata[g_rand_int_range(rand, 0, (int)hosts->models->len)]
                          : hosts->spec);

        g_free(spec->name);
        spec->name = g_strdup_printf("%s%d", hosts->kind.name, i + 1);
        spec->can_power = hosts->can_power;
        snapshot_add_host(builder->workload->cluster, host_make(spec))->state =
            hosts->up == NO_LIMIT || i < hosts->up ? HOST_UP : HOST_OFF;
    }
}

static void add_vm(Builder *builder, guint index, int number, int64_t arrives_ms, GRand *rand)
{
    const VmKind *vms = builder->scenario->vms->pdata[index];
    const char *chosen =
        vms->templates[g_rand_int_range(rand, 0, (int)g_strv_length(vms->templates))];
    const Template *template = settings_template(builder->scenario->settings, chosen);
    double scale = 1 - (1 - vms->least_scale) * g_rand_double(rand);
    g_autofree char *name = g_strdup_printf("%s%d", vms->kind.name, number);
    VmSpec *spec = vm_spec_new(name);
    Origin origin = {index, template->vcpus * scale,
                     isnan(vms->load.mean) ? template->cpu_used / template->vcpus : vms->load.mean};

    spec->vcpus = (int)ceil(origin.cpu);
    spec->memory_bytes = (int64_t)ceil((double)template->memory_bytes * scale);
    spec->network_bytes_per_s = llround((double)template->network_bytes_per_s * scale);
    spec->template_name = g_strdup(chosen);

    Vm vm = vm_make(spec, NO_HOST);
    int64_t unit_ms = vms->arrivals.users > 0 ? vms->arrivals.every_ms : 1;

    vm.cpu_used = origin.cpu * origin.mean;
    vm.memory_used_bytes = llround((double)spec->memory_bytes * vms->memory_share);
    vm.max_wait_ms = vms->max_wait_ms;
    workload_add_vm(builder->workload, vm,
                    (VmSchedule){arrives_ms, draw_life_ms(rand, &vms->life, unit_ms),
                                 vms->runs_containers, vms->autostart});
    g_array_append_val(builder->origins, origin);
}

/* `turn` counts the users' tries so far, over all rounds. */
static int64_t draw_arrival_ms(const Arrivals *arrivals, int64_t last_ms, int64_t *turn,
                               GRand *rand)
{
    if (arrivals->every_ms <= 0)
        return 0;
    if (arrivals->users == 0)
        return last_ms + draw_exponential_ms(rand, arrivals->every_ms);
    while (g_rand_double(rand) >= arrivals->chance)
        ++*turn;
    return (*turn)++ / arrivals->users * arrivals->every_ms;
}

static void draw_vms(Builder *builder, guint index)
{
    const Scenario *scenario = builder->scenario;
    const VmKind *vms = scenario->vms->pdata[index];
    Workload *workload = builder->workload;
    g_autoptr(GRand) rand = open_stream(builder, STREAM_VMS, index);
    int64_t at_ms = 0;
    int64_t turn = 0;

    for (int i = 0; i != vms->kind.count; i++) {
        at_ms = draw_arrival_ms(&vms->arrivals, at_ms, &turn, rand);
        if (scenario->duration_ms > 0 && at_ms >= scenario->duration_ms)
            break;
        add_vm(builder, index, i + 1, at_ms, rand);
    }
    if (scenario->duration_ms == 0) {
        int64_t wait_ms = vms->max_wait_ms == INT64_MAX ? 0 : vms->max_wait_ms;

        workload->end_ms = MAX(workload->end_ms, round_up(at_ms + wait_ms + 1, workload->step_ms));
    }
}

static bool check_warm_up(const Workload *workload, GError **error)
{
    return workload->warm_up_ms < workload->end_ms ||
           error_set(error, ERROR_INVALID, "warm_up leaves nothing of a run of %s to score",
                     units_duration(workload->end_ms).text);
}

/* Names can collide: kinds called h and h1 would both have a member h11. */
static bool check_names(const Snapshot *cluster, GError **error)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) vms = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < cluster->host_count; i++) {
        if (!g_hash_table_add(hosts, cluster->hosts[i].spec->name))
            return error_set(error, ERROR_INVALID, "two kinds give a host the name %s",
                             cluster->hosts[i].spec->name);
    }
    for (int i = 0; i < cluster->vm_count; i++) {
        if (!g_hash_table_add(vms, cluster->vms[i].spec->name))
            return error_set(error, ERROR_INVALID, "two kinds give a VM the name %s",
                             cluster->vms[i].spec->name);
    }
    return true;
}

static const VmKind *kind_of(const Builder *builder, int vm)
{
    return builder->scenario->vms->pdata[g_array_index(builder->origins, Origin, vm).kind];
}

static int find_room(const Snapshot *cluster, const double *given, const VmSpec *vm, int first)
{
    for (int i = 0; i < cluster->host_count; i++) {
        int index = (first + i) % cluster->host_count;
        const Host *host = &cluster->hosts[index];
        double room = (double)(host->spec->memory_bytes - host->spec->reserved_memory_bytes) *
                      cluster->settings->memory_overcommit;

        if (host->state == HOST_UP && vm->vcpus <= host->spec->cpus &&
            given[index] + (double)vm->memory_bytes <= room)
            return index;
    }
    return NO_HOST;
}

/* Puts the VMs that are running at the start on random hosts. */
static bool place_at_random(Builder *builder, GError **error)
{
    Snapshot *cluster = builder->workload->cluster;
    g_autoptr(GRand) rand = open_stream(builder, STREAM_PLACES, 0);
    g_autofree double *given = g_new0(double, cluster->host_count);
    g_autoptr(GArray) up = g_array_new(false, false, sizeof(int));

    for (int i = 0; i < cluster->host_count; i++) {
        if (cluster->hosts[i].state == HOST_UP)
            g_array_append_val(up, i);
    }
    for (int i = 0; i < cluster->vm_count; i++) {
        Vm *vm = &cluster->vms[i];

        if (kind_of(builder, i)->arrivals.every_ms >= 0)
            continue;
        if (up->len > 0)
            vm->host = find_room(cluster, given, vm->spec,
                                 g_array_index(up, int, g_rand_int_range(rand, 0, (int)up->len)));
        if (vm->host == NO_HOST)
            return error_set(error, ERROR_INVALID,
                             "no host that is up at the start has room for %s", vm->spec->name);
        given[vm->host] += (double)vm->spec->memory_bytes;
    }
    return true;
}

/* Returns the latest time at which the VM can be running, however long a policy delays it. */
static int64_t last_moment_ms(const Workload *workload, int index)
{
    const Vm *vm = &workload->cluster->vms[index];
    const VmSchedule *schedule = &g_array_index(workload->schedules, VmSchedule, index);
    int64_t wait_ms = vm->host == NO_HOST ? vm->max_wait_ms : 0;

    if (schedule->life_ms == FOREVER || wait_ms == INT64_MAX)
        return workload->end_ms;
    return MIN(schedule->arrives_ms + wait_ms + schedule->life_ms, workload->end_ms);
}

static void draw_load(Builder *builder, int vm, GRand *rand)
{
    Workload *workload = builder->workload;
    const Origin *origin = &g_array_index(builder->origins, Origin, vm);
    int64_t step_ms = workload->step_ms;
    int64_t first_ms =
        g_array_index(workload->schedules, VmSchedule, vm).arrives_ms / step_ms * step_ms;
    const LoadModel *model = &kind_of(builder, vm)->load;
    const Recordings *recordings = builder->scenario->recordings;
    LoadGenerator generator = load_begin(model, origin->mean, recordings, step_ms, rand);
    int64_t end_ms =
        load_is_steady(model, recordings) ? first_ms + 1 : last_moment_ms(workload, vm);

    for (int64_t at_ms = first_ms; at_ms < end_ms; at_ms += step_ms) {
        DemandChange demand = {at_ms, vm, origin->cpu * load_next(&generator, at_ms), -1};

        g_array_append_val(workload->demands, demand);
    }
}

static void draw_loads(Builder *builder)
{
    g_autoptr(GRand) rand = NULL;

    for (int i = 0; i < builder->workload->cluster->vm_count; i++) {
        if (i == 0 || kind_of(builder, i) != kind_of(builder, i - 1)) {
            g_clear_pointer(&rand, g_rand_free);
            rand =
                open_stream(builder, STREAM_LOADS, g_array_index(builder->origins, Origin, i).kind);
        }
        if (!kind_of(builder, i)->runs_containers)
            draw_load(builder, i, rand);
    }
    g_array_sort(builder->workload->demands, demand_change_compare);
}

static void draw_containers(Builder *builder, guint index)
{
    const ContainerKind *kind = builder->scenario->containers->pdata[index];
    Workload *workload = builder->workload;
    g_autoptr(GRand) rand = open_stream(builder, STREAM_CONTAINERS, index);
    int64_t step_ms = workload->step_ms;

    for (int i = 0; i < kind->kind.count; i++) {
        int64_t life_ms = draw_life_ms(rand, &kind->life, step_ms);
        int steps = (int)(round_up(MIN(life_ms, workload->end_ms), step_ms) / step_ms);
        LoadGenerator generator =
            load_begin(&kind->load, kind->load.mean, builder->scenario->recordings, step_ms, rand);
        Container container = {kind->cpu, kind->memory_bytes, g_new(double, steps), steps};

        for (int step = 0; step < steps; step++)
            container.demands[step] = kind->cpu * load_next(&generator, step * step_ms);
        g_array_append_val(workload->containers, container);
    }
}

/* `ends_ms` has the end of each host's last failure. */
static bool add_failure(Workload *workload, const NamedFailure *named, int64_t *ends_ms,
                        GError **error)
{
    Failure failure = named->failure;

    failure.host = snapshot_find_host(workload->cluster, named->host, error);
    if (failure.host == NO_HOST)
        return false;
    if (failure.at_ms >= workload->end_ms)
        return error_set(error, ERROR_INVALID, "it begins after the run, which lasts %s",
                         units_duration(workload->end_ms).text);
    if (failure.at_ms < ends_ms[failure.host])
        return error_set(error, ERROR_INVALID,
                         "it begins before the previous failure of %s has ended", named->host);
    ends_ms[failure.host] =
        failure.length_ms == FOREVER ? FOREVER : failure.at_ms + failure.length_ms;
    g_array_append_val(workload->failures, failure);
    return true;
}

static bool add_failures(Builder *builder, GError **error)
{
    const GPtrArray *failures = builder->scenario->failures;
    g_autofree int64_t *ends_ms = g_new0(int64_t, builder->workload->cluster->host_count);

    for (guint i = 0; i < failures->len; i++) {
        if (!add_failure(builder->workload, failures->pdata[i], ends_ms, error)) {
            g_prefix_error(error, "failures[%u]: ", i);
            return false;
        }
    }
    return true;
}

static bool draw_all(Builder *builder, GError **error)
{
    const Scenario *scenario = builder->scenario;
    const Workload *workload = builder->workload;

    if (!scenario_check_size(scenario, error))
        return false;
    for (guint i = 0; i < scenario->hosts->len; i++)
        draw_hosts(builder, i);
    for (guint i = 0; i < scenario->vms->len; i++)
        draw_vms(builder, i);
    if (!scenario_check_length(scenario, (double)workload->end_ms, error) ||
        !check_warm_up(workload, error) || !check_names(workload->cluster, error) ||
        !add_failures(builder, error) || !place_at_random(builder, error))
        return false;
    draw_loads(builder);
    for (guint i = 0; i < scenario->containers->len; i++)
        draw_containers(builder, i);
    return true;
}

Workload *scenario_draw(const Scenario *scenario, uint32_t seed, GError **error)
{
    g_autoptr(Snapshot) empty = snapshot_new(scenario->settings, 0, 0);
    g_autoptr(Workload) workload = workload_new(empty);
    g_autoptr(GArray) origins = g_array_new(false, false, sizeof(Origin));

    for (guint i = 0; i < scenario->rules->len; i++)
        g_ptr_array_add(workload->cluster->rules, rule_ref(scenario->rules->pdata[i]));
    workload->step_ms = scenario->step_ms;
    workload->warm_up_ms = scenario->warm_up_ms;
    workload->end_ms = scenario->duration_ms;
    workload->recovery = scenario->recovery;
    if (draw_all(&(Builder){scenario, seed, workload, .origins = origins}, error))
        return g_steal_pointer(&workload);
    g_prefix_error(error, "%s: ", scenario->path);
    return NULL;
}
