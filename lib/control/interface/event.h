/* The input of the controller's step. Everything in an event is borrowed for that one step. */
#pragma once

#include "control/interface/config.h"
#include "control/interface/maintenance.h"
#include "control/interface/operation_info.h"
#include "model/definition.h"
#include "model/manifest.h"
#include "model/report.h"

typedef struct {
    int64_t ms;      /* monotonic; every deadline is on this clock, which may start at 0 */
    int64_t wall_ms; /* since the epoch; may jump */
    int utc_offset_s;
} Instant;

typedef enum {
    RESULT_DONE,
    RESULT_REFUSED, /* nothing was changed: a last check failed, or it was never sent */
    RESULT_FAILED,  /* an error, which does not prove that nothing happened */
} Result;

typedef enum {
    POWER_READING_UNKNOWN, /* the driver cannot tell, got no answer, or says it is changing */
    POWER_READING_ON,
    POWER_READING_OFF,
} PowerReading;

/* Reasons for not acting. */
typedef enum {
    HOLD_STORE,    /* state cannot be stored; running operations are still tracked */
    HOLD_STANDBY,  /* another daemon leads, or none does; nothing is tracked or recorded */
    HOLD_TAKEOVER, /* the controller's own, after HOLD_STANDBY; until each host reports again */
    HOLD_COUNT,
} Hold;

/* A request to start a VM. */
typedef struct {
    VmSpec *spec;        /* with a UUID, which `xml` also has */
    const char *xml;     /* passed on in COMMAND_START */
    const char *token;   /* equal for a retry of the same request, and for nothing else */
    bool own_uuid;       /* the user gave the UUID, so a silent host might have it */
    bool autostart;      /* libvirt is to start it when its host boots */
    double cpu_used;     /* expected */
    int64_t max_wait_ms; /* INT64_MAX for ever */
} Submission;

/* Each comment names the member of Event's union that the type uses, and any use of `id`. */
typedef enum {
    EVENT_TICK,       /* none; the deadline has come */
    EVENT_CONFIGURE,  /* config */
    EVENT_RESTORE,    /* records: all that was stored, which replaces the stored state */
    EVENT_CHECKPOINT, /* none; make records of what is otherwise stored only now and then */
    EVENT_HOLD,       /* hold */
    EVENT_REPORT,     /* reported */
    EVENT_STALE,      /* reported: host; its agent runs, but cannot sample it */

    /* Answers to commands, with the command's `id`. A late or repeated answer is ignored. */
    EVENT_PLANNED,    /* planned */
    EVENT_RESULT,     /* result */
    EVENT_PROGRESS,   /* progress */
    EVENT_INSPECTED,  /* inspected */
    EVENT_PROBED,     /* probed */
    EVENT_MEASURED,   /* measured */
    EVENT_CHECKED,    /* checked */
    EVENT_PINGED,     /* probed: host, libvirt_answers */
    EVENT_FENCE_READ, /* fence_read */
    EVENT_PROTECTED,  /* protected */
    EVENT_VOLUME,     /* volume, unless there is an `error` */

    /* The operator's requests, which may be refused. */
    EVENT_DRAIN,             /* request: hosts, reason, with_stopped, copy_storage */
    EVENT_UNDRAIN,           /* request: hosts, restore */
    EVENT_PAUSE,             /* request: reason */
    EVENT_RESUME,            /* request: accept_silence */
    EVENT_APPROVE,           /* `id` of any operation in the proposal */
    EVENT_REJECT,            /* likewise */
    EVENT_MIGRATE,           /* request: vm, copy_storage, and host or NULL for any */
    EVENT_CANCEL,            /* `id` of an operation; if that is 0, request: vm */
    EVENT_POWER_ON,          /* request: host */
    EVENT_POWER_OFF,         /* request: host */
    EVENT_POWER_TEST,        /* request: host, force; empties the host and powers it off and on */
    EVENT_SUBMIT,            /* submission */
    EVENT_WITHDRAW,          /* `id` of a submitted VM's request; if that is 0, request: vm */
    EVENT_RECOVER,           /* request: host, confirm_down, unguarded */
    EVENT_FENCE_TEST,        /* request: host, force */
    EVENT_START,             /* request: vm, and host or NULL to let the policy choose */
    EVENT_DISCARD_SNAPSHOTS, /* request: vm */

    EVENT_MAINTAIN,        /* request: hosts, reason, resume, maintenance; gives a session's id */
    EVENT_MAINTAIN_CANCEL, /* none */

    /*
     * Not an order: the client of the session `id` asks what to do. request: hosts, whose commands
     * it is running; or host, whose command has ended, with an `error` if it failed; or stopping;
     * or interrupted.
     */
    EVENT_MAINTAIN_STEP,
    EVENT_RECORD_ORDER, /* unchanged, and any `error`; the order was carried out elsewhere */
    EVENT_COUNT,
} EventType;

