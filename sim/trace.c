#include "sim/trace.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "codec/tables.h"
#include "sim/csv.h"

/* As seconds this is after the year 5000, and as milliseconds it is in 1973. */
#define MAX_TIME_S 1e11

/* A smaller time is treated as relative to an arbitrary start, not to 1970. */
#define FIRST_DATE_MS (3650 * DAY_MS)

#define WARM_UP_MS HOUR_MS
#define MIN_RUN_FOR_WARM_UP_MS (3 * HOUR_MS)

enum {
    COLUMN_TIME,
    COLUMN_VM,
    COLUMN_CPU,
    COLUMN_MEMORY
};

static const char *const columns[] = {"time", "vm", "cpu_used", "memory_used", NULL};

typedef struct {
    DemandChange demand; /* first, for demand_change_compare(); `cpu` is NAN for a gap */
    guint line;
} Row;

typedef struct {
    const Snapshot *cluster;
    GHashTable *vms;
    GArray *rows;
    GTimeZone *utc;
    GString *last_time; /* cached, as consecutive rows mostly share a time */
    int64_t last_time_ms;
    bool dated; /* whether the times are dates; set by the first row */
} TraceParser;

static bool parse_number(const CsvRow *row, const char *text, double *number)
{
    if (!row->decimal_comma || !strchr(text, ','))
        return units_parse_number(text, number, NULL);

    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');

    return units_parse_number(pointed, number, NULL);
}

static bool parse_date(const TraceParser *parser, const char *text, int64_t *ms, GError **error)
{
    bool to_the_minute = strlen(text) == strlen("2030-01-31 08:00") && text[13] == ':';
    g_autofree char *whole = g_strconcat(text, to_the_minute ? ":00" : "", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, parser->utc);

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

static bool read_time(TraceParser *parser, const CsvRow *row, GError **error)
{
    const char *text = row->cells[COLUMN_TIME];
    double seconds = 0;

    if (parser->rows->len > 0 && g_str_equal(text, parser->last_time->str))
        return true;

    bool dated = !parse_number(row, text, &seconds);

    if (fabs(seconds) >= MAX_TIME_S && !dated)
        return error_set(error, ERROR_INVALID,
                         "time: %.40s is too large for seconds; is it in milliseconds?", text);
    if (!dated && may_have_thousands(row, text))
        return error_set(error, ERROR_INVALID,
                         "time: the point in %s may mark thousands or decimals; write thousands "
                         "with no mark, and decimals with a comma",
                         text);
    if (!dated)
        parser->last_time_ms = llround(seconds * SECOND_MS);
    else if (!parse_date(parser, text, &parser->last_time_ms, error))
        return false;
    if (parser->rows->len > 0 && dated != parser->dated)
        return error_set(error, ERROR_INVALID, "time: earlier rows give %s, but this one does not",
                         parser->dated ? "dates" : "seconds");
    parser->dated = dated;
    g_string_assign(parser->last_time, text);
    return true;
}

/* Maps each name and UUID to its VM's index + 1, or to 0 where it is ambiguous. */
static GHashTable *index_vms(const Snapshot *cluster)
{
    GHashTable *vms = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < cluster->vm_count; i++) {
        const VmSpec *spec = cluster->vms[i].spec;

        g_hash_table_insert(vms, spec->name,
                            GINT_TO_POINTER(g_hash_table_contains(vms, spec->name) ? 0 : i + 1));
    }
    for (int i = 0; i < cluster->vm_count; i++) {
        if (cluster->vms[i].spec->uuid)
            g_hash_table_insert(vms, cluster->vms[i].spec->uuid, GINT_TO_POINTER(i + 1));
    }
    return vms;
}

static bool read_vm(const TraceParser *parser, const char *name, int *vm, GError **error)
{
    *vm = GPOINTER_TO_INT(g_hash_table_lookup(parser->vms, name)) - 1;
    if (*vm == NO_VM)
        *vm = snapshot_find_vm(parser->cluster, name, error);
    return *vm != NO_VM;
}

static bool is_gap(const char *text)
{
    return !*text || g_ascii_strcasecmp(text, "NaN") == 0 || g_str_equal(text, "null");
}

static bool read_cpu(const CsvRow *row, double *cpu, GError **error)
{
    const char *text = row->cells[COLUMN_CPU];

    if (is_gap(text))
        return true;
    if (!parse_number(row, text, cpu) || *cpu > MAX_THREADS)
        return error_set(error, ERROR_INVALID,
                         "cpu_used: expected a number of busy threads, such as 1.5, not \"%.40s\"",
                         text);
    return *cpu >= 0 || error_set(error, ERROR_INVALID, "cpu_used: %.40s is negative", text);
}

static bool read_memory(const CsvRow *row, int64_t *bytes, GError **error)
{
    const char *text = row->cells[COLUMN_MEMORY];
    double number;

    if (is_gap(text))
        return true;
    if (!parse_number(row, text, &number)) {
        bool read = units_parse_size(text, bytes, error);

        g_prefix_error(error, "memory_used: ");
        return read;
    }
    if (number < 0)
        return error_set(error, ERROR_INVALID, "memory_used: %.40s is negative", text);
    if ((number > 0 && number < MIB) || number > PIB)
        return error_set(error, ERROR_INVALID,
                         "memory_used: %.40s cannot be a VM's bytes; give a unit, as in 512MiB",
                         text);
    *bytes = llround(number);
    return true;
}

