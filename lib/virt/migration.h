/*
 * One peer-to-peer migration. The source's libvirtd carries it out, so it goes on if placerd dies,
 * and an error here does not prove that the guest stayed: ask both hosts afterwards.
 *
 * A move is aborted as soon as the target's libvirtd falls silent. Were the copy to end, the guest
 * would stand paused until the source gave up and resumed it, and a target that then came back
 * would start it too.
 *
 * One thread calls migration_prepare() and then migration_run(), which block. Any thread may ask
 * for progress or an abort at any time.
 */
#pragma once

#include "model/domain_status.h"
#include "virt/channel.h"
#include "virt/preflight.h"

/* What the pointers lead to must outlive the migration. */
typedef struct {
    Departure departure;
    const char *source_uri;
    const char *target_uri;
    const char *peer_uri; /* the target, as the source reaches it */
    const char *address;  /* of the target, for the guest's memory; or NULL; a tunnel has none */
    bool qemu_tls;        /* QEMU has certificates on both hosts */
} MigrationSpec;

typedef struct Migration Migration;

Migration *migration_new(const MigrationSpec *spec);
void migration_free(Migration *migration);

/* Connects and makes the last checks. It changes nothing. */
bool migration_prepare(Migration *migration, GError **error);

bool migration_run(Migration *migration, GError **error);

/* Closes the connections, which blocks, on the thread that opened them. */
void migration_disconnect(Migration *migration);

Progress migration_progress(Migration *migration);

/* Only a request: a migration that is about to end still succeeds. See abort.h. */
void migration_abort(Migration *migration);

/* The call to libvirt, with no checks of the guest and nothing watching. It blocks. */
bool migration_send(virDomain *domain, const MigrationSpec *spec, GError **error);

/* For tests. The caller frees the parameters with virTypedParamsFree(). */
unsigned migration_flags(const Departure *departure, Channel channel);
virTypedParameter *migration_parameters(const MigrationSpec *spec, Channel channel, int *count);
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration);
