/* The long job that libvirt is doing on a guest. Every call blocks; any thread may make it. */
#pragma once

#include "model/presence.h"
#include "virt/connection.h"

typedef enum {
    DOMAIN_JOB_NONE, /* which may mean not begun, finished or failed */
    DOMAIN_JOB_LEAVING,
    DOMAIN_JOB_ARRIVING,
    DOMAIN_JOB_OTHER, /* a backup, a dump, a save, ... */
} DomainJobKind;

typedef struct {
    DomainJobKind kind;
    Progress progress; /* of a guest that is leaving */
} DomainJob;

/* The connection may be read-only. */
bool domain_job_read(virDomain *domain, DomainJob *job, GError **error);

/* Asks an outgoing migration to stop, whoever began it. Any other job is left alone. */
bool domain_job_abort_migration(virDomain *domain, GError **error);
