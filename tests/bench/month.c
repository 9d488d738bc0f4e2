/*
 * A month of dry-run in virtual time, with the daemon's own controller, state file and load
 * history, and VMs that come and go.
 *
 *     month EMPTY_DIRECTORY
 *
 * After each day it prints the day and then bytes: the heap in use, state.db and load.db.
 */
#include "base/log.h"
#include "base/units.h"
#include "daemon/load/archive_writer.h"
#include "daemon/store/state_db.h"
#include "policies/policies.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DAYS 30
#define HOSTS 10
#define VMS_EACH 20
#define START_WALL_MS (20000 * DAY_MS)
#define REPORT_MS (MINUTE_MS * 5 / 2)
#define REPLACE_ONE_MS (10 * MINUTE_MS)
#define KEEP_MS (14 * DAY_MS)

typedef struct {
    const char *state_dir;
    ControlConfig *control;
    Controller *controller;
    StateDb *db;
    WriteBatch *batch;
    ArchiveWriter *writer;
    Instant now;
    VmSpec *vms[HOSTS][VMS_EACH];
    int vms_made;
} Month;

static Effects *step(Month *month, Event event)
{
    Effects *effects = effects_new();

    event.at = month->now;
    controller_step(month->controller, &event, effects, NULL);
    write_batch_add(month->batch, effects->records, effects->history);
    return effects;
}

static void tick(Month *month)
{
    g_autoptr(Effects) effects = step(month, (Event){.type = EVENT_TICK});

    for (guint i = 0; i < effects->commands->len; i++) {
        const Command *command = effects->commands->pdata[i];

        g_assert(command->type == COMMAND_PLAN);

        g_autoptr(Plan) plan = planner_plan(command->plan.snapshot, command->plan.policy);
        effects_free(
            step(month, (Event){.type = EVENT_PLANNED, .id = command->id, .planned.plan = plan}));
    }
}

static void replace_vm(Month *month, int host, int place)
{
    g_autofree char *name = g_strdup_printf("vm%d", month->vms_made++);
    VmSpec *spec = vm_spec_new(name);

    spec->uuid = g_uuid_string_random();
    spec->vcpus = 4;
    spec->memory_bytes = 8 * GIB;
    vm_spec_unref(month->vms[host][place]);
    month->vms[host][place] = spec;
}

/* Each host has its own busy time of day, at which it is overloaded. */
static void report_host(Month *month, int host)
{
    const HostConfig *config = &g_array_index(month->control->hosts, HostConfig, host);
    double phase = 2 * G_PI * ((double)month->now.ms / DAY_MS + (double)host / HOSTS);
    g_autoptr(Report) report = report_new();

    report->sampled_ms = month->now.ms;
    report->span_ms = report->interval_ms = REPORT_MS;
    report->cpu_used = 0;
    for (int i = 0; i < VMS_EACH; i++) {
        VmSample *vm = report_add_vm(report, month->vms[host][i], VM_RUNNING);

        vm->cpu_used = (1.6 + sin(phase)) * g_random_double_range(0.7, 1.3);
        vm->memory_used_bytes = 4 * GIB;
        report->cpu_used += vm->cpu_used;
    }
    effects_free(step(month, (Event){.type = EVENT_REPORT,
                                     .reported.host = config->spec->name,
                                     .reported.report = report}));
}

static bool record_load(Month *month, GError **error)
{
    int64_t window_ms = month->control->settings->window_ms;

    if (month->now.ms % window_ms != 0)
        return true;

    g_autoptr(Readings) readings = readings_take(month->controller, month->now);
    return archive_writer_write(month->writer, readings, month->now.wall_ms - window_ms, window_ms,
                                &(Retention){KEEP_MS, KEEP_MS, GIB}, error);
}

/* Writes hourly, which saves disk writes and gives the same rows. */
static bool store_changes(Month *month, GError **error)
{
    if (month->now.ms % HOUR_MS != 0)
        return true;
    if (!state_db_write(month->db, month->batch, month->now, error))
        return false;
    write_batch_free(month->batch);
    month->batch = write_batch_new();
    return state_db_prune(month->db, KEEP_MS, month->now, error);
}

static int64_t file_bytes(const Month *month, const char *name)
{
    g_autofree char *path = g_build_filename(month->state_dir, name, NULL);
    struct stat file = {0};

    stat(path, &file);
    return file.st_size;
}

static void print_sizes(const Month *month)
{
    struct mallinfo2 heap = mallinfo2();

    printf("%" PRId64 " %zu %" PRId64 " %" PRId64 "\n", month->now.ms / DAY_MS,
           heap.uordblks + heap.hblkhd,
           file_bytes(month, "state.db") + file_bytes(month, "state.db-wal"),
           file_bytes(month, "load.db") + file_bytes(month, "load.db-wal"));
}

static bool begin(Month *month, char *directory, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GArray) records = record_array_new();
    ControlConfig *control = control_config_new(settings, policies_find(settings->policy, NULL));

    *month = (Month){
        .state_dir = directory,
        .control = control,
        .batch = write_batch_new(),
        .writer = archive_writer_new(directory, 0),
        .now.wall_ms = START_WALL_MS,
    };
    for (int host = 0; host < HOSTS; host++) {
        g_autofree char *name = g_strdup_printf("h%d", host);
        g_autoptr(HostSpec) spec = host_spec_new(name);

        spec->cpus = 64;
        spec->memory_bytes = 512 * GIB;
        control_config_add_host(control, spec);
        for (int place = 0; place < VMS_EACH; place++)
            replace_vm(month, host, place);
    }
    month->controller = controller_new(control, month->now);
    month->db = state_db_open(directory, records, error);
    return month->db;
}

static bool run(Month *month, GError **error)
{
    while (month->now.ms < DAYS * DAY_MS) {
        month->now.ms += REPORT_MS;
        month->now.wall_ms += REPORT_MS;
        if (month->now.ms % REPLACE_ONE_MS == 0)
            replace_vm(month, g_random_int_range(0, HOSTS), g_random_int_range(0, VMS_EACH));
        for (int host = 0; host < HOSTS; host++)
            report_host(month, host);
        tick(month);
        if (!record_load(month, error) || !store_changes(month, error))
            return false;
        if (month->now.ms % DAY_MS == 0)
            print_sizes(month);
    }
    return true;
}

int main(int argc, char **argv)
{
    static Month month;
    g_autoptr(GError) error = NULL;

    log_init("month", false);
    g_random_set_seed(1);
    if (argc != 2) {
        log_error("usage: month EMPTY_DIRECTORY");
        return EXIT_USAGE;
    }
    if (begin(&month, argv[1], &error) && run(&month, &error))
        return EXIT_SUCCESS;
    log_error("%s", error->message);
    return EXIT_FAILURE;
}
