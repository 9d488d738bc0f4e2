/*
 * A frame is the unit of load history: the values of all the VMs, all the hosts, or the cluster,
 * over one span of time. A frame belongs to one thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* These four enums are stored by value, so only append to them. */
typedef enum {
    FRAME_CLUSTER,
    FRAME_HOSTS,
    FRAME_VMS,
    FRAME_KIND_COUNT,
} FrameKind;

enum {
    OF_CLUSTER_CPU,
    OF_CLUSTER_MEMORY,
    OF_CLUSTER_HOSTS_ON,
    OF_CLUSTER_HOSTS_OFF,
    OF_CLUSTER_HOSTS_UNKNOWN,
    OF_CLUSTER_VMS,
    OF_CLUSTER_WATTS,
    OF_CLUSTER_SAVED_WATTS,
    OF_CLUSTER_VM_CPU,
    OF_CLUSTER_VM_MEMORY,
    OF_CLUSTER_ALLOCATED,
    OF_CLUSTER_COUNT,
};

enum {
    OF_HOST_ON,
    OF_HOST_CPU,
    OF_HOST_MEMORY,
    OF_HOST_VMS,
    OF_HOST_WATTS,
    OF_HOST_CPU_OTHER,
    OF_HOST_MEMORY_OTHER,
    OF_HOST_COUNT,
};

enum {
    OF_VM_HOST,
    OF_VM_CPU,
    OF_VM_MEMORY,
    OF_VM_COUNT,
};

/* The id of the one row in a frame of the cluster. */
#define FRAME_CLUSTER_ID 1

/* How a column's values combine when frames are merged. Unknown values are skipped. */
typedef enum {
    MERGE_MEAN,   /* the mean over the frames that have the row */
    MERGE_SPREAD, /* A frame without the row counts as 0, which preserves the total. */
    MERGE_FIRST,
} Merge;

typedef struct {
    const char *name; /* in the API; NULL ends a table */
    double quantum;   /* Values are stored as whole multiples of this. */
    Merge merge;
} FrameColumn;

extern const FrameColumn *const frame_columns[FRAME_KIND_COUNT];

typedef struct {
    FrameKind kind;
    int64_t start_ms; /* since the epoch */
    int64_t span_ms;
    int64_t recorded_ms; /* how much of the span was actually recorded */
    GArray *rows;        /* private */
} Frame;

Frame *frame_new(FrameKind kind, int64_t start_ms, int64_t span_ms, int64_t recorded_ms);
void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

/* `id` is positive. `values` has one for each column: not negative, or NAN if unknown. */
void frame_add(Frame *frame, int64_t id, const double *values);

/* Sorts the rows by id, which the functions below require. */
void frame_sort(Frame *frame);

guint frame_length(const Frame *frame);
int64_t frame_id(const Frame *frame, guint row);
double frame_value(const Frame *frame, guint row, int column);

/* Merges a later frame into `frame`, whose start and span do not change. */
void frame_merge(Frame *frame, const Frame *later);

GByteArray *frame_pack(const Frame *frame);

/* Adds the packed rows, or only that of `only_id` unless it is 0. False if they are malformed. */
bool frame_unpack(Frame *frame, const uint8_t *bytes, size_t size, int64_t only_id);
