/* The one libvirt call that migrates a domain, with no checks before it and no watcher. */
#pragma once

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

    const Manifest *manifest; /* what goes along, or NULL for nothing */
    const GArray *incoming;   /* of LocalDisk: other moves' copies to the target; or NULL */
} MigrationSpec;

typedef struct {
    MigrationTransport transport;
    int streams; /* parallel ones; 0 for the ordinary single stream */
    bool zstd;
    GStrv devices; /* borrowed: the disks to copy */
    GStrv sparse;  /* borrowed: those in which libvirt is to look for holes */
    char *xml;     /* borrowed: the definitions for the target, or NULL for the same */
    char *persistent_xml;
} MigrationOptions;

/* What decides the options, besides the spec. */
typedef struct {
    bool gains_from_streams; /* see migration_gains_from_streams() */
    bool has_zstd;           /* both hosts may have it */
    GStrv devices;
    GStrv sparse; /* NULL unless both hosts can look for holes */
} MigrationTraits;

/* Whether a running VM is large enough for parallel streams, and they are safe for it. Blocks. */
bool migration_gains_from_streams(virDomain *domain, virConnect *target);

/* Fails with ERROR_REFUSED if memory or disks would be less protected than the settings ask. */
bool migration_choose(const MigrationSpec *spec, const MigrationTraits *traits,
                      MigrationOptions *options, GError **error);

/* Blocks until the migration has ended. */
bool migration_call(virDomain *domain, const MigrationSpec *spec, const MigrationOptions *options,
                    GError **error);

/* For tests. The caller frees the parameters with virTypedParamsFree(). */
unsigned migration_flags(const MigrationRequest *request, const MigrationOptions *options);
virTypedParameter *migration_parameters(const MigrationSpec *spec, const MigrationOptions *options,
                                        int *count);
