/*
 * Runs one peer-to-peer migration. The source's libvirtd carries it out, so it continues if placerd
 * dies, and an error here does not prove that the VM stayed: inspect both hosts afterwards.
 *
 * The migration is aborted as soon as the target's libvirtd stops answering. If the copy finished,
 * the VM would stay paused until the source gave up and resumed it, and a target that then came
 * back would run it too.
 *
 * One thread calls migration_prepare() and then migration_run(), which block. Any thread may ask
 * for progress or an abort at any time.
 */
#pragma once

#include "model/domain_status.h"
#include "virt/preflight.h"
#include "virt/transport.h"

/* Everything that it points to must outlive the migration. */
typedef struct {
    MigrationRequest request;
    const char *source_uri;
    const char *target_uri;
    const char *peer_uri; /* the target, as the source reaches it */
    const char *address;  /* the target's migration address, or NULL; unused in a tunnel */
    bool qemu_tls;        /* QEMU has certificates on both hosts */
} MigrationSpec;

typedef struct Migration Migration;

Migration *migration_new(const MigrationSpec *spec);
void migration_free(Migration *migration);

/* Connects to both hosts and runs the preflight checks. It leaves the VM as it is. */
bool migration_prepare(Migration *migration, GError **error);

bool migration_run(Migration *migration, GError **error);

/* Closes the connections. Blocks; call it on the thread that opened them. */
void migration_disconnect(Migration *migration);

MigrationProgress migration_progress(Migration *migration);

/* Requests an abort. A migration that is about to end still succeeds; see abort.h. */
void migration_abort(Migration *migration);

/* Makes only the libvirt call, with no preflight checks and no watcher thread. Blocks. */
bool migration_send(virDomain *domain, const MigrationSpec *spec, GError **error);

/* For tests. The caller frees the parameters with virTypedParamsFree(). */
unsigned migration_flags(const MigrationRequest *request, MigrationTransport transport);
virTypedParameter *migration_parameters(const MigrationSpec *spec, MigrationTransport transport,
                                        int *count);
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration);
