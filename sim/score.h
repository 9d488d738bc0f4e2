/* The results of a run, over the time after its warm-up. A figure that does not apply is NAN. */
#pragma once

#include <glib.h>

typedef enum {
    SCORE_ENERGY_KWH,
    SCORE_X_FLOOR,          /* energy, relative to the most efficient host always running full */
    SCORE_OVERLOAD_PERCENT, /* the share of active hosts' time with demand above capacity */
    SCORE_UNSERVED_PERCENT, /* the share of demand that is above capacity */
    SCORE_MIGRATIONS,
    SCORE_MOVES_PER_VM,
    SCORE_COPIED_TIB, /* the memory of the VMs that migrated */
    SCORE_MOST_MOVES, /* of any one VM */
    SCORE_POWER_OFFS,
    SCORE_POWER_ONS,
    SCORE_HOSTS_ON,
    SCORE_HOSTS_ACTIVE, /* hosts with VMs */
    SCORE_BALANCE_FACTOR,
    SCORE_CONTAINERS_PERCENT, /* the share that were placed */
    SCORE_REQUESTS,
    SCORE_STARTED_PERCENT, /* ignores VMs still within their max_wait at the end */
    SCORE_MEAN_WAIT_S,
    SCORE_MAX_WAIT_S,
    SCORE_FENCES, /* this and the rest apply only to a workload with failures */
    SCORE_RESTARTS,
    SCORE_LEFT_DOWN,
    SCORE_DOWNTIME_S, /* added up over the VMs */
    SCORE_MAX_DOWNTIME_S,
    SCORE_COUNT,
} ScoreFigure;

/* Figures for each host group in the settings, over its hosts that are up. */
typedef enum {
    GROUP_CPU_PERCENT,
    GROUP_CPU_DEVIATION_PERCENT,
    GROUP_MEMORY_PERCENT,
    GROUP_MEMORY_DEVIATION_PERCENT,
    GROUP_FIGURE_COUNT,
} GroupFigure;

/* Figures for one time slice. The slices include the warm-up. */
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

typedef enum {
    BETTER_NEITHER,
    BETTER_LOWER,
    BETTER_HIGHER,
} Better;

typedef struct {
    const char *key;   /* in JSON */
    const char *title; /* of its row or chart */
    int decimals;      /* in its row */
    Better better;
    const char *meaning; /* one sentence, under its title */
} FigureInfo;

extern const FigureInfo score_figures[SCORE_COUNT];
extern const FigureInfo score_group_figures[GROUP_FIGURE_COUNT];
extern const FigureInfo score_slice_figures[SLICE_FIGURE_COUNT];

void score_free(Score *score);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Score, score_free)
