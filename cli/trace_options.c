#include "cli/trace_options.h"

#include "sim/trace.h"

bool trace_options_are_given(const TraceOptions *options)
{
    return options->paths || options->memory_paths;
}

static bool load_all(TraceRows *rows, GStrv paths, TraceFigure figure, GError **error)
{
    for (GStrv path = paths; path && *path; path++) {
        if (!trace_load(rows, *path, figure, error))
            return false;
    }
    return true;
}

Workload *trace_options_load(const TraceOptions *options, const Snapshot *cluster, GError **error)
{
    g_autoptr(TraceRows) rows = trace_rows_new(cluster);

    rows->skip_unknown = options->skip_unknown;
    rows->clip = options->clip;
    if (!load_all(rows, options->paths, TRACE_CPU, error) ||
        !load_all(rows, options->memory_paths, TRACE_MEMORY, error))
        return NULL;
    return trace_finish(rows, error);
}
