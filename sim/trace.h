/*
 * Reads a load trace: CSV with the columns time, vm, cpu_used and optionally memory_used. Failures
 * are ERROR_INVALID, in the form "FILE:LINE: what is wrong".
 */
#pragma once

#include "sim/workload.h"

#define TRACE_MAX_BYTES (2 * GIB)

/* Returns a workload of a copy of `cluster` under the trace's load. `name` is for messages. */
Workload *trace_parse(const char *name, const char *text, size_t length, const Snapshot *cluster,
                      GError **error);

Workload *trace_load(const char *path, const Snapshot *cluster, GError **error);