static bool take_row(const CsvRow *cells, void *context, GError **error)
{
    TraceParser *parser = context;
    Row row = {.demand = {.cpu = NAN, .memory_bytes = -1}, .line = cells->line};

    if (!read_time(parser, cells, error) ||
        !read_vm(parser, cells->cells[COLUMN_VM], &row.demand.vm, error) ||
        !read_cpu(cells, &row.demand.cpu, error) ||
        !read_memory(cells, &row.demand.memory_bytes, error))
        return false;
    row.demand.at_ms = parser->last_time_ms;
    g_array_append_val(parser->rows, row);
    return true;
}

static int compare_ms(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

static bool is_same_load(const DemandChange *a, const DemandChange *b)
{
    return (a->cpu == b->cpu || (isnan(a->cpu) && isnan(b->cpu))) &&
           a->memory_bytes == b->memory_bytes;
}

/* Fills the gaps, drops repeated rows, and collects the intervals between each VM's rows. */
static bool take_demands(const char *name, const GArray *rows, Workload *workload,
                         GArray *intervals, GError **error)
{
    const Snapshot *cluster = workload->cluster;
    g_autofree const Row **latest = g_new0(const Row *, cluster->vm_count);
    g_autofree double *cpu = g_new(double, cluster->vm_count);
    int64_t first_ms = g_array_index(rows, Row, 0).demand.at_ms;

    for (int i = 0; i < cluster->vm_count; i++)
        cpu[i] = cluster->vms[i].cpu_used;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        const Row *before = latest[row->demand.vm];
        DemandChange demand = row->demand;
        int64_t interval_ms = before ? demand.at_ms - before->demand.at_ms : 0;

        if (before && interval_ms == 0) {
            if (is_same_load(&demand, &before->demand))
                continue;
            return error_set(error, ERROR_INVALID,
                             "%s:%u: line %u gives %s another load for this time", name, row->line,
                             before->line, cluster->vms[demand.vm].spec->name);
        }
        if (before)
            g_array_append_val(intervals, interval_ms);
        latest[demand.vm] = row;
        demand.at_ms -= first_ms;
        demand.cpu = cpu[demand.vm] = isnan(demand.cpu) ? cpu[demand.vm] : demand.cpu;
        g_array_append_val(workload->demands, demand);
    }
    return true;
}

/* Gaps make many intervals too long and jitter a few too short, so take the 10th percentile. */
static int64_t find_step_ms(GArray *intervals, const Settings *settings)
{
    if (intervals->len == 0)
        return settings->window_ms;
    g_array_sort(intervals, compare_ms);
    return MAX(g_array_index(intervals, int64_t, intervals->len / 10), SECOND_MS);
}

static Workload *make_workload(const char *name, const TraceParser *parser, GError **error)
{
    g_autoptr(Workload) workload = workload_new(parser->cluster);
    g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(int64_t));
    GArray *rows = parser->rows;

    g_array_sort(rows, demand_change_compare);
    if (!take_demands(name, rows, workload, intervals, error))
        return NULL;

    const Row *first = &g_array_index(rows, Row, 0);
    const Row *last = &g_array_index(rows, Row, rows->len - 1);
    int64_t first_ms = first->demand.at_ms;

    workload->step_ms = find_step_ms(intervals, parser->cluster->settings);
    workload->end_ms = last->demand.at_ms - first_ms + workload->step_ms;
    workload->warm_up_ms = workload->end_ms >= MIN_RUN_FOR_WARM_UP_MS ? WARM_UP_MS : 0;
    workload->start_wall_ms =
        first_ms < FIRST_DATE_MS ? WORKLOAD_EPOCH_MS + first_ms % DAY_MS : first_ms;
    if (workload->end_ms > WORKLOAD_MAX_MS ||
        workload->end_ms / workload->step_ms > WORKLOAD_MAX_STEPS) {
        error_set(error, ERROR_INVALID,
                  "%s:%u: this is %s after line %u, in steps of %s; the limits are %s and %d steps",
                  name, last->line, units_duration(last->demand.at_ms - first_ms).text, first->line,
                  units_duration(workload->step_ms).text, units_duration(WORKLOAD_MAX_MS).text,
                  WORKLOAD_MAX_STEPS);
        return NULL;
    }
    return g_steal_pointer(&workload);
}

static Workload *read_trace(const char *name, FILE *stream, const Snapshot *cluster, GError **error)
{
    g_autoptr(GHashTable) vms = index_vms(cluster);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(Row));
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GString) last_time = g_string_new(NULL);
    TraceParser parser = {cluster, vms, rows, utc, .last_time = last_time};
    CsvReader reader = {columns, COLUMN_MEMORY, take_row, &parser};

    if (!csv_read(name, stream, &reader, error))
        return NULL;
    if (rows->len > 0)
        return make_workload(name, &parser, error);
    error_set(error, ERROR_INVALID,
              "%s: no rows; expected the header time,vm,cpu_used and a row for each sample", name);
    return NULL;
}

Workload *trace_parse(const char *name, const char *text, size_t length, const Snapshot *cluster,
                      GError **error)
{
    g_autoptr(FILE) stream = file_open_text(text ? text : "", length);

    return read_trace(name, stream, cluster, error);
}

Workload *trace_load(const char *path, const Snapshot *cluster, GError **error)
{
    g_autoptr(FILE) stream = csv_open(path, TRACE_MAX_BYTES, WORKLOAD_MAX_DEMANDS, error);

    return stream ? read_trace(path, stream, cluster, error) : NULL;
}
