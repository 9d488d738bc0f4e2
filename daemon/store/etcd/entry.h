/*
 * Encodes an entry of the etcd journal: records and history rows in GVariant's text form, which has
 * no byte order and can be read with etcdctl. Any thread may call.
 */
#pragma once

#include "base/error.h"
#include "daemon/store/write_batch.h"

/* Converts an entry to the next version of the schema, and returns a new reference. */
typedef GVariant *(*EntryUpgrade)(GVariant *entry);

/* Item N takes an entry from version N + 1 to N + 2, and NULL ends them. Never edit an old one. */
extern const EntryUpgrade entry_upgrades[];

/* The schema version after all of `upgrades`. */
int entry_version(const EntryUpgrade *upgrades);

char *entry_print(const WriteBatch *batch);

/* Applies `upgrades`, which must start at the entry's own version. Fails as ERROR_INVALID. */
WriteBatch *entry_parse(const char *text, const EntryUpgrade *upgrades, GError **error);
