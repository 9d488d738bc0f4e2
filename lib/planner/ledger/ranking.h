/* Lists of VMs or hosts, sorted by a key in a reproducible order. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double key;
    int index;
} Ranked;

GArray *ranking_new(void); /* of Ranked */
void ranking_add(GArray *ranking, int index, double key);
void ranking_sort(GArray *ranking); /* by rising key, then index */

static inline int ranking_at(const GArray *ranking, guint n)
{
    return g_array_index(ranking, Ranked, n).index;
}
