/* What the controller keeps in order to fence a host and restart its VMs; see docs/recovery.md. */
#pragma once

#include "control/interface/event.h"

typedef struct Operation Operation;

/* What a definition's boot stamp is, compared with the boot id in the same report. */
typedef enum {
    STAMP_UNKNOWN, /* the observation does not come from a report */
    STAMP_NONE,
    STAMP_THIS_BOOT,
    STAMP_OTHER_BOOT,
} Stamp;

/* All that is needed to restart one VM. inventory/protection.h keeps it up to date. */
typedef struct {
    /* As its owner last reported. The owner is the one host that may start it. */
    char *owner;
    char *boot_id;
    bool running;
    bool autostart;
    bool stamped;
    bool outdated; /* its writable disks differ from those of `spec` */

    /* From the last fetch; see Definition. */
    VmSpec *spec;
    char *xml;
    char *problem;
    bool service;

    bool lost;       /* its owner was fenced while it ran, and it has not run since */
    bool due;        /* its owner has booted again, and is to start it */
    char *lost_from; /* the host that it last went down with, or NULL */
    GStrv stale_on;  /* the hosts that may have a definition from before it was restarted */

    /* These are not stored. */
    VmSpec *fetched; /* the reported spec at the time of the last fetch, or NULL */
    int64_t down_ms; /* other hosts must report after this before it is started */
    int64_t retry_ms;
    int64_t undefine_ms;
    int64_t finished_ms; /* when a move set its autostart, which an earlier report does not show */
    char *error;         /* of the last attempt to stamp or start it, or NULL */
    char *unresolved;    /* why the latest plan found no host for it, or NULL */
} Protection;

/* The latest reading of one fence device. */
typedef struct {
    char *path;
    char *uuid; /* "" if it gives none */
    PowerReading reading;
    char *error;
    int64_t unconfirmed_ms; /* when it was read; NEVER once a later report has been taken */
} FenceReading;

typedef struct {
    char *boot_id; /* the last that it reported; the members down to `cut_by` hold for that boot */
    bool hook_proved;
    GStrv armed;    /* the paths of the devices that have read "on" between two of its reports */
    bool fenced;    /* it is known to be off, and has not reported since */
    bool unguarded; /* the operator has accepted that it may start its VMs again */
    char *cut_by;   /* the path of the device that cut its power, or NULL */

    GStrv tested; /* for each device that has passed its test: its path, a space and its UUID */
    char *tested_host; /* the UUID that the host had then */
    char *testing;     /* joins `tested` if the host comes back with a new boot id; or NULL */
    int64_t fenced_ms; /* when it was last fenced in earnest */
    char *alarm;       /* on a device or a proof that was false; until a test or a boot */
    char *failure;     /* an alarm on a fence that failed; until the next report or fence */

    /* These are not stored. */
    Operation *operation; /* that fences it or tests a device, or NULL */
    int64_t heard_ms;     /* when its agent last sent anything */
    GArray *readings;     /* of FenceReading, or NULL */
    int64_t read_due_ms;
    int64_t first_read_id; /* an earlier command's reading may be of an earlier boot */

    int64_t protect_id; /* of the COMMAND_PROTECT that is awaited, or 0 */
    int64_t protect_ms; /* the next one needs a report from after this */
    int64_t fetch_due_ms;
    int64_t hook_due_ms;
    char *protect_error; /* why the last one failed, or NULL */
    int64_t protect_error_ms;
    char *hook_error;
    bool returning; /* it is about to start the VMs that it had before it booted */

    int64_t ping_ms;          /* when the last ping was sent */
    int64_t libvirt_quiet_ms; /* since when its libvirt has not answered, or NEVER */
    int64_t retry_ms;         /* it is not fenced automatically before then */
    bool suspect;
    bool hold_alarmed;
} HostRecovery;
