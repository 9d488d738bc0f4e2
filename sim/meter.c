/*
 * Each host has a Reading, and the cluster and each host group keep the sum of their hosts'. Only
 * hosts that changed are read again, so the work per instant does not grow with the cluster.
 */
#include "sim/meter.h"

#define MAX_SLICES 336
#define JOULES_PER_KWH 3.6e6

typedef enum {
    READ_WATTS,
    READ_ON,
    READ_ACTIVE,
    READ_OVERLOADED,
    READ_DEMAND, /* of VMs only, without the overhead of migrations */
    READ_UNSERVED,

    /* The rest count only hosts that are up. A host's load is the mean of its shares. */
    READ_UP,
    READ_LOAD,
    READ_LOAD_SQUARED,
    READ_USED, /* from here on, one for each resource */
    READ_CAPACITY = READ_USED + RESOURCE_COUNT,
    READ_SHARE = READ_CAPACITY + RESOURCE_COUNT,
    READ_SHARE_SQUARED = READ_SHARE + RESOURCE_COUNT,
    READ_COUNT = READ_SHARE_SQUARED + RESOURCE_COUNT,
} Quantity;

typedef struct {
    double of[READ_COUNT];
} Reading;

typedef struct {
    bool *members; /* for each host */
    Reading sum;
    GroupScore integral;
    double up_s; /* how long at least one of its hosts was up */
} GroupMeter;

struct Meter {
    World *world;
    Reading *readings;
    Reading sum;
    Reading integral; /* over the scored seconds, as are the next two */
    double balance_integral;
    double up_s;
    GroupMeter *groups;
    int group_count;
    Slice *slices; /* integrals too, until they are scored */
    int slice_count;
    int64_t slice_ms;
};

static int64_t divide_up(int64_t amount, int64_t by)
{
    return (amount + by - 1) / by;
}

static double seconds(int64_t ms)
{
    return (double)ms / SECOND_MS;
}

static double ratio(double amount, double to)
{
    return to > 0 ? amount / to : NAN;
}

Meter *meter_new(World *world)
{
    const Workload *workload = world->workload;
    const Snapshot *cluster = workload->cluster;
    const GPtrArray *groups = cluster->settings->groups;
    Meter *meter = g_new0(Meter, 1);

    meter->world = world;
    meter->readings = g_new0(Reading, cluster->host_count);
    meter->slice_ms =
        workload->step_ms * divide_up(workload->end_ms, workload->step_ms * MAX_SLICES);
    meter->slice_count = (int)divide_up(workload->end_ms, meter->slice_ms);
    meter->slices = g_new0(Slice, meter->slice_count);
    meter->group_count = (int)groups->len;
    meter->groups = g_new0(GroupMeter, groups->len);
    for (guint i = 0; i < groups->len; i++) {
        const HostGroup *group = groups->pdata[i];

        meter->groups[i].members = g_new(bool, cluster->host_count);
        for (int h = 0; h < cluster->host_count; h++)
            meter->groups[i].members[h] =
                host_selector_matches(&group->hosts, cluster->hosts[h].spec);
    }
    return meter;
}

void meter_free(Meter *meter)
{
    for (int i = 0; i < meter->group_count; i++)
        g_free(meter->groups[i].members);
    g_free(meter->groups);
    g_free(meter->readings);
    g_free(meter->slices);
    g_free(meter);
}

static void read_vms(const SimHost *host, double *of)
{
    for (guint i = 0; i < host->domains->len; i++) {
        const SimDomain *domain = &g_array_index(host->domains, SimDomain, i);
        const SimVm *vm = domain->vm;

        if (domain->state != VM_STOPPED)
            of[READ_ACTIVE] = 1;
        if (domain->state == VM_STOPPED || domain->incoming)
            continue;
        of[READ_DEMAND] += domain->state == VM_RUNNING ? vm->cpu : 0;
        of[READ_USED + RESOURCE_MEMORY] += (double)vm->memory_used_bytes;
        for (Resource r = RESOURCE_MEMORY + 1; r < RESOURCE_COUNT; r++) /* constant in a run */
            of[READ_USED + r] += resources[r].demand(vm->initial);
    }
}