/* What the history is to say of an operator's request. */
typedef struct {
    const char *kind;    /* drain, power_on, ... */
    const char *summary; /* drain h1 h2 --stopped */
    const char *user;    /* this and the rest may be NULL */
    const char *reason;
    const char *vm;
    const char *const *hosts;
} Order;

/* The parameters of an API route. Those that the route does not take are zero. */
typedef struct {
    const char *vm; /* a name or a UUID */
    const char *host;
    const char *const *hosts; /* NULL-terminated */
    const char *reason;
    bool with_stopped;   /* move the definitions of stopped VMs too */
    bool copy_storage;   /* copy local disks */
    bool accept_silence; /* the hosts that are silent now are really down */
    bool confirm_down;   /* the operator knows that the host is off */
    bool unguarded;      /* restart even the VMs that the host could start again */
    bool force;
    bool restore; /* bring back the VMs that the drain moved */
    bool resume;
    bool stopping;    /* the client begins no further command */
    bool interrupted; /* the client is about to exit */
    MaintenanceOptions maintenance;
    const OperationInfo *ended; /* the operation that has the event's `id`, if it has ended */
} OperatorRequest;

typedef struct {
    Hold kind;
    const char *reason; /* NULL lifts the hold */

    /* These two come with the lifting of HOLD_STANDBY. */
    int64_t changed_ms; /* when another leader last changed the state, or 0 */
    GStrv machine_ids;  /* the boot ids and MAC addresses of the daemons' machines */
} HoldChange;

/* What libvirt on each host says of one VM. */
typedef struct {
    DomainStatus source;
    DomainStatus target;
    Manifest *manifest; /* from COMMAND_PREFLIGHT */
} InspectionResult;

typedef struct {
    EventType type;
    Instant at;
    int64_t id;
    const char *error;  /* in an answer: why the command, or a part of it, failed; or NULL */
    const Order *order; /* with an operator's request; NULL leaves it out of the history */
    union {
        OperatorRequest request;
        const char *unchanged; /* as in Effects */
        ControlConfig *config;
        const GArray *records; /* of Record */
        HoldChange hold;
        struct {
            const char *host;
            const Report *report;
        } reported;
        struct {
            Plan *plan;
            Recheck *recheck; /* of the plan's snapshot, or NULL for the controller to make it */
        } planned;
        Result result;
        MigrationProgress progress;
        InspectionResult inspected;
        VolumeStatus volume;
        struct {
            const char *host;
            PowerReading reading; /* `error` says why there is none */
            bool libvirt_answers;
        } probed;
        struct {
            const char *vm; /* its key */
            double dirty_bytes_per_s;
        } measured;
        struct {
            const char *vm;      /* its key */
            const char *refusal; /* NULL if it could migrate, or if there is an `error` */
        } checked;
        struct {
            const char *host;
            const char *path;
            const char *uuid;     /* that the device gives for its machine, or NULL */
            bool identified;      /* that UUID is unique, and is the host's */
            PowerReading reading; /* `error` says why there is none */
        } fence_read;
        struct {
            const char *host;
            HookTrial hook;
            const char *hook_error; /* why that is HOOK_UNKNOWN, if it was tried */
            GArray *definitions;    /* of Definition; NULL if there is an `error` */
        } protected;
        const Submission *submission;
    };
} Event;
