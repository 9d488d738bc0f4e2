/*
 * The planning settings, which stand at the top of placerd.yaml and under `settings:` in a cluster
 * file. Reference counted, and never changed once shared. Comments give the key where the name does
 * not, then the default.
 */
#pragma once

#include "model/policy_settings.h"
#include "model/rule.h"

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
    double cpu_used; /* expected until it has been measured; 0 */
} Template;

/* migration.tls: when a guest's memory travels under QEMU's TLS. */
typedef enum {
    MIGRATION_TLS_AUTO,   /* where both hosts have certificates; otherwise it is tunnelled */
    MIGRATION_TLS_ALWAYS, /* true */
    MIGRATION_TLS_NEVER,  /* false: it travels in the clear */
} MigrationTls;

typedef struct {
    int per_host;                  /* 2, both directions counted */
    int per_cluster;               /* 8 */
    int64_t bandwidth_bytes_per_s; /* 0: no limit */
    MigrationTls tls;              /* auto */
    bool auto_converge;            /* true */
    int64_t max_downtime_ms;       /* 500ms, reached in steps */
    int64_t timeout_ms;            /* 0: reckoned from memory and bandwidth */
    int64_t backoff_ms;            /* 10m after a failure, doubled by each further one */
} MigrationSettings;

typedef struct {
    bool enabled;             /* false */
    int min_hosts_on;         /* 2 */
    int64_t hold_ms;          /* 5m of being surplus before a host is emptied and switched off */
    int64_t min_on_ms;        /* min_on_time: 15m */
    int64_t min_off_ms;       /* min_off_time: 2m */
    int max_cycles_per_day;   /* 12 for each host */
    int64_t sleep_timeout_ms; /* 10m */
    int64_t wake_timeout_ms;  /* 10m */
    int64_t backoff_ms;       /* 1h after a failure to sleep or wake */
    bool require_test;        /* true: a wake path must have been proved */
} PowerSettings;

typedef struct {
    char *policy;          /* auto */
    Thresholds thresholds; /* cpu 0.3, 0.8; memory 0.3, 0.9; network 0.3, 0.9 */
    int64_t window_ms;     /* 5m */
    int64_t interval_ms;   /* 30s */
    int64_t cooldown_ms;   /* 15m */
    double tolerance;      /* 0.1 */
    double margin;         /* 0.1: the least that a move must remove of its imbalance or overload */
    double memory_overcommit; /* 1.0 */
    double vcpus_per_thread;  /* 0: no limit */
    int failover;             /* 1 */
    int max_moves;            /* NO_LIMIT */
    GStrv shared_storage;     /* absolute paths with no trailing slash, and "pool:NAME" */
    MigrationSettings migration;
    PowerSettings power;
    GPtrArray *groups;    /* of HostGroup; never NULL */
    GPtrArray *templates; /* of Template: those configured; never NULL */
    PolicySettings policies;
} Settings;

HostGroup *host_group_new(void); /* nameless, and overriding nothing */
void host_group_free(HostGroup *group);
void template_free(Template *template);

Settings *settings_new(void);                      /* the defaults */
Settings *settings_copy(const Settings *settings); /* unshared, so it may be changed */
Settings *settings_ref(Settings *settings);
void settings_unref(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_unref)

/* The cluster's thresholds, overridden by each group that holds the host and then by its own. */
Thresholds settings_thresholds(const Settings *settings, const HostSpec *host);

/* A configured template, or else a built-in one; NULL if there is none of that name. */
const Template *settings_template(const Settings *settings, const char *name);

/* Of borrowed Template: those configured, then the built-in ones that they do not replace. */
GPtrArray *settings_all_templates(const Settings *settings);

/* The entry of shared_storage that covers a path, by whole components, or NULL. */
const char *settings_storage_root(const Settings *settings, const char *path);
bool settings_shares_pool(const Settings *settings, const char *pool);
