/* Read-only views of recovery. Each result owns its strings, except those marked const. */
#pragma once

#include "control/interface/controller.h"

typedef enum {
    RESTART_RUNNING,
    RESTART_PAUSED,
    RESTART_STOPPED,
    RESTART_WAITING, /* it is down, and placerd is about to start it */
    RESTART_BLOCKED, /* it is down, and cannot be started until something changes */
} RestartState;

extern const char *const restart_state_names[];

typedef struct {
    VmSpec *spec;
    const char *host;      /* valid until the controller's next step */
    const char *lost_from; /* likewise; or NULL */
    RestartState state;
    bool protected;
    char *reason; /* a sentence on why it is not protected, or is down; or NULL */
} VmRecovery;

typedef struct {
    bool hook_proved;
    char *hook_error;
    char *libvirt_error;
    char *why_not_fence; /* or NULL */
    GPtrArray *devices;  /* for each, what is wrong with it, or NULL */
    bool all_devices_tested;
} HostRecoveryStatus;

/* Of VmRecovery: up to `limit` active VMs that are not protected. */
GArray *controller_unprotected_vms(const Controller *controller, Instant now, guint limit);

/* Of VmRecovery: the VMs that are active on the host, or went down with it. Reads every VM. */
GArray *controller_recovery_vms(const Controller *controller, Instant now, const char *name,
                                GError **error);

HostRecoveryStatus controller_host_recovery(const Controller *controller, const char *name);
void host_recovery_status_clear(HostRecoveryStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostRecoveryStatus, host_recovery_status_clear)

/* A new snapshot in which the host has just been fenced; or NULL if there is no such host. */
Snapshot *controller_recovery_snapshot(const Controller *controller, Instant now, const char *name,
                                       bool unguarded, GError **error);
