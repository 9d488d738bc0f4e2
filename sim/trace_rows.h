/* The samples of a trace as its readers collect them, from one file or several. */
#pragma once

#include "base/file.h"
#include "sim/workload.h"

/* As seconds this is after the year 5000, and as milliseconds it is in 1973. */
#define TRACE_MAX_TIME_S 1e11

/* What a file's values are, where the file does not say. */
typedef enum {
    TRACE_CPU,
    TRACE_MEMORY,
} TraceFigure;

typedef struct {
    DemandChange demand; /* first, for demand_change_compare(); a gap is NAN, or -1 for memory */
    guint file;
    guint line; /* in JSON, the number of the series */
} TraceRow;

typedef struct {
    char *name;
    bool is_json;
    guint first_row;
} TraceFile;

typedef struct {
    const Snapshot *cluster;
    bool skip_unknown; /* leave out VMs that the cluster does not have */
    bool clip;         /* lower impossible load to the VM's size, rather than refuse it */
    GArray *rows;      /* of TraceRow */
    GArray *files;     /* of TraceFile; the last is being read */
    GHashTable *vms;
    GHashTable *skipped; /* the set of names that were left out */
} TraceRows;

/* Borrows `cluster`. */
TraceRows *trace_rows_new(const Snapshot *cluster);
void trace_rows_free(TraceRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceRows, trace_rows_free)

void trace_rows_begin_file(TraceRows *rows, const char *name, bool is_json);

bool trace_rows_knows_vm(const TraceRows *rows, const char *name);

/* Looks up a name or a UUID. A VM that is to be skipped gives NO_VM and no error. */
bool trace_rows_find_vm(TraceRows *rows, const char *name, int *vm, GError **error);

bool trace_rows_add(TraceRows *rows, DemandChange demand, guint line, GError **error);

/* Each leaves its output alone if `text` marks a gap. */
bool trace_parse_cpu(const char *text, bool decimal_comma, double *cpu, GError **error);
bool trace_parse_memory(const char *text, bool decimal_comma, int64_t *bytes, GError **error);

bool trace_parse_number(const char *text, bool decimal_comma, double *number);

/* Sets ERROR_INVALID, prefixed with the row's place in its file. Returns false. */
bool trace_rows_fail(const TraceRows *rows, const TraceRow *row, GError **error, const char *format,
                     ...) G_GNUC_PRINTF(4, 5);

/* A new text for the place of `other`, as in "line 3", with its file unless that is `row`'s. */
char *trace_rows_place(const TraceRows *rows, const TraceRow *other, const TraceRow *row);
