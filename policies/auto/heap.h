/* Hosts in a binary heap, the lowest key first, in which any host's key can be changed. */
#pragma once

#include "planner/search/search.h"

typedef struct {
    Ranked *entries; /* the first few are among the lowest */
    int count;
    int *places; /* for each host, one more than its place in `entries`; 0 if it is absent */
} HostHeap;

HostHeap host_heap_make(int host_count);
void host_heap_clear(HostHeap *heap);

/* Adds the host if it is absent. */
void host_heap_set(HostHeap *heap, int host, double key);
