/*
 * Asks libvirt the questions that it passes on to a VM's QEMU. A frozen QEMU never answers, and
 * the call cannot be cancelled, so these run on a few threads of their own, one at a time for each
 * VM. Only the collector's thread calls these functions.
 */
#pragma once

#include "virt/stats.h"

typedef struct QemuQueries QemuQueries;

/* The latest that is known of one QEMU process. A figure that is not known is -1. */
typedef struct {
    int64_t cpu_ns; /* these two are known only if they were read in the latest round */
    int64_t delay_ns;
    int64_t resident_bytes;
    int64_t touched_bytes;
    const char *job_blocker; /* static, or NULL */
    bool stranded;           /* it is paused for a libvirt job that no longer exists */
    bool used_disks;         /* found out only while it is paused */
    bool busy;               /* libvirt is in a job for it, which may be its open query */
    bool unresponsive;
} QemuAnswer;

QemuQueries *qemu_queries_new(const char *uri);
void qemu_queries_free(QemuQueries *queries); /* does not wait for calls that are stuck */

/*
 * Begins a round: asks about each active domain whose last query has ended, and waits up to
 * `wait_ms` for those answers. Forgets the domains that are not in `records`.
 */
void qemu_queries_run(QemuQueries *queries, StatsRecords *records, int64_t wait_ms);

QemuAnswer qemu_queries_answer(QemuQueries *queries, const char *uuid);

/*
 * A reference to the latest result of local_files_measure(), or NULL. It is asked for only after a
 * call of this, in the next round.
 */
GArray *qemu_queries_sizes(QemuQueries *queries, const char *uuid);
