/*
 * The unit of load history: the figures of all the guests, of all the hosts, or of the cluster,
 * over one span of time. A frame belongs to one thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* These four enums are stored by value: add to their ends only. */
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

/* How a figure over a long span comes from those over its parts. Unknown parts never count. */
typedef enum {
    MERGE_MEAN,   /* of the parts that have the row */
    MERGE_SPREAD, /* a part without the row counts as 0, so the total is kept */
    MERGE_FIRST,
} Merge;

typedef struct {
    const char *name; /* in the API; NULL ends a table */
    double quantum;   /* it is stored as a whole number of these */
    Merge merge;
} FrameColumn;

extern const FrameColumn *const frame_columns[FRAME_KIND_COUNT];

typedef struct {
    FrameKind kind;
    int64_t start_ms; /* since the epoch */
    int64_t span_ms;
    int64_t recorded_ms; /* how much of the span stands behind the figures */
    GArray *rows;        /* private */
} Frame;

Frame *frame_new(FrameKind kind, int64_t start_ms, int64_t span_ms, int64_t recorded_ms);
void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

/* `id` is positive. There is a figure for each column: not negative, or NAN if unknown. */
void frame_add(Frame *frame, int64_t id, const double *values);

/* Puts the rows in order of id, as all that follows needs them. */
void frame_sort(Frame *frame);

guint frame_length(const Frame *frame);
int64_t frame_id(const Frame *frame, guint row);
double frame_value(const Frame *frame, guint row, int column);

/* Merges in the figures of a later frame. The start and span of `frame` stay as they are. */
void frame_merge(Frame *frame, const Frame *later);

GByteArray *frame_pack(const Frame *frame);

/* Adds the packed rows, or only that of `only_id` unless it is 0. False if they are malformed. */
bool frame_unpack(Frame *frame, const uint8_t *bytes, size_t size, int64_t only_id);
