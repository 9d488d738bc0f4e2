/* A rolling maintenance, as its caller orders it and sees it; see docs/maintenance.md. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stdint.h>

/* A maintenance counts as interrupted once its client has not asked what to do for this long. */
#define MAINTENANCE_CLIENT_TIMEOUT_MS (15 * SECOND_MS)

typedef enum {
    MAINTENANCE_NONE, /* there has never been one */
    MAINTENANCE_RUNNING,
    MAINTENANCE_INTERRUPTED, /* its client has gone; this and the next can be resumed */
    MAINTENANCE_FAILED,
    MAINTENANCE_DONE,
    MAINTENANCE_CANCELLED,
} MaintenanceState;

/* How far one host has come. It is drained from MAINTAIN_DRAINING to MAINTAIN_HEALTH. */
typedef enum {
    MAINTAIN_NONE, /* it is not part of the maintenance */
    MAINTAIN_PENDING,
    MAINTAIN_DRAINING,
    MAINTAIN_EXEC,      /* the client runs the command */
    MAINTAIN_REPORTING, /* the host has yet to show that it is back */
    MAINTAIN_HEALTH,    /* the client runs the health command */
    MAINTAIN_DONE,
} MaintainStage;

typedef struct {
    int parallel;       /* the most hosts to take at once */
    int64_t timeout_ms; /* for a host to report again */
    bool reboot;        /* only a new boot id shows that a host is back */
    bool health;        /* the client has a health command */
    bool with_stopped;
    bool copy_storage;
} MaintenanceOptions;

typedef struct {
    int64_t id;
    MaintenanceState state;
    MaintenanceOptions options;
    char *user;   /* who began or last resumed it, or NULL */
    char *reason; /* in the operator's words, or NULL */
    char *detail; /* why no further host is taken, or why it failed; or NULL */
    int64_t started_wall_ms;
    int64_t ended_wall_ms; /* 0 unless it is done or cancelled */
} MaintenanceInfo;

typedef struct {
    const char *name;
    const char *uri;
    MaintainStage stage;
    bool failed;
    const char *detail; /* what it waits for or why it failed, or NULL */
} MaintenanceHost;

void maintenance_info_clear(MaintenanceInfo *info);

/* In the order of the values, then NULL. */
extern const char *const maintenance_state_names[];
extern const char *const maintain_stage_names[];
