/* GET /v1/capacity, which reads both a snapshot and the load history, on a thread. */
#include "query/capacity.h"

#include "base/log.h"
#include "base/units.h"
#include "daemon/api/handlers.h"
#include "daemon/load/archive.h"

static bool read_hours(const DaemonConfig *config, GArray *hours, GError **error)
{
    static const int columns[TOTAL_COUNT] = {
        [TOTAL_CPU] = OF_CLUSTER_VM_CPU,
        [TOTAL_MEMORY] = OF_CLUSTER_VM_MEMORY,
        [TOTAL_ALLOCATED] = OF_CLUSTER_ALLOCATED,
    };
    g_autofree char *path = archive_path(config->state_dir);
    g_autoptr(sqlite3) archive = archive_open_reader(path, error);
    int64_t now_ms = g_get_real_time() / 1000;
    ArchiveQuery query = {FRAME_CLUSTER, now_ms - GROWTH_MOST_DAYS * DAY_MS, now_ms, HOUR_MS, 0};

    for (;;) {
        g_autoptr(Frame) frame = NULL;

        if (!archive || !archive_next(archive, &query, &frame, error))
            return false;
        if (!frame)
            return true;

        HourlyLoad hour = {.wall_ms = frame->start_ms};

        for (LoadTotal t = 0; t < TOTAL_COUNT; t++)
            hour.of[t] = frame_length(frame) > 0 ? frame_value(frame, 0, columns[t]) : NAN;
        g_array_append_val(hours, hour);
    }
}

static Reply answer(CallJob *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) hours = g_array_new(false, false, sizeof(HourlyLoad));

    /* Only the trend needs the history, so the rest is answered without it. */
    if (!read_hours(job->config, hours, &error)) {
        log_warning("capacity is shown without a trend: %s", error->message);
        g_clear_error(&error);
        g_array_set_size(hours, 0);
    }

    json_t *value = query_capacity(job->snapshot, hours, job->params, &error);
    return value ? reply_json(value) : reply_error(error);
}

void handle_capacity(Call *call)
{
    call_offload(call, answer, true);
}
