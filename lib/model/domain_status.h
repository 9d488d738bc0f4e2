/* What libvirt says of a guest when it is asked directly, rather than through an agent. */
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

/* What one host's libvirt says of one guest. */
typedef struct {
    DomainState state;
    bool busy; /* it is starting up, or is one end of a migration that is still going */
    bool persistent;
    bool autostart;
} DomainStatus;

/* Of a migration. */
typedef struct {
    int64_t total_bytes; /* 0 until something is known */
    int64_t remaining_bytes;
    int64_t bytes_per_s;
    int64_t dirty_bytes_per_s;
    int iteration;
    int throttle_percent;
} Progress;
