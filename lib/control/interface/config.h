/* The controller's configuration. It is reference counted, and never changed once shared. */
#pragma once

#include "planner/planner.h"

typedef enum {
    MODE_DRY_RUN,
    MODE_APPROVE,
    MODE_ACTIVE,
} Mode;

typedef enum {
    RECOVERY_OFF,
    RECOVERY_MANUAL,
    RECOVERY_AUTO,
} RecoveryMode;

typedef struct {
    RecoveryMode mode;
    int64_t after_ms;       /* 3m of silence make a host suspect */
    int64_t start_delay_ms; /* 5m after placerd has started, it may fence by itself */
    GStrv service_guests;   /* names, UUIDs and MAC addresses of VMs that run placerd or etcd */
} RecoveryConfig;

#define RECOVERY_DEFAULTS                                                                          \
    ((RecoveryConfig){.after_ms = 3 * MINUTE_MS, .start_delay_ms = 5 * MINUTE_MS})

typedef struct {
    /* `cpus`, `cpu_speed` and `memory_bytes` that are 0 are taken from the host's agent. */
    HostSpec *spec;
    char *uri;             /* of its libvirt, or NULL; stored with each open operation */
    HostState state;       /* HOST_UP, HOST_MAINTENANCE or HOST_EXCLUDED */
    bool count_host_load;  /* false counts VMs only */
    bool nested;           /* it shares its machine, which stays on when it powers off */
    char *wake_path;       /* identifies its power driver's settings; NULL if it has none */
    bool wake_trusted;     /* the operator waives the power test for this host */
    int64_t timer_wake_ms; /* if only a timer powers it on, the time until then; else 0 */
    int64_t request_ms;    /* the longest that a request to power off can take to arrive */
    bool runs_etcd;        /* a member of the store, so it must stay on */
    bool keeps_boot_id;    /* it is suspended, and so resumes with the same boot id */
    GStrv fence_paths;     /* each identifies the settings of a fence device; in order */
    int64_t fence_ms;      /* the longest that one COMMAND_FENCE can take */
} HostConfig;

/* A recurring span of local time. One that passes midnight belongs to the day it starts on. */
typedef struct {
    unsigned days; /* bit 0 is Monday */
    int from_minute;
    int to_minute;
} QuietHours;

typedef struct {
    Mode mode;
    Settings *settings;
    const Policy *policy;
    GPtrArray *rules;    /* of Rule */
    GArray *hosts;       /* of HostConfig, whose members it owns */
    GHashTable *access;  /* how the daemon reaches each host; opaque here, or NULL */
    GArray *quiet_hours; /* of QuietHours */
    char *boot_id;       /* of the machine that placerd runs on, or NULL */
    RecoveryConfig recovery;
    uint32_t seed;
    bool ephemeral; /* nothing is stored, so make no records, history or saved plans */
} ControlConfig;

/* Returns a configuration in dry-run, with no hosts or rules. References `settings`. */
ControlConfig *control_config_new(Settings *settings, const Policy *policy);
ControlConfig *control_config_ref(ControlConfig *config);
void control_config_unref(ControlConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ControlConfig, control_config_unref)

/* Adds an up host whose own load counts, and references `spec`. Valid until the next addition. */
HostConfig *control_config_add_host(ControlConfig *config, HostSpec *spec);

bool control_config_is_quiet(const ControlConfig *config, int64_t wall_ms, int utc_offset_s);

/* In the order of the values, then NULL. */
extern const char *const mode_names[];
extern const char *const recovery_mode_names[];
