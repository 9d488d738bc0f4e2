/* The routes that read the load history, on a thread and with their own connection. */
#include "base/units.h"
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"
#include "daemon/api/params.h"
#include "daemon/load/recorder.h"
#include "daemon/load/series_index.h"

#include <math.h>

#define DEFAULT_PERIOD_MS DAY_MS
#define MAX_STEP_MS (366 * DAY_MS)
#define DEFAULT_POINTS 500
#define MAX_POINTS 5000
#define PAGE_ROWS 50000 /* A page ends with the frame that reaches either limit. */
#define PAGE_FRAMES 1000
#define WATT_MS_PER_KWH 3.6e9

struct Lookup {
    const CallJob *job;
    sqlite3 *archive;
    ArchiveQuery query;
    ArchiveExtent extent;
};

static bool read_step(const json_t *params, int64_t *step_ms, GError **error)
{
    const char *text = json_get_text(params, "step");

    if (!text || (units_parse_duration(text, step_ms, NULL) && *step_ms >= SECOND_MS &&
                  *step_ms <= MAX_STEP_MS && *step_ms % SECOND_MS == 0))
        return true;
    return error_set(error, ERROR_INVALID,
                     "step: expected whole seconds from 1s to 366d, such as 5m, not \"%s\"", text);
}

/* The step defaults to the finest resolution that is still stored for the whole period. */
static bool read_period(Lookup *lookup, FrameKind kind, GError **error)
{
    const json_t *params = lookup->job->params;
    ArchiveQuery *query = &lookup->query;

    *query = (ArchiveQuery){.kind = kind, .until_ms = g_get_real_time() / 1000};
    if (!params_time(params, "until", &query->until_ms, error))
        return false;
    query->since_ms = query->until_ms - DEFAULT_PERIOD_MS;
    if (!params_time(params, "since", &query->since_ms, error) ||
        !read_step(params, &query->step_ms, error))
        return false;
    if (query->since_ms >= query->until_ms)
        return error_set(error, ERROR_INVALID, "since: expected a time before %s",
                         json_get_text(params, "until") ? "until" : "now");
    query->since_ms = MAX(query->since_ms, SECOND_MS);
    if (!archive_extent(lookup->archive, query, &lookup->extent, error))
        return false;
    if (query->step_ms == 0)
        query->step_ms = lookup->extent.longest_span_ms;
    if (query->step_ms == 0)
        query->step_ms = recorder_step_ms(lookup->job->config);
    return true;
}

static json_t *encode_period(int64_t since_ms, int64_t until_ms, int64_t step_ms)
{
    return json_pack("{s:o, s:o, s:o}", "since", json_from_time(since_ms), "until",
                     json_from_time(until_ms), "step_s", encode_duration(step_ms));
}

static json_t *encode_span(const Frame *frame)
{
    return json_pack("{s:o, s:o, s:o}", "time", json_from_time(frame->start_ms), "span_s",
                     encode_duration(frame->span_ms), "recorded_s",
                     encode_duration(frame->recorded_ms));
}

static json_t *encode_value(const Frame *frame, guint row, int column)
{
    double value = frame_value(frame, row, column);

    if (frame_columns[frame->kind][column].quantum >= 1 && !isnan(value))
        return json_integer(llround(value));
    return json_from_rounded(value);
}

static json_t *encode_point(const Frame *frame)
{
    const FrameColumn *columns = frame_columns[frame->kind];
    json_t *point = encode_span(frame);

    for (int i = 0; columns[i].name; i++) {
        if (frame->kind != FRAME_VMS || i != OF_VM_HOST)
            json_object_set_new(point, columns[i].name, encode_value(frame, 0, i));
    }
    return point;
}

static json_t *total_kwh(const json_t *points, const char *watts_key)
{
    double watt_ms = 0;

    JSON_EACH (point, points)
        watt_ms +=
            json_get_number(point, watts_key) * json_get_number(point, "recorded_s") * SECOND_MS;
    return json_from_rounded(watt_ms / WATT_MS_PER_KWH);
}

static bool limit_points(Lookup *lookup, GError **error)
{
    ArchiveQuery *query = &lookup->query;
    int64_t length_ms = lookup->extent.end_ms - lookup->extent.first_ms;

    if (!json_get_text(lookup->job->params, "step"))
        query->step_ms *= 1 + length_ms / query->step_ms / DEFAULT_POINTS;
    if (length_ms / query->step_ms <= MAX_POINTS)
        return true;
    return error_set(error, ERROR_INVALID, "step: %s gives more than the limit of %d points",
                     units_duration(query->step_ms).text, MAX_POINTS);
}