static void read_shares(const SimHost *host, double *of)
{
    int counted = 0;

    of[READ_UP] = 1;
    of[READ_USED + RESOURCE_CPU] = of[READ_DEMAND] + host->initial->cpu_other;
    of[READ_USED + RESOURCE_MEMORY] += (double)host->initial->memory_other_bytes;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double capacity = resources[r].capacity(host->initial->spec);

        if (capacity == 0) {
            of[READ_USED + r] = 0;
            continue;
        }
        of[READ_CAPACITY + r] = capacity;
        of[READ_SHARE + r] = of[READ_USED + r] / capacity;
        of[READ_SHARE_SQUARED + r] = of[READ_SHARE + r] * of[READ_SHARE + r];
        of[READ_LOAD] += of[READ_SHARE + r];
        counted++;
    }
    of[READ_LOAD] /= counted;
    of[READ_LOAD_SQUARED] = of[READ_LOAD] * of[READ_LOAD];
}

static Reading read_host(const SimHost *host)
{
    const HostSpec *spec = host->initial->spec;
    double capacity = resources[RESOURCE_CPU].capacity(spec);
    double demand = host->state == SIM_HOST_UP ? sim_host_demand(host) : 0;
    Reading reading = {0};

    if (host->state == SIM_HOST_OFF || host->state == SIM_HOST_DEAD)
        return reading;
    reading.of[READ_ON] = 1;
    reading.of[READ_WATTS] = host_watts(spec, demand / capacity);
    if (host->state == SIM_HOST_BOOTING)
        return reading;
    read_vms(host, reading.of);
    read_shares(host, reading.of);
    reading.of[READ_OVERLOADED] = demand > capacity ? reading.of[READ_ACTIVE] : 0;
    reading.of[READ_UNSERVED] = MAX(demand - capacity, 0);
    return reading;
}

static void add_reading(Reading *sum, const Reading *reading, double times)
{
    for (Quantity q = 0; q < READ_COUNT; q++)
        sum->of[q] += reading->of[q] * times;
}

static void read_changes(Meter *meter)
{
    const GPtrArray *changed = meter->world->changed;

    for (guint i = 0; i < changed->len; i++) {
        const SimHost *host = changed->pdata[i];
        Reading now = read_host(host);
        Reading change = now;

        add_reading(&change, &meter->readings[host->index], -1);
        meter->readings[host->index] = now;
        add_reading(&meter->sum, &change, 1);
        for (int p = 0; p < meter->group_count; p++) {
            if (meter->groups[p].members[host->index])
                add_reading(&meter->groups[p].sum, &change, 1);
        }
    }
    world_forget_changes(meter->world);
}

/* Returns the root mean square distance of `count` values from `centre`, given their sums. */
static double deviation(double count, double sum, double sum_of_squares, double centre)
{
    return sqrt(MAX((sum_of_squares - 2 * centre * sum) / count + centre * centre, 0));
}

static double balance_factor(const Reading *sum)
{
    double cluster_load = 0;
    int counted = 0;

    if (sum->of[READ_UP] == 0)
        return 0;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (sum->of[READ_CAPACITY + r] > 0) {
            cluster_load += sum->of[READ_USED + r] / sum->of[READ_CAPACITY + r];
            counted++;
        }
    }
    return deviation(sum->of[READ_UP], sum->of[READ_LOAD], sum->of[READ_LOAD_SQUARED],
                     cluster_load / counted);
}

static void run_group(GroupMeter *group, double length_s)
{
    static const struct {
        Resource resource;
        GroupFigure mean, deviation;
    } figures[] = {
        {RESOURCE_CPU, GROUP_CPU_PERCENT, GROUP_CPU_DEVIATION_PERCENT},
        {RESOURCE_MEMORY, GROUP_MEMORY_PERCENT, GROUP_MEMORY_DEVIATION_PERCENT},
    };
    double up = group->sum.of[READ_UP];

    for (size_t i = 0; up > 0 && i < G_N_ELEMENTS(figures); i++) {
        double sum = group->sum.of[READ_SHARE + figures[i].resource];
        double squares = group->sum.of[READ_SHARE_SQUARED + figures[i].resource];

        group->integral.of[figures[i].mean] += 100 * sum / up * length_s;
        group->integral.of[figures[i].deviation] +=
            100 * deviation(up, sum, squares, sum / up) * length_s;
    }
    group->up_s += up > 0 ? length_s : 0;
}

