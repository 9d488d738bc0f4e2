/*
 * The lineage of the shared state: a line "ENTRY TERM" for each of the latest terms of office, with
 * its first journal entry and a random id. After etcd is restored from a backup, entry numbers are
 * used again, but in another term. Entries from schema 1 belong to no term. NULL is an empty
 * lineage. Any thread may call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LINEAGE_MAX_TERMS 500

/* Returns a new lineage, in which a new term begins at `entry`. */
char *lineage_extend(const char *lineage, int64_t entry);

/* Whether both have `entry` in the same term, and so agree on everything up to it. */
bool lineage_agrees(const char *one, const char *other, int64_t entry);
