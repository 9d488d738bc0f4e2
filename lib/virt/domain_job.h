/* The long job that libvirt is doing on a guest. Every call blocks; any thread may make it. */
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
    MIGRATION_COPYING,
    MIGRATION_SWITCHING, /* the migration has paused the guest */
    MIGRATION_FAILED,    /* or was aborted; libvirt is cleaning up */
} MigrationPhase;

typedef struct {
    DomainJobKind kind;

    /* Of a guest that is leaving. */
    MigrationPhase phase;
    Progress progress;
    int64_t sent_bytes;
} DomainJob;

/* The connection may be read-only. */
bool domain_job_read(virDomain *domain, DomainJob *job, GError **error);
