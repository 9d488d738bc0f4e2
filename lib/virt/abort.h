/*
 * Aborts an outgoing migration without harming the VM.
 *
 * QEMU inactivates a VM's disks at the switch-over. Just before that it briefly releases its main
 * lock, and if a cancellation arrives then, it never reactivates them. The VM keeps running, and
 * QEMU dies at its next write or migration. A cancellation just before the switch-over can also
 * leave the VM paused permanently.
 *
 * libvirt has no conditional abort, and checking the VM just beforehand would leave a race. So the
 * migration is first limited to the lowest bandwidth and downtime, and is aborted only once it is
 * several seconds from its end or has stalled. Otherwise it is allowed to complete.
 */
#pragma once

#include "virt/domain_job.h"

/*
 * Aborts the domain's outgoing migration, whoever began it, and ignores any other job. Returns once
 * the abort is requested or the migration has ended, which takes from 0.5 s to about 15 s.
 */
bool abort_migration(virDomain *domain, GError **error);

/*
 * Aborts a migration that another process began, whose result this one cannot see. Also waits for
 * the job to end, and then activates the VM's disks if the abort left them inactive.
 */
bool abort_restored_migration(virDomain *domain, GError **error);

/* Successive readings of a job, which start zeroed. Public for tests, as is abort_is_safe(). */
typedef struct {
    DomainJob last;
    int readings; /* in the phase of `last` */
} AbortWatch;

bool abort_is_safe(AbortWatch *watch, const DomainJob *job);
