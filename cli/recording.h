/* Reads a period of the daemon's recorded load, a page at a time. */
#pragma once

#include "cli/command.h"

/* The columns of a frame's rows, as docs/load.md gives them. */
enum {
    ROW_ID = 0,
    HOST_ROW_ON = 1,
    HOST_ROW_CPU_OTHER = 6,
    HOST_ROW_MEMORY_OTHER = 7,
    VM_ROW_HOST = 1,
    VM_ROW_CPU = 2,
    VM_ROW_MEMORY = 3,
};

typedef struct {
    const Cli *cli;
    json_t *names;     /* the reply of /v1/load/names */
    GHashTable *by_id; /* maps series ids to the hosts and VMs in `names` */
    int64_t since_ms;  /* the part of the period that is recorded */
    int64_t until_ms;
    int64_t step_ms;
} Recording;

/* Releases `period`, which has since, until and step. Fails if no load is recorded in it. */
Recording *recording_open(const Cli *cli, json_t *period, GError **error);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* The host or VM whose id is in that column of `row`, or NULL. */
const json_t *recording_entry(const Recording *recording, const json_t *row, int column);

/* The number in that column of `row`, or NAN if it is unknown. */
double recording_value(const json_t *row, int column);

typedef bool (*FrameFunc)(int64_t wall_ms, const json_t *rows, void *context, GError **error);

/* Calls `on_frame` for each frame, oldest first. `of` is "hosts" or "vms". */
bool recording_read(const Recording *recording, const char *of, FrameFunc on_frame, void *context,
                    GError **error);
