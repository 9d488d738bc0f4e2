/* What libvirt says of a guest when it is asked directly, rather than through an agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PRESENCE_UNREACHABLE,
    PRESENCE_ABSENT,
    PRESENCE_STOPPED,
    PRESENCE_PAUSED,
    PRESENCE_RUNNING,
} PresenceState;

/* What one host's libvirt says of one guest. */
typedef struct {
    PresenceState state;
    bool busy; /* it is starting up, or is one end of a migration that is still going */
    bool persistent;
    bool autostart;
} Presence;

/* Of a migration. */
typedef struct {
    int64_t total_bytes; /* 0 until something is known */
    int64_t remaining_bytes;
    int64_t bytes_per_s;
    int64_t dirty_bytes_per_s;
    int iteration;
    int throttle_percent;
} Progress;
