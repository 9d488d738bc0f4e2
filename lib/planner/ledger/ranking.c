#include "planner/ledger/ranking.h"

GArray *ranking_new(void)
{
    return g_array_new(false, false, sizeof(Ranked));
}

void ranking_add(GArray *ranking, int index, double key)
{
    Ranked entry = {.key = key, .index = index};

    g_array_append_val(ranking, entry);
}

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->index - b->index;
}

void ranking_sort(GArray *ranking)
{
    g_array_sort(ranking, compare_ranked);
}
