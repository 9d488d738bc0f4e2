#include "sim/trace.h"

#include <string.h>

#include "base/error.h"
#include "sim/csv.h"
#include "sim/trace_checks.h"
#include "sim/trace_formats.h"

#define MAX_BYTES (2 * GIB)
#define MAX_JSON_BYTES (128 * MIB) /* it is parsed whole, which takes several times as much */

/* A smaller time is treated as relative to an arbitrary start, not to 1970. */
#define FIRST_DATE_MS (3650 * DAY_MS)

#define WARM_UP_MS HOUR_MS
#define MIN_RUN_FOR_WARM_UP_MS (3 * HOUR_MS)

/* Returns where the file's JSON begins, or -1 if it has none. */
static long find_json(FILE *stream)
{
    char start[256] = "";
    const char *text = start;

    if (fread(start, 1, sizeof start - 1, stream) > 0 && g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    return g_regex_match_simple("^\\s*(\\{\\s*[\"}]|\\[\\s*[]{])", text, G_REGEX_RAW, 0)
               ? text - start
               : -1;
}

static bool read_rows(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                      GError **error)
{
    long json_at = find_json(stream);
    off_t bytes = fseeko(stream, 0, SEEK_END) == 0 ? ftello(stream) : 0;

    trace_rows_begin_file(rows, name, json_at >= 0);
    if (json_at >= 0 && bytes > MAX_JSON_BYTES)
        return error_set(
            error, ERROR_INVALID,
            "%s: larger than the limit of %s for JSON; query shorter periods, and give "
            "each file",
            name, units_size(MAX_JSON_BYTES).text);
    if (fseeko(stream, MAX(json_at, 0), SEEK_SET) != 0)
        return error_set(error, ERROR_INVALID, "%s: cannot read it again", name);
    return json_at >= 0 ? trace_prometheus_read(rows, name, stream, figure, error)
                        : trace_csv_read(rows, name, stream, figure, error);
}

static bool has_load(const DemandChange *demand)
{
    return !isnan(demand->cpu) || demand->memory_bytes >= 0;
}

bool trace_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure, GError **error)
{
    guint first = rows->rows->len;

    if (!read_rows(rows, name, stream, figure, error))
        return false;
    for (guint i = first; i < rows->rows->len; i++) {
        if (has_load(&g_array_index(rows->rows, TraceRow, i).demand))
            return true;
    }
    if (rows->rows->len > first)
        return error_set(error, ERROR_INVALID, "%s: every value is a gap", name);
    if (g_hash_table_size(rows->skipped) > 0)
        return error_set(error, ERROR_INVALID, "%s: none of its VMs is in the cluster", name);
    return error_set(error, ERROR_INVALID,
                     "%s: no rows; expected the header time,vm,cpu_used and a row for each sample",
                     name);
}

bool trace_load(TraceRows *rows, const char *path, TraceFigure figure, GError **error)
{
    g_autoptr(FILE) stream = csv_open(path, MAX_BYTES, WORKLOAD_MAX_DEMANDS, error);

    return stream && trace_read(rows, path, stream, figure, error);
}

static bool conflict(const DemandChange *a, const DemandChange *b)
{
    return (!isnan(a->cpu) && !isnan(b->cpu) && a->cpu != b->cpu) ||
           (a->memory_bytes >= 0 && b->memory_bytes >= 0 && a->memory_bytes != b->memory_bytes);
}

static bool refuse_conflict(const TraceRows *rows, const TraceRow *row, const TraceRow *earlier,
                            GError **error)
{
    g_autofree char *place = trace_rows_place(rows, earlier, row);
    bool is_json = g_array_index(rows->files, TraceFile, row->file).is_json;

    return trace_rows_fail(rows, row, error, "%s gives %s another load for this time%s", place,
                           rows->cluster->vms[row->demand.vm].spec->name,
                           is_json ? "; query one series for each VM, as in sum by (domain) (...)"
                                   : "");
}

/* Leaves one of the sorted rows for each VM and time. CPU and memory may come in two. */
static bool merge_rows(TraceRows *rows, GError **error)
{
    TraceRow *all = (void *)rows->rows->data;
    guint kept = 1;

    for (guint i = 1; i < rows->rows->len; i++) {
        DemandChange *last = &all[kept - 1].demand;

        if (demand_change_compare(last, &all[i].demand) != 0) {
            all[kept++] = all[i];
            continue;
        }
        if (conflict(last, &all[i].demand))
            return refuse_conflict(rows, &all[i], &all[kept - 1], error);
        last->cpu = fmax(last->cpu, all[i].demand.cpu);
        last->memory_bytes = MAX(last->memory_bytes, all[i].demand.memory_bytes);
    }
    g_array_set_size(rows->rows, kept);
    return true;
}

