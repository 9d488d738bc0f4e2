/*
 * An entry of the journal as it is stored: records and history rows, in GVariant's text form, which
 * has no byte order and can be read with etcdctl. Any thread may call.
 */
#pragma once

#include "base/error.h"
#include "daemon/store/write_batch.h"

/* Returns a new reference to the entry as the next version of the schema has it. */
typedef GVariant *(*EntryUpgrade)(GVariant *entry);

/* Item N takes an entry from version N + 1 to N + 2, and NULL ends them. Never edit an old one. */
extern const EntryUpgrade entry_upgrades[];

/* The version that those lead to. */
int entry_version(const EntryUpgrade *upgrades);

char *entry_print(const WriteBatch *batch);

/* Takes it through each of `upgrades`, which start at its own version. Fails as ERROR_INVALID. */
WriteBatch *entry_parse(const char *text, const EntryUpgrade *upgrades, GError **error);
