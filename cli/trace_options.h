/* The options that name traces, for the commands that read them. */
#pragma once

#include "cli/command.h"
#include "sim/workload.h"

typedef struct {
    GStrv paths;
    GStrv memory_paths;
    gboolean skip_unknown;
    gboolean clip;
} TraceOptions;

// clang-format off
#define TRACE_OPTIONS(options) \
    {"trace", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(options).paths, \
     "The VMs' load, as CSV or Prometheus JSON; repeatable", "FILE"}, \
    {"memory-trace", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(options).memory_paths, \
     "The same for their memory in use; repeatable", "FILE"}, \
    {"skip-unknown", 0, 0, G_OPTION_ARG_NONE, &(options).skip_unknown, \
     "Skip VMs that the cluster file does not have", NULL}, \
    {"clip", 0, 0, G_OPTION_ARG_NONE, &(options).clip, \
     "Lower load that is too high for a VM to its size", NULL}
// clang-format on

bool trace_options_are_given(const TraceOptions *options);

/* Reads the files, of which there must be one. The caller should show the workload's notes. */
Workload *trace_options_load(const TraceOptions *options, const Snapshot *cluster, GError **error);