static bool choose_series(Lookup *lookup, GError **error)
{
    const char *host = json_get_text(lookup->job->params, "host");
    const char *vm = json_get_text(lookup->job->params, "vm");
    FrameKind kind = vm ? FRAME_VMS : FRAME_HOSTS;

    if (host && vm)
        return error_set(error, ERROR_INVALID, "expected host or vm, but not both");
    if (!host && !vm)
        return read_period(lookup, FRAME_CLUSTER, error);
    if (!read_period(lookup, kind, error))
        return false;
    lookup->query.only_id = series_index_find(lookup->archive, kind, vm ? vm : host, error);
    return lookup->query.only_id != 0;
}

json_t *load_query_series(Lookup *lookup, GError **error)
{
    ArchiveQuery *query = &lookup->query;

    if (!choose_series(lookup, error) || !limit_points(lookup, error))
        return NULL;

    g_autoptr(json_t) answer = encode_period(query->since_ms, query->until_ms, query->step_ms);
    g_autoptr(json_t) points = json_array();
    for (;;) {
        g_autoptr(Frame) frame = NULL;

        if (!archive_next(lookup->archive, query, &frame, error))
            return NULL;
        if (!frame)
            break;
        if (frame_length(frame) > 0)
            json_array_append_new(points, encode_point(frame));
    }
    if (query->kind != FRAME_VMS)
        json_object_set_new(answer, "used_kwh", total_kwh(points, "watts"));
    if (query->kind == FRAME_CLUSTER)
        json_object_set_new(answer, "saved_kwh", total_kwh(points, "saved_watts"));
    json_object_set(answer, "points", points);
    return g_steal_pointer(&answer);
}

static bool add_names(const Lookup *lookup, json_t *answer, const char *key, FrameKind kind,
                      GError **error)
{
    json_t *names = series_index_list(lookup->archive, kind, lookup->query.since_ms,
                                      lookup->query.until_ms, error);

    return names && json_object_set_new(answer, key, names) == 0;
}

json_t *load_query_names(Lookup *lookup, GError **error)
{
    if (!read_period(lookup, FRAME_VMS, error))
        return NULL;

    g_autoptr(json_t) answer =
        encode_period(lookup->extent.first_ms, MIN(lookup->extent.end_ms, lookup->query.until_ms),
                      lookup->query.step_ms);
    if (!add_names(lookup, answer, "hosts", FRAME_HOSTS, error) ||
        !add_names(lookup, answer, "vms", FRAME_VMS, error))
        return NULL;
    return g_steal_pointer(&answer);
}

static json_t *encode_columns(FrameKind kind)
{
    json_t *names = json_pack("[s]", "id");

    for (const FrameColumn *column = frame_columns[kind]; column->name; column++)
        json_array_append_new(names, json_string(column->name));
    return names;
}

static json_t *encode_frame(const Frame *frame)
{
    json_t *object = encode_span(frame);
    json_t *rows = json_array();

    for (guint i = 0; i < frame_length(frame); i++) {
        json_t *row = json_pack("[I]", (json_int_t)frame_id(frame, i));

        for (int k = 0; frame_columns[frame->kind][k].name; k++)
            json_array_append_new(row, encode_value(frame, i, k));
        json_array_append_new(rows, row);
    }
    json_object_set_new(object, "rows", rows);
    return object;
}

json_t *load_query_frames(Lookup *lookup, GError **error)
{
    ArchiveQuery *query = &lookup->query;
    bool of_hosts = json_has_text(lookup->job->params, "of", "hosts");
    g_autoptr(json_t) frames = json_array();

    if (!of_hosts && !json_has_text(lookup->job->params, "of", "vms")) {
        error_set(error, ERROR_INVALID, "of: expected hosts or vms");
        return NULL;
    }
    if (!read_period(lookup, of_hosts ? FRAME_HOSTS : FRAME_VMS, error))
        return NULL;
    for (guint rows = 0; rows < PAGE_ROWS && json_array_size(frames) < PAGE_FRAMES;) {
        g_autoptr(Frame) frame = NULL;

        if (!archive_next(lookup->archive, query, &frame, error))
            return NULL;
        if (!frame) {
            query->since_ms = query->until_ms;
            break;
        }
        rows += frame_length(frame);
        json_array_append_new(frames, encode_frame(frame));
    }
    return json_pack("{s:o, s:O, s:o}", "columns", encode_columns(query->kind), "frames", frames,
                     "next",
                     json_from_time(query->since_ms < query->until_ms ? query->since_ms : 0));
}

static Reply answer(CallJob *job)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = archive_path(job->config->state_dir);
    g_autoptr(sqlite3) archive = archive_open_reader(path, &error);
    json_t *value =
        archive ? job->route->load(&(Lookup){.job = job, .archive = archive}, &error) : NULL;

    return value ? reply_json(value) : reply_error(error);
}

void handle_load(Call *call)
{
    call_offload(call, answer, false);
}
