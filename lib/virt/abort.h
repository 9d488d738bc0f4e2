/*
 * Aborts an outgoing migration without harming the guest.
 *
 * QEMU inactivates a guest's disks at the switch-over. Before that, it lets go of its main lock
 * for a moment, and a cancellation that arrives then makes it forget to activate them again. The
 * guest runs on, and QEMU dies at its next write or migration. A cancellation just before the
 * switch-over can leave the guest paused for good.
 *
 * libvirt has no conditional abort, and a look at the guest just beforehand would leave a race. So
 * the migration is first slowed to the least bandwidth and downtime, and is aborted only once it is
 * seen to be seconds from its end, or to be stuck. Any other is left to arrive.
 */
#pragma once

#include "virt/domain_job.h"

/*
 * Returns once the migration has been told to stop or has ended by itself, which takes from half a
 * second to about 15. Whoever began the migration, it is aborted; any other job is left alone.
 */
bool abort_migration(virDomain *domain, GError **error);

/*
 * For a migration whose call this process did not make, and so cannot see return: also waits for
 * the job to end, and then activates the guest's disks if the abort left them inactive.
 */
bool abort_inherited_migration(virDomain *domain, GError **error);

/* For tests: what is made of successive readings of a job. Begin with all zeroes. */
typedef struct {
    DomainJob last;
    int readings; /* in the phase of `last` */
} AbortWatch;

bool abort_is_safe(AbortWatch *watch, const DomainJob *job);
