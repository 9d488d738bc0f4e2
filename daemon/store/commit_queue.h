/* Those who have committed to the store and wait to hear of it, in order. Loop thread only. */
#pragma once

#include "daemon/store/store.h"

/* All zero is none. */
typedef struct {
    GQueue queue;
} Waiters;

/* `write` is the number of the write that it waits for, and no less than the one before. */
void waiters_add(Waiters *waiters, uint64_t write, StoreDone done, void *data);

/* Answers those who wait for that write or an earlier one. They may add more. */
void waiters_answer(Waiters *waiters, uint64_t write, const char *problem);

bool waiters_are_none(const Waiters *waiters);
