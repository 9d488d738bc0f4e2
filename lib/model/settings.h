/*
 * The planning settings: the top level of placerd.yaml, or `settings:` in a cluster file. Reference
 * counted, and immutable once shared. A member's comment gives its key, if that differs from its
 * name, and then its default.
 */
#pragma once

#include "model/resource.h"

#define NO_LIMIT (-1)
#define POOL_PREFIX "pool:" /* in shared_storage */

typedef struct {
    char *name;
    HostSelector hosts;
    Thresholds thresholds;
    int min_hosts_on; /* 0 */
} HostGroup;

/* A named size of VM. */
typedef struct {
    char *name;
    int vcpus;
    int64_t memory_bytes;
    int64_t network_bytes_per_s;
    double cpu_used; /* the expected demand until the VM has been measured; 0 */
} Template;

/* migration.tls: when a migration uses QEMU's native TLS. */
typedef enum {
    MIGRATION_TLS_AUTO,   /* where both hosts have certificates; otherwise it is tunnelled */
    MIGRATION_TLS_ALWAYS, /* true */
    MIGRATION_TLS_NEVER,  /* false: the VM's memory is sent unencrypted */
} MigrationTls;

/* migration.cpu_mismatch: how a target's CPU may differ, for a VM that passes its CPU through. */
typedef enum {
    CPU_MISMATCH_NEVER,
    CPU_MISMATCH_MICROCODE, /* in its microcode, and by any features that it has in addition */
    CPU_MISMATCH_FEATURES,  /* also by features that it lacks */
} CpuMismatch;

/* migration.copy_storage: which moves may copy local disks without being asked to. */
typedef enum {
    COPY_STORAGE_NEVER,
    COPY_STORAGE_DRAIN,
    COPY_STORAGE_ALWAYS,
} CopyStorage;

typedef struct {
    int per_host;                  /* 2, both directions counted */
    int per_cluster;               /* 8 */
    int64_t bandwidth_bytes_per_s; /* 0: no limit */
    MigrationTls tls;              /* auto */
    bool auto_converge;            /* true */
    int64_t max_downtime_ms;       /* 500ms, reached in steps */
    int64_t timeout_ms;            /* 0: computed from memory and bandwidth */
    int64_t backoff_ms;            /* 10m after a failure, doubled by each further one */
    CpuMismatch cpu_mismatch;      /* never; it applies only to drains and to orders */
    CopyStorage copy_storage;      /* never */
    int64_t keep_stale_ms;         /* 24h */
    int streams;                   /* 0: by the VM's size */
    bool compress;                 /* true: parallel streams use zstd where both hosts have it */
} MigrationSettings;

typedef struct {
    bool enabled;             /* false */
    int min_hosts_on;         /* 2 */
    int64_t hold_ms;          /* 5m of being surplus before a host is emptied and powered off */
    int64_t min_on_ms;        /* min_on_time: 15m */
    int64_t min_off_ms;       /* min_off_time: 2m */
    int max_cycles_per_day;   /* 12 for each host */
    int64_t sleep_timeout_ms; /* 10m */
    int64_t wake_timeout_ms;  /* 10m */
    int64_t backoff_ms;       /* 1h after a failure to power off or on */
    bool require_test;        /* true: powering the host on must have been tested */
} PowerSettings;

typedef struct {
    char *policy;          /* auto */
    Thresholds thresholds; /* the defaults are in `resources` */
    int64_t window_ms;     /* 5m */
    int64_t interval_ms;   /* 30s */
    int64_t cooldown_ms;   /* 15m */
    double tolerance;      /* 0.1 */
    double margin;         /* 0.1: the least share of imbalance or overload that a move must fix */
    double memory_overcommit; /* 1.0 */
    double vcpus_per_thread;  /* 0: no limit */
    int failover;             /* 1: keep N+1 capacity for this many host failures */
    int max_moves;            /* NO_LIMIT */
    GStrv shared_storage;     /* absolute paths with no trailing slash, and "pool:NAME" */
    MigrationSettings migration;
    PowerSettings power;
    GPtrArray *groups;    /* of HostGroup; never NULL */
    GPtrArray *templates; /* of Template: those configured; never NULL */
    double overload_risk; /* 0.015 */
    int64_t max_wait_ms;  /* queueing.max_wait, for submitted VMs that state none: 5m */
    void *policy_params;  /* see policy_params.h */
} Settings;

HostGroup *host_group_new(void); /* with no name and no overrides */
void host_group_free(HostGroup *group);
void template_free(Template *template);

Settings *settings_new(void);                      /* the defaults */
Settings *settings_copy(const Settings *settings); /* unshared, so it may be changed */
Settings *settings_ref(Settings *settings);
void settings_unref(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_unref)

/* The cluster's thresholds, overridden by those of the host's groups and then by its own. */
Thresholds settings_thresholds(const Settings *settings, const HostSpec *host);

/* A configured template, or else a built-in one; NULL if there is none of that name. */
const Template *settings_template(const Settings *settings, const char *name);

/* A new array of borrowed Template: those configured, then the built-in ones not replaced. */
GPtrArray *settings_all_templates(const Settings *settings);

/* The deepest entry of shared_storage that contains `path`, by whole components; or NULL. */
const char *settings_storage_root(const Settings *settings, const char *path);
bool settings_shares_pool(const Settings *settings, const char *pool);

/* Whether an entry of VmSpec.exclusive_disks is the same disk on every host. */
bool settings_shares_disk(const Settings *settings, const char *disk);

/* Whether all of a VM's disks and pools are in shared_storage. */
bool settings_shares_disks(const Settings *settings, const VmNeeds *needs);

/* A new blocker that names the first one that is not, or NULL. */
char *settings_storage_blocker(const Settings *settings, const VmNeeds *needs);
