/* What the controller is told. Everything in an event is borrowed for the length of one step. */
#pragma once

#include "control/interface/config.h"
#include "control/interface/operation_info.h"
#include "model/report.h"

typedef struct {
    int64_t ms;      /* monotonic; every deadline is on this clock, which may start at 0 */
    int64_t wall_ms; /* since the epoch; may jump */
    int utc_offset_s;
} Instant;

typedef enum {
    RESULT_DONE,
    RESULT_REFUSED, /* certainly nothing was changed: a last check failed, or it was never sent */
    RESULT_FAILED,  /* an error, which does not prove that nothing happened */
} Result;

typedef enum {
    POWER_READING_UNKNOWN, /* the driver cannot tell, got no answer, or says it is changing */
    POWER_READING_ON,
    POWER_READING_OFF,
} PowerReading;

/* Reasons for not acting. */
typedef enum {
    HOLD_STORE,    /* state cannot be stored; moves under way are still tended */
    HOLD_STANDBY,  /* another daemon leads, or none does; nothing is tended and no record made */
    HOLD_TAKEOVER, /* the controller's own, after HOLD_STANDBY; moves under way are tended */
    HOLD_COUNT,
} Hold;

/* A request to start a VM. */
typedef struct {
    VmSpec *spec;        /* with a UUID, which `xml` also has */
    const char *xml;     /* handed back in COMMAND_START */
    const char *token;   /* equal for a retry of the same request, and for nothing else */
    bool own_uuid;       /* the user gave the UUID, so a host that is silent might have it */
    double cpu_used;     /* expected */
    int64_t max_wait_ms; /* INT64_MAX for ever */
} Submission;

/* Each comment names the members of Event that the type uses. */
typedef enum {
    EVENT_TICK,       /* the deadline has come */
    EVENT_CONFIGURE,  /* config */
    EVENT_RESTORE,    /* records: all that was stored; replaces the durable state */
    EVENT_CHECKPOINT, /* make records of what is otherwise stored only now and then */
    EVENT_HOLD,       /* hold, text: why, or NULL to lift it; changed_ms, boot_ids */
    EVENT_REPORT,     /* host, report */

    /* Answers to commands, which carry the command's id. A late or repeated one is ignored. */
    EVENT_PLANNED,   /* id, plan */
    EVENT_RESULT,    /* id, result, text: what went wrong */
    EVENT_PROGRESS,  /* id, progress */
    EVENT_INSPECTED, /* id, source, target, text: why one is unreachable */
    EVENT_PROBED,    /* id, host, reading, libvirt_answers, text: why there is no reading */
    EVENT_MEASURED,  /* vm: its key, dirty_bytes_per_s */

    /* The operator's requests, which may be refused. `vm` is a name or a UUID. */
    EVENT_DRAIN,      /* hosts, with_stopped: move stopped VMs' definitions too */
    EVENT_UNDRAIN,    /* hosts */
    EVENT_PAUSE,      /* text: why, or NULL */
    EVENT_RESUME,     /* accept_silence: the hosts that are silent now are really down */
    EVENT_APPROVE,    /* id: of any operation in the proposal */
    EVENT_REJECT,     /* id: likewise */
    EVENT_MIGRATE,    /* vm, host: or NULL to let the policy choose */
    EVENT_CANCEL,     /* id: of an operation; or vm, when id is 0 */
    EVENT_POWER_ON,   /* host */
    EVENT_POWER_OFF,  /* host */
    EVENT_POWER_TEST, /* host, force: empties it, switches it off and wakes it */
    EVENT_SUBMIT,     /* submission */
    EVENT_WITHDRAW,   /* id: of a request; or vm, when id is 0 */
    EVENT_COUNT,
} EventType;

typedef struct {
    EventType type;
    Instant at;
    int64_t id;
    const char *host;
    const char *const *hosts; /* NULL-terminated */
    const char *vm;
    const char *text;
    ControlConfig *config;
    const GArray *records; /* of Record */
    Hold hold;
    int64_t changed_ms; /* on lifting HOLD_STANDBY: when another leader last did anything, or 0 */
    GStrv boot_ids;     /* likewise: of the machines that the daemons run on */
    const Report *report;
    Plan *plan;
    Recheck *recheck; /* of the plan's snapshot, if the sender has spared the controller that */
    Result result;
    MigrationProgress progress;
    DomainStatus source;
    DomainStatus target;
    PowerReading reading;
    bool libvirt_answers;
    double dirty_bytes_per_s;
    bool with_stopped;
    bool force;
    bool accept_silence;
    const Submission *submission;
} Event;
