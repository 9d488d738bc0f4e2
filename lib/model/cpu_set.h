/* Sets of a host's CPU threads or NUMA nodes, and libvirt's syntax for them: "0-3,^2,8". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_SET_SIZE 16384 /* libvirt's own limit */

typedef struct {
    uint64_t words[CPU_SET_SIZE / 64];
} CpuSet;

/* Returns false if `text` is not in that syntax. */
bool cpu_set_parse(const char *text, CpuSet *set);

/* Formats ascending ranges with no exclusions, such as "0-1,3,8"; NULL for the empty set. */
char *cpu_set_format(const CpuSet *set);

void cpu_set_add(CpuSet *set, int thread);
bool cpu_set_has(const CpuSet *set, int thread);
int cpu_set_count(const CpuSet *set);
int cpu_set_end(const CpuSet *set); /* one more than the highest thread; 0 for the empty set */
void cpu_set_merge(CpuSet *into, const CpuSet *other);

/* The lowest thread that is in both lists, or -1. Both must come from cpu_set_format(). */
int cpu_lists_overlap(const char *a, const char *b);
