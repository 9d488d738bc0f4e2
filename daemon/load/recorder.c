#include "daemon/load/recorder.h"

#include "base/log.h"
#include "base/strings.h"
#include "base/units.h"
#include "daemon/load/archive_writer.h"

#define MAX_TIER_BYTES (512 * MIB)
#define RESERVE_BYTES (256 * MIB)
#define RECONNECT_MS MINUTE_MS /* After a start, agents get this long to reconnect. */
#define LATE_MS 20             /* Keeps the timer from firing early by the wall clock. */
#define STOP_GRACE_MS 200      /* A write that is cut short is rolled back. */

struct Recorder {
    Loop *loop;
    Workers *workers;
    ArchiveWriter *writer; /* The worker thread owns it while `writing`. */
    bool writing;
    uv_timer_t timer;
    int64_t started_ms;
    char *problem; /* the one that was logged last, or NULL */
};

typedef struct {
    Recorder *recorder; /* for the loop's thread only */
    ArchiveWriter *writer;
    Readings *readings;
    int64_t start_ms;
    int64_t span_ms;
    Retention retention;
} Entry;

int64_t recorder_step_ms(const DaemonConfig *config)
{
    return MAX(config->control->settings->window_ms / SECOND_MS, 1) * SECOND_MS;
}

static bool write_entry(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Entry *entry = data;
    g_autoptr(Readings) readings = g_steal_pointer(&entry->readings);

    return archive_writer_write(entry->writer, readings, entry->start_ms, entry->span_ms,
                                &entry->retention, error);
}

static void on_written(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    Recorder *recorder = ((Entry *)data)->recorder;
    const char *problem = error ? error->message : NULL;

    recorder->writing = false;
    if (g_strcmp0(problem, recorder->problem) == 0)
        return;
    if (problem)
        log_warning("load history is not being recorded: %s", problem);
    else
        log_info("load history is being recorded again");
    replace_text(&recorder->problem, problem);
}

static void entry_free(void *data)
{
    g_clear_pointer(&((Entry *)data)->readings, readings_free);
    g_free(data);
}

static void record(Recorder *recorder)
{
    const DaemonConfig *config = loop_config(recorder->loop);
    Instant now = loop_now(recorder->loop);
    int64_t step_ms = recorder_step_ms(config);

    if (recorder->writing || now.ms - recorder->started_ms < MIN(step_ms, RECONNECT_MS))
        return;

    Entry entry = {
        .recorder = recorder,
        .writer = recorder->writer,
        .readings = readings_take(loop_controller(recorder->loop), now),
        .start_ms = now.wall_ms - now.wall_ms % step_ms - step_ms,
        .span_ms = step_ms,
        .retention = {config->keep_load_ms, MAX(config->keep_load_ms, config->keep_history_ms),
                      MAX_TIER_BYTES},
    };
    recorder->writing = true;
    workers_submit(recorder->workers, &(JobSpec){.work = write_entry,
                                                 .done = on_written,
                                                 .release = entry_free,
                                                 .data = g_memdup2(&entry, sizeof entry)});
}

static void on_timer(uv_timer_t *timer)
{
    recorder_schedule(timer->data);
    record(timer->data);
}

/* Frames start at multiples of the step. */
void recorder_schedule(Recorder *recorder)
{
    int64_t step_ms = recorder_step_ms(loop_config(recorder->loop));

    uv_update_time(recorder->timer.loop);

    int64_t wait_ms = step_ms - loop_now(recorder->loop).wall_ms % step_ms;
    uv_timer_start(&recorder->timer, on_timer, wait_ms + LATE_MS, 0);
}

Recorder *recorder_start(Loop *loop)
{
    Recorder *recorder = g_new0(Recorder, 1);

    recorder->loop = loop;
    recorder->workers = workers_new(loop_uv(loop), 1, 1);
    recorder->writer = archive_writer_new(loop_config(loop)->state_dir, RESERVE_BYTES);
    recorder->started_ms = loop_now(loop).ms;
    uv_timer_init(loop_uv(loop), &recorder->timer);
    recorder->timer.data = recorder;
    recorder_schedule(recorder);
    return recorder;
}

static void on_closed(uv_handle_t *handle)
{
    Recorder *recorder = handle->data;

    g_free(recorder->problem);
    g_free(recorder);
}

bool recorder_stop(Recorder *recorder)
{
    bool idle = workers_close(recorder->workers, STOP_GRACE_MS);

    if (idle)
        archive_writer_free(recorder->writer);
    uv_close((uv_handle_t *)&recorder->timer, on_closed);
    return idle;
}
