/* The readers of each format of trace. Each adds the rows of the file that has been begun. */
#pragma once

#include "sim/trace_rows.h"

bool trace_csv_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                    GError **error);

/* Reads from the stream's position, which must be that of the JSON. */
bool trace_prometheus_read(TraceRows *rows, const char *name, FILE *stream, TraceFigure figure,
                           GError **error);
