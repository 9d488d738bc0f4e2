/* What libvirt reports about a domain when it is asked directly, rather than through an agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DOMAIN_UNREACHABLE,
    DOMAIN_ABSENT,
    DOMAIN_STOPPED,
    DOMAIN_PAUSED,
    DOMAIN_RUNNING,
} DomainState;

typedef struct {
    DomainState state;
    bool busy; /* it is starting up, or is one end of a running migration */
    bool persistent;
    bool autostart;
    bool has_snapshots; /* or checkpoints */
} DomainStatus;

/* The progress of a migration. The first two figures are for memory and disks together. */
typedef struct {
    int64_t total_bytes; /* 0 until libvirt reports it */
    int64_t remaining_bytes;
    int64_t disk_total_bytes;
    int64_t disk_remaining_bytes;
    int64_t bytes_per_s;
    int64_t dirty_bytes_per_s;
    int iteration;
    int throttle_percent;
} MigrationProgress;
