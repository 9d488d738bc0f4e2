/*
 * Runs one peer-to-peer migration. The source's libvirtd carries it out, so it continues if placerd
 * dies, and an error here does not prove that the VM stayed: inspect both hosts afterwards. After a
 * failure nothing is removed from the target, and no snapshot is put back on the source.
 *
 * The migration is aborted as soon as the target's libvirtd stops answering. If the copy finished,
 * the VM would stay paused until the source gave up and resumed it, and a target that then came
 * back would run it too.
 *
 * One thread calls migration_survey(), or migration_prepare() and then migration_run(), which
 * block. Any thread may ask for progress or an abort at any time.
 */
#pragma once

#include "model/domain_status.h"
#include "virt/migration_call.h"

typedef struct Migration Migration;

/* Is asked just before each change, and stops the migration by failing. */
typedef bool MigrationPermit(void *data, GError **error);

Migration *migration_new(const MigrationSpec *spec);
void migration_free(Migration *migration);

/* Connects to both hosts, runs the preflight checks, and returns what has to go along. */
Manifest *migration_survey(Migration *migration, GError **error);

/* Likewise, but checks that the VM matches the spec's manifest. It leaves the VM as it is. */
bool migration_prepare(Migration *migration, GError **error);

bool migration_run(Migration *migration, MigrationPermit *permit, void *data, GError **error);

/* Closes the connections. Blocks; call it on the thread that opened them. */
void migration_disconnect(Migration *migration);

MigrationProgress migration_progress(Migration *migration);

/* Whether it is sending files itself, which libvirt does not show as a job of the VM. */
bool migration_is_sending(Migration *migration);

/* Whether it has begun to take the VM's snapshots off the source, or to migrate it. */
bool migration_has_touched_vm(Migration *migration);

/* Requests an abort. A migration that is about to end still succeeds; see abort.h. */
void migration_abort(Migration *migration);

/* For tests. */
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration);
