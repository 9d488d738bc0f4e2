/* A binary min-heap of hosts, in which any host's key can be changed. */
#pragma once

#include "planner/search/search.h"

typedef struct {
    Ranked *entries; /* in heap order, so the first few are among the lowest */
    int count;
    int *places; /* for each host, its index in `entries` plus one; 0 if it is absent */
} HostHeap;

HostHeap host_heap_make(int host_count);
void host_heap_clear(HostHeap *heap);

/* Sets the host's key, adding the host if it is absent. */
void host_heap_set(HostHeap *heap, int host, double key);
