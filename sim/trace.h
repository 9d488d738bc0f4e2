/*
 * Reads recorded load: CSV with a row for each sample or a column for each VM, or the JSON of a
 * Prometheus range query. Failures are ERROR_INVALID, in the form "FILE:LINE: what is wrong".
 */
#pragma once

#include "sim/trace_rows.h"

/* Adds a file, whose format is told by its content. `stream` must be seekable. */
bool trace_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                GError **error);
bool trace_load(TraceRows *rows, const char *path, TraceFigure figure, GError **error);

/* Returns a workload of a copy of the cluster under the load of all the files that were added. */
Workload *trace_finish(TraceRows *rows, GError **error);

/* All of that for one text. `name` is for messages. */
Workload *trace_parse(const char *name, const char *text, size_t length, const Snapshot *cluster,
                      GError **error);
