/* What a run came to, over the time after its warm-up. A figure that does not apply is NAN. */
#pragma once

#include <glib.h>

typedef enum {
    SCORE_ENERGY_KWH,
    SCORE_X_FLOOR,          /* energy over that of the most efficient host, always exactly full */
    SCORE_OVERLOAD_PERCENT, /* of the time of hosts with VMs, that with demand above capacity */
    SCORE_UNSERVED_PERCENT, /* of demand, that above capacity */
    SCORE_MIGRATIONS,
    SCORE_MOVES_PER_VM,
    SCORE_COPIED_TIB, /* the memory of the VMs that moved */
    SCORE_MOST_MOVES, /* of any one VM */
    SCORE_POWER_OFFS,
    SCORE_POWER_ONS,
    SCORE_HOSTS_ON,
    SCORE_HOSTS_ACTIVE, /* those with VMs */
    SCORE_BALANCE_FACTOR,
    SCORE_CONTAINERS_PERCENT, /* that were placed */
    SCORE_REQUESTS,
    SCORE_STARTED_PERCENT, /* less those that wait at the end with time left to run */
    SCORE_MEAN_WAIT_S,
    SCORE_MAX_WAIT_S,
    SCORE_COUNT,
} ScoreFigure;

/* For each host group of the settings, over its hosts that are up. */
typedef enum {
    GROUP_CPU_PERCENT,
    GROUP_CPU_DEVIATION_PERCENT,
    GROUP_MEMORY_PERCENT,
    GROUP_MEMORY_DEVIATION_PERCENT,
    GROUP_FIGURE_COUNT,
} GroupFigure;

/* Over one slice of the run, the warm-up included. */
typedef enum {
    SLICE_KILOWATTS,
    SLICE_HOSTS_ON,
    SLICE_DEMAND,
    SLICE_HOSTS_OVERLOADED,
    SLICE_MIGRATIONS,
    SLICE_BALANCE_FACTOR,
    SLICE_FIGURE_COUNT,
} SliceFigure;

typedef struct {
    double of[GROUP_FIGURE_COUNT];
} GroupScore;

typedef struct {
    double of[SLICE_FIGURE_COUNT];
} Slice;

typedef struct {
    double of[SCORE_COUNT];
    GroupScore *groups;
    Slice *slices;
    int slice_count;
    gint64 slice_ms;
} Score;

/* The keys under which figures are published. */
extern const char *const score_keys[SCORE_COUNT];
extern const char *const score_group_keys[GROUP_FIGURE_COUNT];
extern const char *const score_slice_keys[SLICE_FIGURE_COUNT];

void score_free(Score *score);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Score, score_free)