static void run_slices(Meter *meter, int64_t from_ms, int64_t until_ms, double balance)
{
    const double *sum = meter->sum.of;

    while (from_ms < until_ms) {
        int64_t index = from_ms / meter->slice_ms;
        int64_t to_ms = MIN(until_ms, (index + 1) * meter->slice_ms);
        double length_s = seconds(to_ms - from_ms);
        double *of = meter->slices[index].of;

        of[SLICE_KILOWATTS] += sum[READ_WATTS] / 1000 * length_s;
        of[SLICE_HOSTS_ON] += sum[READ_ON] * length_s;
        of[SLICE_DEMAND] += sum[READ_DEMAND] * length_s;
        of[SLICE_HOSTS_OVERLOADED] += sum[READ_OVERLOADED] * length_s;
        of[SLICE_BALANCE_FACTOR] += balance * length_s;
        from_ms = to_ms;
    }
}

void meter_run(Meter *meter, int64_t until_ms)
{
    int64_t now_ms = meter->world->timers->now_ms;
    double scored_s = seconds(until_ms - MAX(now_ms, meter->world->workload->warm_up_ms));

    read_changes(meter);

    double balance = balance_factor(&meter->sum);

    run_slices(meter, now_ms, until_ms, balance);
    if (scored_s <= 0)
        return;
    add_reading(&meter->integral, &meter->sum, scored_s);
    meter->balance_integral += balance * scored_s;
    meter->up_s += meter->sum.of[READ_UP] > 0 ? scored_s : 0;
    for (int i = 0; i < meter->group_count; i++)
        run_group(&meter->groups[i], scored_s);
}

static double least_watts_per_thread(const Snapshot *cluster)
{
    double least = INFINITY;

    for (int i = 0; i < cluster->host_count; i++) {
        const HostSpec *spec = cluster->hosts[i].spec;

        least = MIN(least, host_watts(spec, 1) / resources[RESOURCE_CPU].capacity(spec));
    }
    return least;
}

static void score_load(const Meter *meter, Score *score)
{
    const Workload *workload = meter->world->workload;
    const double *integral = meter->integral.of;
    double scored_s = seconds(workload->end_ms - workload->warm_up_ms);
    double floor_joules = integral[READ_DEMAND] * least_watts_per_thread(workload->cluster);

    score->of[SCORE_ENERGY_KWH] = integral[READ_WATTS] / JOULES_PER_KWH;
    score->of[SCORE_X_FLOOR] = ratio(integral[READ_WATTS], floor_joules);
    score->of[SCORE_OVERLOAD_PERCENT] =
        100 * ratio(integral[READ_OVERLOADED], integral[READ_ACTIVE]);
    score->of[SCORE_UNSERVED_PERCENT] =
        100 * ratio(MAX(integral[READ_UNSERVED], 0), integral[READ_DEMAND]);
    score->of[SCORE_HOSTS_ON] = integral[READ_ON] / scored_s;
    score->of[SCORE_HOSTS_ACTIVE] = integral[READ_ACTIVE] / scored_s;
    score->of[SCORE_BALANCE_FACTOR] = ratio(meter->balance_integral, meter->up_s);
}

static void score_groups(const Meter *meter, Score *score)
{
    score->groups = g_new(GroupScore, meter->group_count);
    for (int i = 0; i < meter->group_count; i++) {
        for (GroupFigure f = 0; f < GROUP_FIGURE_COUNT; f++)
            score->groups[i].of[f] = ratio(meter->groups[i].integral.of[f], meter->groups[i].up_s);
    }
}

static void score_slices(const Meter *meter, Score *score)
{
    int64_t end_ms = meter->world->workload->end_ms;

    score->slice_ms = meter->slice_ms;
    score->slice_count = meter->slice_count;
    score->slices = g_new(Slice, meter->slice_count);
    for (int i = 0; i < meter->slice_count; i++) {
        double length_s = seconds(MIN(meter->slice_ms, end_ms - i * meter->slice_ms));

        for (SliceFigure f = 0; f < SLICE_FIGURE_COUNT; f++)
            score->slices[i].of[f] = meter->slices[i].of[f] / length_s;
    }
}