/* Fills the gaps in CPU, and counts time from the first row. */
static void take_demands(const GArray *rows, Workload *workload)
{
    const Snapshot *cluster = workload->cluster;
    g_autofree double *cpu = g_new(double, cluster->vm_count);
    int64_t first_ms = g_array_index(rows, TraceRow, 0).demand.at_ms;

    for (int i = 0; i < cluster->vm_count; i++)
        cpu[i] = cluster->vms[i].cpu_used;
    for (guint i = 0; i < rows->len; i++) {
        DemandChange demand = g_array_index(rows, TraceRow, i).demand;

        demand.at_ms -= first_ms;
        demand.cpu = cpu[demand.vm] = isnan(demand.cpu) ? cpu[demand.vm] : demand.cpu;
        g_array_append_val(workload->demands, demand);
    }
}

static int compare_ms(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

/*
 * The usual time between a VM's rows in one file. Gaps make many intervals too long and jitter a
 * few too short, so this takes the 10th percentile.
 */
static int64_t find_step_ms(const TraceRows *rows)
{
    g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(int64_t));
    g_autofree const TraceRow **latest =
        g_new0(const TraceRow *, (size_t)rows->cluster->vm_count * rows->files->len);

    for (guint i = 0; i < rows->rows->len; i++) {
        const TraceRow *row = &g_array_index(rows->rows, TraceRow, i);
        const TraceRow **before = &latest[(size_t)row->demand.vm * rows->files->len + row->file];
        int64_t interval_ms = *before ? row->demand.at_ms - (*before)->demand.at_ms : 0;

        if (interval_ms > 0)
            g_array_append_val(intervals, interval_ms);
        *before = row;
    }
    if (intervals->len == 0)
        return rows->cluster->settings->window_ms;
    g_array_sort(intervals, compare_ms);
    return MAX(g_array_index(intervals, int64_t, intervals->len / 10), SECOND_MS);
}

static bool set_times(const TraceRows *rows, Workload *workload, GError **error)
{
    const TraceRow *first = &g_array_index(rows->rows, TraceRow, 0);
    const TraceRow *last = &g_array_index(rows->rows, TraceRow, rows->rows->len - 1);
    int64_t first_ms = first->demand.at_ms;

    workload->step_ms = find_step_ms(rows);
    workload->end_ms = last->demand.at_ms - first_ms + workload->step_ms;
    workload->warm_up_ms = workload->end_ms >= MIN_RUN_FOR_WARM_UP_MS ? WARM_UP_MS : 0;
    workload->dated = first_ms >= FIRST_DATE_MS;
    workload->start_wall_ms = workload->dated ? first_ms : WORKLOAD_EPOCH_MS + first_ms % DAY_MS;
    if (workload->end_ms <= WORKLOAD_MAX_MS &&
        workload->end_ms / workload->step_ms <= WORKLOAD_MAX_STEPS)
        return true;

    g_autofree char *place = trace_rows_place(rows, first, last);
    return trace_rows_fail(rows, last, error,
                           "this is %s after %s, in steps of %s; the limits are %s and %d steps",
                           units_duration(last->demand.at_ms - first_ms).text, place,
                           units_duration(workload->step_ms).text,
                           units_duration(WORKLOAD_MAX_MS).text, WORKLOAD_MAX_STEPS);
}

static int count_vms_without_load(const TraceRows *rows)
{
    g_autofree bool *has_cpu = g_new0(bool, rows->cluster->vm_count);
    int count = 0;

    for (guint i = 0; i < rows->rows->len; i++) {
        const DemandChange *demand = &g_array_index(rows->rows, TraceRow, i).demand;

        has_cpu[demand->vm] |= !isnan(demand->cpu);
    }
    for (int i = 0; i < rows->cluster->vm_count; i++)
        count += !has_cpu[i] && rows->cluster->vms[i].state == VM_RUNNING;
    return count;
}

static void note_count(Workload *workload, const char *what, int count)
{
    if (count > 0)
        workload_note(workload, "%s: %d.", what, count);
}

Workload *trace_finish(TraceRows *rows, GError **error)
{
    g_autoptr(Workload) workload = workload_new(rows->cluster);
    int clipped = 0;

    if (!trace_check_load(rows, &clipped, error))
        return NULL;
    g_array_sort(rows->rows, demand_change_compare);
    if (!set_times(rows, workload, error) || !merge_rows(rows, error))
        return NULL;
    take_demands(rows->rows, workload);
    note_count(workload, "VMs that were skipped because the cluster does not have them",
               (int)g_hash_table_size(rows->skipped));
    note_count(workload, "VMs with no CPU in the trace, which keep that of the cluster file",
               count_vms_without_load(rows));
    note_count(workload, "Samples that were lowered to the size of their VM", clipped);
    return g_steal_pointer(&workload);
}

Workload *trace_parse(const char *name, const char *text, size_t length, const Snapshot *cluster,
                      GError **error)
{
    g_autoptr(FILE) stream = file_open_text(text ? text : "", length);
    g_autoptr(TraceRows) rows = trace_rows_new(cluster);

    return trace_read(rows, name, stream, TRACE_CPU, error) ? trace_finish(rows, error) : NULL;
}
