/* Reads the job, such as a migration, that libvirt is running on a domain. Any thread may call. */
#pragma once

#include "model/domain_status.h"
#include "virt/connection.h"

typedef enum {
    DOMAIN_JOB_NONE, /* which may mean not begun, finished or failed */
    DOMAIN_JOB_LEAVING,
    DOMAIN_JOB_ARRIVING,
    DOMAIN_JOB_OTHER, /* a backup, a dump, a save, ... */
} DomainJobKind;

typedef enum {
    MIGRATION_PREPARING, /* the target starts QEMU */
    MIGRATION_MIRRORING, /* QEMU copies local disks, before any memory */
    MIGRATION_COPYING,
    MIGRATION_SWITCHING, /* the migration has paused the VM */
    MIGRATION_FAILED,    /* or was aborted; libvirt is cleaning up */
} MigrationPhase;

typedef struct {
    DomainJobKind kind;

    /* Set only for DOMAIN_JOB_LEAVING. */
    MigrationPhase phase;
    MigrationProgress progress; /* its speed is that of the memory */
    int64_t sent_bytes;         /* of memory */
} DomainJob;

/*
 * The blocker for a backup, a block job or the like that is running on the domain, or NULL. `disks`
 * are its disks' targets, such as "vda". Blocks while QEMU is frozen.
 */
const char *domain_job_blocker(virDomain *domain, GStrv disks);

/* Blocks. The connection may be read-only. */
bool domain_job_read(virDomain *domain, DomainJob *job, GError **error);