static void score_actions(const World *world, Score *score)
{
    const Snapshot *cluster = world->workload->cluster;
    g_autofree int *moves = g_new0(int, cluster->vm_count);

    for (guint i = 0; i < world->actions->len; i++) {
        const ActionRecord *action = &g_array_index(world->actions, ActionRecord, i);

        if (action->type == ACTION_MIGRATE)
            score->slices[action->began_ms / score->slice_ms].of[SLICE_MIGRATIONS]++;
        if (action->began_ms < world->workload->warm_up_ms)
            continue;
        score->of[SCORE_FENCES] += action->type == ACTION_FENCE;
        score->of[SCORE_POWER_OFFS] += action->type == ACTION_POWER_OFF;
        score->of[SCORE_POWER_ONS] += action_kinds[action->type].power == POWER_CHANGE_ON;
        if (action->type != ACTION_MIGRATE)
            continue;
        moves[action->vm]++;
        score->of[SCORE_MIGRATIONS]++;
        score->of[SCORE_MOST_MOVES] = MAX(score->of[SCORE_MOST_MOVES], moves[action->vm]);
        score->of[SCORE_COPIED_TIB] += (double)cluster->vms[action->vm].spec->memory_bytes / TIB;
    }
    score->of[SCORE_MOVES_PER_VM] = ratio(score->of[SCORE_MIGRATIONS], cluster->vm_count);
}

static void score_waits(const World *world, Score *score)
{
    const Workload *workload = world->workload;
    int64_t total_ms = 0;
    int64_t longest_ms = 0;
    int requests = 0;
    int undecided = 0;
    int started = 0;

    for (int i = 0; i < workload->cluster->vm_count; i++) {
        const SimVm *vm = &world->vms[i];
        int64_t arrives_ms = g_array_index(workload->schedules, VmSchedule, i).arrives_ms;
        int64_t max_wait_ms = vm->initial->max_wait_ms;

        if (vm->initial->host != NO_HOST || arrives_ms < workload->warm_up_ms)
            continue;
        requests++;
        if (vm->started_ms == NOT_STARTED) {
            undecided += max_wait_ms != INT64_MAX && max_wait_ms >= workload->end_ms - arrives_ms;
            continue;
        }
        started++;
        total_ms += vm->started_ms - arrives_ms;
        longest_ms = MAX(longest_ms, vm->started_ms - arrives_ms);
    }
    score->of[SCORE_REQUESTS] = requests > 0 ? requests : NAN;
    score->of[SCORE_STARTED_PERCENT] = 100 * ratio(started, requests - undecided);
    score->of[SCORE_MEAN_WAIT_S] = ratio(seconds(total_ms), started);
    score->of[SCORE_MAX_WAIT_S] = started > 0 ? seconds(longest_ms) : NAN;
    score->of[SCORE_CONTAINERS_PERCENT] =
        100 * ratio(world->containers_placed, workload->containers->len);
}

static void score_outages(const World *world, Score *score)
{
    const Workload *workload = world->workload;

    for (guint i = 0; i < world->outages->len; i++) {
        const Outage *outage = &g_array_index(world->outages, Outage, i);
        double down_s = seconds(MIN(outage->until_ms, workload->end_ms) -
                                MAX(outage->from_ms, workload->warm_up_ms));

        if (down_s < 0)
            continue;
        score->of[SCORE_RESTARTS] += outage->restarted;
        score->of[SCORE_LEFT_DOWN] += outage->until_ms == FOREVER;
        score->of[SCORE_DOWNTIME_S] += down_s;
        score->of[SCORE_MAX_DOWNTIME_S] = MAX(score->of[SCORE_MAX_DOWNTIME_S], down_s);
    }
    for (ScoreFigure f = SCORE_FENCES; workload->failures->len == 0 && f <= SCORE_MAX_DOWNTIME_S;
         f++)
        score->of[f] = NAN;
}

Score *meter_score(const Meter *meter)
{
    Score *score = g_new0(Score, 1);

    score_load(meter, score);
    score_groups(meter, score);
    score_slices(meter, score);
    score_actions(meter->world, score);
    score_waits(meter->world, score);
    score_outages(meter->world, score);
    return score;
}
