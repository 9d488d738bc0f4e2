/* Traces in CSV, with a row for each sample or a column for each VM. */
#include <string.h>

#include "base/error.h"
#include "sim/csv.h"
#include "sim/trace_formats.h"

/* A spreadsheet's dates count days, and these are the years 2000 to 2100. */
#define FIRST_SERIAL_DATE 36526
#define LAST_SERIAL_DATE 73051

enum {
    COLUMN_TIME,
    COLUMN_VM,
    COLUMN_VALUE,
    COLUMN_MEMORY, /* beside CPU */
};

static const char *const columns[][COLUMN_MEMORY + 2] = {
    [TRACE_CPU] = {"time", "vm", "cpu_used", "memory_used"},
    [TRACE_MEMORY] = {"time", "vm", "memory_used"},
};

static const char *const time_headings[] = {"time", "timestamp", "date", "datetime", NULL};

typedef struct {
    TraceRows *rows;
    TraceFigure figure;
    GTimeZone *utc;
    GString *last_time; /* cached, as consecutive rows mostly share a time; empty at first */
    int64_t last_time_ms;
    bool dated; /* whether the times are dates; set by the first row */
} CsvTrace;

static bool parse_date(const CsvTrace *trace, const char *text, int64_t *ms, GError **error)
{
    const char *rest = "";

    if (strlen(text) == strlen("2030-01-31 08:00") && text[13] == ':')
        rest = ":00";
    else if (strlen(text) == strlen("2030-01-31") && text[4] == '-')
        rest = "T00:00:00";

    g_autofree char *whole = g_strconcat(text, rest, NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, trace->utc);

    if (!time) {
        return error_set(
            error, ERROR_INVALID,
            "time: expected seconds or a time such as 2030-01-31T08:00:00Z, not \"%.40s\"", text);
    }
    *ms = g_date_time_to_unix(time) * SECOND_MS + (g_date_time_get_microsecond(time) + 500) / 1000;
    return true;
}

/* Where a comma may be the decimal mark, 1.200 is ambiguous: it may mean 1200. */
static bool may_have_thousands(const CsvRow *row, const char *number)
{
    size_t digits = strspn(number, "0123456789");

    return row->decimal_comma && number[0] != '0' && digits >= 1 && digits <= 3 &&
           number[digits] == '.' && strlen(number + digits) == strlen(".200");
}

static bool read_time(CsvTrace *trace, const CsvRow *row, GError **error)
{
    const char *text = row->cells[COLUMN_TIME];
    bool first = trace->last_time->len == 0;
    double seconds = 0;

    if (!first && g_str_equal(text, trace->last_time->str))
        return true;

    bool dated = !trace_parse_number(text, row->decimal_comma, &seconds);

    if (fabs(seconds) >= TRACE_MAX_TIME_S && !dated)
        return error_set(error, ERROR_INVALID,
                         "time: %.40s is too large for seconds; is it in milliseconds?", text);
    if (!dated && may_have_thousands(row, text))
        return error_set(error, ERROR_INVALID,
                         "time: the point in %s may mark thousands or decimals; write thousands "
                         "with no mark, and decimals with a comma",
                         text);
    if (!dated)
        trace->last_time_ms = llround(seconds * SECOND_MS);
    else if (!parse_date(trace, text, &trace->last_time_ms, error))
        return false;
    if (!first && dated != trace->dated)
        return error_set(error, ERROR_INVALID, "time: earlier rows give %s, but this one does not",
                         trace->dated ? "dates" : "seconds");
    trace->dated = dated;
    g_string_assign(trace->last_time, text);
    return true;
}

static bool take_row(const CsvRow *row, void *context, GError **error)
{
    CsvTrace *trace = context;
    bool has_cpu = trace->figure == TRACE_CPU;
    DemandChange demand = {.cpu = NAN, .memory_bytes = -1};

    if (!read_time(trace, row, error) ||
        !trace_rows_find_vm(trace->rows, row->cells[COLUMN_VM], &demand.vm, error))
        return false;
    if (demand.vm == NO_VM)
        return true;
    demand.at_ms = trace->last_time_ms;
    return trace_parse_cpu(has_cpu ? row->cells[COLUMN_VALUE] : "", row->decimal_comma, &demand.cpu,
                           error) &&
           trace_parse_memory(row->cells[has_cpu ? COLUMN_MEMORY : COLUMN_VALUE],
                              row->decimal_comma, &demand.memory_bytes, error) &&
           trace_rows_add(trace->rows, demand, row->line, error);
}

static bool is_vm(const char *heading, void *context)
{
    return trace_rows_knows_vm(((const CsvTrace *)context)->rows, heading);
}

/* Read as seconds, such dates give each VM at least one sample a second. */
static bool check_not_serial_dates(const TraceRows *rows, guint first_row, GError **error)
{
    g_autofree int64_t *counts = g_new0(int64_t, rows->cluster->vm_count);
    int64_t first_ms = INT64_MAX, last_ms = INT64_MIN, most = 0;

    for (guint i = first_row; i < rows->rows->len; i++) {
        const DemandChange *demand = &g_array_index(rows->rows, TraceRow, i).demand;

        first_ms = MIN(first_ms, demand->at_ms);
        last_ms = MAX(last_ms, demand->at_ms);
        counts[demand->vm]++;
        most = MAX(most, counts[demand->vm]);
    }
    if (most < 2 || first_ms < FIRST_SERIAL_DATE * SECOND_MS ||
        last_ms > LAST_SERIAL_DATE * SECOND_MS || last_ms - first_ms > (most - 1) * SECOND_MS)
        return true;
    return trace_rows_fail(rows, &g_array_index(rows->rows, TraceRow, first_row), error,
                           "time: %.3f to %.3f look like a spreadsheet's serial dates, which count "
                           "days; format the column as 2030-01-31 08:00:00 and save it again",
                           (double)first_ms / SECOND_MS, (double)last_ms / SECOND_MS);
}

bool trace_csv_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                    GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GString) last_time = g_string_new(NULL);
    CsvTrace trace = {rows, figure, utc, .last_time = last_time};
    CsvReader reader = {columns[figure], COLUMN_MEMORY, take_row, &trace,
                        .wide = {time_headings, is_vm, "time and the names of the cluster's VMs"}};
    guint first_row = rows->rows->len;

    return csv_read(name, stream, &reader, error) && check_not_serial_dates(rows, first_row, error);
}
