/* Traces as Prometheus answers a range query, or as promtool prints the answer's series. */
#include <string.h>

#include "base/error.h"
#include "codec/json.h"
#include "sim/trace_formats.h"

/* Of the labels that may name the VM, the first that the cluster knows, or else the first. */
static const char *find_vm_name(const TraceRows *rows, const json_t *labels)
{
    static const char *const keys[] = {"vm", "domain", "name"};
    const char *first = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *name = json_get_text(labels, keys[i]);

        if (name && trace_rows_knows_vm(rows, name))
            return name;
        first = first ? first : name;
    }
    return first;
}

static bool read_sample(const json_t *sample, TraceFigure figure, DemandChange *demand,
                        GError **error)
{
    const json_t *time = json_array_get(sample, 0), *value = json_array_get(sample, 1);
    UnitText number =
        json_is_number(value) ? units_exact_number(json_number_value(value)) : (UnitText){""};
    const char *text = json_is_string(value) ? json_string_value(value) : number.text;

    if (!json_is_number(time) || !(json_is_string(value) || json_is_number(value)))
        return error_set(error, ERROR_INVALID, "expected samples such as [1896076800, \"1.5\"]");
    if (fabs(json_number_value(time)) >= TRACE_MAX_TIME_S)
        return error_set(error, ERROR_INVALID,
                         "time: %.0f is too large for seconds; is it in milliseconds?",
                         json_number_value(time));
    demand->at_ms = llround(json_number_value(time) * SECOND_MS);
    return figure == TRACE_CPU ? trace_parse_cpu(text, false, &demand->cpu, error)
                               : trace_parse_memory(text, false, &demand->memory_bytes, error);
}

static bool read_series(TraceRows *rows, const json_t *series, guint number, TraceFigure figure,
                        GError **error)
{
    const json_t *labels = json_object_get(series, "metric");
    const char *metric = json_get_text(labels, "__name__");
    const char *name = find_vm_name(rows, labels);
    int vm;

    if (!json_is_array(json_object_get(series, "values")))
        return error_set(error, ERROR_INVALID,
                         "it has no \"values\"; ask /api/v1/query_range, not /api/v1/query");
    if (!name)
        return error_set(
            error, ERROR_INVALID,
            "it has no vm, domain or name label; keep one, as in sum by (domain) (...)");
    if (metric && g_str_has_suffix(metric, "_total"))
        return error_set(error, ERROR_INVALID, "%.80s is a counter; query its rate()", metric);
    if (!trace_rows_find_vm(rows, name, &vm, error))
        return false;
    if (metric && strstr(metric, "memory"))
        figure = TRACE_MEMORY;
    JSON_EACH (sample, vm == NO_VM ? NULL : json_object_get(series, "values")) {
        DemandChange demand = {.vm = vm, .cpu = NAN, .memory_bytes = -1};

        if (!read_sample(sample, figure, &demand, error) ||
            !trace_rows_add(rows, demand, number, error))
            return false;
    }
    return true;
}

bool trace_prometheus_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                           GError **error)
{
    json_error_t failure;
    g_autoptr(json_t) answer = json_loadf(stream, 0, &failure);
    const json_t *result =
        json_is_array(answer) ? answer : json_object_get(json_object_get(answer, "data"), "result");
    guint number = 0;

    if (!answer) {
        g_autofree char *text = g_utf8_make_valid(failure.text, -1);

        return error_set(error, ERROR_INVALID, "%s:%d: this is not valid JSON: %s", name,
                         failure.line, text);
    }
    if (json_get_text(answer, "error"))
        return error_set(error, ERROR_INVALID, "%s: the query failed: %s", name,
                         json_get_text(answer, "error"));
    if (!json_is_array(result))
        return error_set(error, ERROR_INVALID,
                         "%s: expected the answer of Prometheus to a range query, with data.result",
                         name);
    if (json_array_size(result) == 0)
        return error_set(error, ERROR_INVALID, "%s: the query matched no series", name);
    JSON_EACH (series, result) {
        if (!read_series(rows, series, ++number, figure, error)) {
            g_prefix_error(error, "%s: series %u: ", name, number);
            return false;
        }
    }
    return true;
}
