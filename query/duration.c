#include "query/duration.h"

#include "model/migration_time.h"

#define SECONDS_PER_MOVE 2  /* for the checks, starting QEMU and the switch-over */
#define MAX_DIRTY_SHARE 0.8 /* auto-converge slows a VM that dirties its memory any faster */

/* Follows the executor, which begins each move in turn as soon as the limits let it. */
typedef struct {
    const Snapshot *snapshot;
    GArray **ends;    /* of double, ascending: when moves end, for each host and then the cluster */
    double *booted_s; /* for each host */
    double *sent_s;   /* for each host: the time that its link is busy */
    PlanDuration total;
} Schedule;

static double free_from_s(const GArray *ends, int limit)
{
    return (int)ends->len < limit ? 0 : g_array_index(ends, double, ends->len - (guint)limit);
}

static void add_end(GArray *ends, double end_s)
{
    guint place = ends->len;

    while (place > 0 && g_array_index(ends, double, place - 1) > end_s)
        place--;
    g_array_insert_val(ends, place, end_s);
}

static double memory_to_copy(const Vm *vm, double bytes_per_s)
{
    double dirty = vm->state == VM_RUNNING && !isnan(vm->dirty_bytes_per_s)
                       ? fmin(vm->dirty_bytes_per_s / bytes_per_s, MAX_DIRTY_SHARE)
                       : 0;

    return vm->state == VM_STOPPED ? 0 : (double)vm->memory_used_bytes / (1 - dirty);
}

static void add_move(Schedule *schedule, const Vm *vm, int from, int to)
{
    const Snapshot *snapshot = schedule->snapshot;
    const MigrationSettings *limits = &snapshot->settings->migration;
    GArray *queues[] = {schedule->ends[from], schedule->ends[to],
                        schedule->ends[snapshot->host_count]};
    double rate = migration_rate(snapshot, from, to);
    double memory_bytes = memory_to_copy(vm, rate);
    double bytes = memory_bytes + (double)local_disks_data_bytes(vm->local_disks);
    double link = (double)snapshot->hosts[from].spec->network_bytes_per_s;
    bool measured = migration_measured_rate(snapshot, from, to) > 0;
    double end_s = fmax(schedule->booted_s[to], free_from_s(queues[2], limits->per_cluster));

    for (int i = 0; i < 2; i++)
        end_s = fmax(end_s, free_from_s(queues[i], limits->per_host));
    end_s += SECONDS_PER_MOVE + memory_bytes / rate + migration_disk_seconds(snapshot, vm, rate);

    /* Moves that run at once share their source's link, as those that were measured did too. */
    if (!measured && (link > 0 || limits->bandwidth_bytes_per_s == 0))
        schedule->sent_s[from] += bytes / (link > 0 ? link : DEFAULT_MIGRATION_BYTES_PER_S);
    end_s = fmax(end_s, schedule->sent_s[from]);
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        add_end(queues[i], end_s);
    schedule->total.seconds = fmax(schedule->total.seconds, end_s);
    schedule->total.bytes = (int64_t)fmin((double)schedule->total.bytes + bytes, (double)PIB);
    schedule->total.measured &= measured || bytes == 0;
}

PlanDuration plan_duration(const Plan *plan, Cause cause, const bool *from)
{
    const Snapshot *snapshot = plan->snapshot;
    g_autoptr(GPtrArray) ends = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree double *booted_s = g_new0(double, snapshot->host_count);
    g_autofree double *sent_s = g_new0(double, snapshot->host_count);

    for (int i = 0; i <= snapshot->host_count; i++)
        g_ptr_array_add(ends, g_array_new(false, false, sizeof(double)));

    Schedule schedule = {snapshot, (GArray **)ends->pdata, booted_s, sent_s, {.measured = true}};

    for (const Vm *vm = snapshot->vms; vm < snapshot->vms + snapshot->vm_count; vm++) {
        if (vm->host != NO_HOST && from[vm->host] && vm->migrating_to != NO_HOST)
            add_move(&schedule, vm, vm->host, vm->migrating_to);
    }
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (action->type == ACTION_POWER_ON)
            booted_s[action->to] =
                (double)snapshot->hosts[action->to].spec->boot_time_ms / SECOND_MS;
        else if (action->type == ACTION_MIGRATE && action->cause == cause)
            add_move(&schedule, &snapshot->vms[action->vm], action->from, action->to);
    }
    return schedule.total;
}
