/*
 * One VM's load over the last week, by the time of the week in the site's local time. Each slot is
 * one byte, accurate to 3%, and is overwritten a week later. Reference counted and immutable, so a
 * snapshot shares it with the controller and any thread may read it.
 */
#pragma once

#include "model/daily_cycle.h"

#define HISTORY_DAYS 7
#define HISTORY_CPU_SLOTS (HISTORY_DAYS * CYCLE_SLOTS)

/* Memory changes slowly, so a memory slot spans this many CPU slots: three hours. */
#define HISTORY_MEMORY_SPAN 6
#define HISTORY_MEMORY_SLOTS (HISTORY_CPU_SLOTS / HISTORY_MEMORY_SPAN)
#define HISTORY_SLOTS (HISTORY_CPU_SLOTS + HISTORY_MEMORY_SLOTS)

/* The units of history_amount(). A slot holds up to 508 threads, or 3.9 TiB. */
#define HISTORY_CPU_UNIT 0.001
#define HISTORY_MEMORY_UNIT (8.0 * MIB)

#define HISTORY_UNKNOWN 0

typedef struct {
    /* The mean CPU demand of each half hour, then the peak memory use of each three hours. */
    uint8_t codes[HISTORY_SLOTS];
} History;

History *history_new(const uint8_t codes[HISTORY_SLOTS]);
History *history_ref(History *history);
void history_unref(History *history);

/* A new history: `history`, which may be NULL, updated with a half hour counted from the epoch. */
History *history_with(const History *history, int64_t slot, double cpu_used, double memory_bytes);

/* The indices in `codes` of a half hour's CPU demand and memory use. */
static inline int history_cpu_index(int64_t slot)
{
    const int count = HISTORY_CPU_SLOTS;

    return (int)((slot % count + count) % count);
}

static inline int history_memory_index(int64_t slot)
{
    return HISTORY_CPU_SLOTS + history_cpu_index(slot) / HISTORY_MEMORY_SPAN;
}

/* A code is a floating-point number with four bits of exponent and four of mantissa. */
static inline uint32_t history_amount(uint8_t code)
{
    return code < 16 ? code : (16U + (code & 15U)) << (code / 16 - 1);
}

/* Fills `amounts` with the history_amount() of all HISTORY_SLOTS codes. */
void history_decode(const History *restrict history, float *restrict amounts);
