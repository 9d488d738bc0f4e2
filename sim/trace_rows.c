#include "sim/trace_rows.h"

#include <string.h>

#include "base/error.h"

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

static void clear_file(void *file)
{
    g_free(((TraceFile *)file)->name);
}

TraceRows *trace_rows_new(const Snapshot *cluster)
{
    TraceRows rows = {
        .cluster = cluster,
        .rows = g_array_new(false, false, sizeof(TraceRow)),
        .files = g_array_new(false, false, sizeof(TraceFile)),
        .vms = index_vms(cluster),
        .skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };

    g_array_set_clear_func(rows.files, clear_file);
    return g_memdup2(&rows, sizeof rows);
}

void trace_rows_free(TraceRows *rows)
{
    g_array_unref(rows->rows);
    g_array_unref(rows->files);
    g_hash_table_unref(rows->vms);
    g_hash_table_unref(rows->skipped);
    g_free(rows);
}

void trace_rows_begin_file(TraceRows *rows, const char *name, bool is_json)
{
    TraceFile file = {g_strdup(name), is_json, rows->rows->len};

    g_array_append_val(rows->files, file);
}

bool trace_rows_knows_vm(const TraceRows *rows, const char *name)
{
    if (g_hash_table_contains(rows->vms, name))
        return true;

    g_autofree char *uuid = g_uuid_string_is_valid(name) ? g_ascii_strdown(name, -1) : NULL;
    return uuid && g_hash_table_contains(rows->vms, uuid);
}

bool trace_rows_find_vm(TraceRows *rows, const char *name, int *vm, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *vm = GPOINTER_TO_INT(g_hash_table_lookup(rows->vms, name)) - 1;
    if (*vm != NO_VM || g_hash_table_contains(rows->skipped, name))
        return true;
    if (rows->skip_unknown && !trace_rows_knows_vm(rows, name)) {
        g_hash_table_add(rows->skipped, g_strdup(name));
        return true;
    }
    *vm = snapshot_find_vm(rows->cluster, name, &failure);
    return *vm != NO_VM ||
           error_set(error, failure->code, "%s%s", failure->message,
                     failure->code == ERROR_NOT_FOUND ? " (--skip-unknown skips VMs that are gone)"
                                                      : "");
}

bool trace_rows_add(TraceRows *rows, DemandChange demand, guint line, GError **error)
{
    TraceRow row = {demand, rows->files->len - 1, line};

    if (rows->rows->len == WORKLOAD_MAX_DEMANDS)
        return error_set(error, ERROR_INVALID, "more samples than the limit of %d",
                         WORKLOAD_MAX_DEMANDS);
    g_array_append_val(rows->rows, row);
    return true;
}

bool trace_parse_number(const char *text, bool decimal_comma, double *number)
{
    if (!decimal_comma || !strchr(text, ','))
        return units_parse_number(text, number, NULL);

    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');

    return units_parse_number(pointed, number, NULL);
}

static bool is_gap(const char *text)
{
    static const char *const words[] = {"", "-", "n/a", "#n/a", "na", "nan", "null", "undefined"};

    for (size_t i = 0; i < G_N_ELEMENTS(words) && !g_ascii_isdigit(*text); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return true;
    }
    return false;
}

bool trace_parse_cpu(const char *text, bool decimal_comma, double *cpu, GError **error)
{
    if (is_gap(text))
        return true;
    if (!trace_parse_number(text, decimal_comma, cpu))
        return error_set(error, ERROR_INVALID,
                         "cpu_used: expected a number of busy threads, such as 1.5, not \"%.40s\"",
                         text);
    return *cpu >= 0 || error_set(error, ERROR_INVALID, "cpu_used: %.40s is negative", text);
}

bool trace_parse_memory(const char *text, bool decimal_comma, int64_t *bytes, GError **error)
{
    double number;

    if (is_gap(text))
        return true;
    if (!trace_parse_number(text, decimal_comma, &number)) {
        bool read = units_parse_size(text, bytes, error);

        g_prefix_error(error, "memory_used: ");
        return read;
    }
    if (number < 0)
        return error_set(error, ERROR_INVALID, "memory_used: %.40s is negative", text);
    if ((number > 0 && number < MIB) || number > PIB)
        return error_set(error, ERROR_INVALID,
                         "memory_used: %.40s cannot be a VM's bytes%s; give bytes or a unit, as in "
                         "512MiB",
                         text, number < MIB ? ", and may be in KiB, MiB, GiB or percent" : "");
    *bytes = llround(number);
    return true;
}

bool trace_rows_fail(const TraceRows *rows, const TraceRow *row, GError **error, const char *format,
                     ...)
{
    const TraceFile *file = &g_array_index(rows->files, TraceFile, row->file);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INVALID, "%s:%s%u: %s", file->name,
                     file->is_json ? " series " : "", row->line, message);
}

char *trace_rows_place(const TraceRows *rows, const TraceRow *other, const TraceRow *row)
{
    const TraceFile *file = &g_array_index(rows->files, TraceFile, other->file);
    bool same_file = other->file == row->file;

    return g_strdup_printf("%s %u%s%s", file->is_json ? "series" : "line", other->line,
                           same_file ? "" : " of ", same_file ? "" : file->name);
}
