/*
 * What a step asks of whoever drives the controller.
 *
 * The driver stores `records` and `history` in one transaction, and only then sends `commands`. If
 * they cannot be stored it keeps them to try again, raises HOLD_STORE, and answers each command for
 * which command_needs_intent() holds with RESULT_REFUSED instead of sending it.
 */
#pragma once

#include "base/log.h"
#include "control/interface/config.h"
#include "control/interface/operation_info.h"

/* Each comment gives the members of Command that the type uses, then the answer. */
typedef enum {
    /* snapshot, policy. EVENT_PLANNED with what planner_plan() makes of them. */
    COMMAND_PLAN,

    /* plan, plan_id. Keep its snapshot, for it is about to be acted on. No answer. */
    COMMAND_SAVE_PLAN,

    /* vm, from (may be NULL), to. EVENT_INSPECTED. Changes nothing. */
    COMMAND_INSPECT,

    /*
     * vm, from, to, offline, persistent, optional, qemu_tls, settings, timeout_ms. EVENT_PROGRESS
     * now and then, and EVENT_RESULT when the call returns. The controller keeps the deadline.
     */
    COMMAND_MIGRATE,

    /*
     * vm, from. Ask that its migration stop, or never begin if it has not. It is safe at any time,
     * because a migration that is about to end is left to arrive. No answer.
     */
    COMMAND_ABORT,

    /*
     * vm, to, xml. Start the VM as a transient one, so that a failure leaves nothing behind;
     * COMMAND_FINISH then defines it. EVENT_RESULT.
     */
    COMMAND_START,

    /*
     * vm, from (may be NULL), to, autostart, xml (may be NULL). See that the VM is defined on
     * `to` with that autostart, and then that no stopped definition remains on `from`. Safe to
     * repeat. EVENT_RESULT.
     */
    COMMAND_FINISH,

    /* vm, from. Measure how fast it dirties memory. EVENT_MEASURED, or no answer. */
    COMMAND_MEASURE,

    /*
     * to, must_identify. EVENT_RESULT, which is RESULT_REFUSED if the driver leads to another
     * machine, or if libvirt does not say that the host has no VM in any state.
     */
    COMMAND_POWER_OFF,

    /* to. Safe to repeat. EVENT_RESULT. */
    COMMAND_POWER_ON,

    /* to. Read its power state and see whether its libvirt answers. EVENT_PROBED. */
    COMMAND_PROBE,
} CommandType;

/* Owns its members, and may be handed to another thread. */
typedef struct {
    CommandType type;
    int64_t id;
    char *vm; /* its key; see vm_spec_key() */
    char *vm_name;
    char *from;
    char *to;
    ControlConfig *config; /* that its operation began with, and whose addresses count; or NULL */
    char *from_uri;        /* as stored, for a host that a restart has left out of `config` */
    char *to_uri;
    char *xml;
    bool offline; /* only the definition moves */
    bool persistent;
    bool autostart;
    bool must_identify; /* refuse also if the driver cannot tell which machine it leads to */
    bool optional;      /* neither a drain nor the operator asks for the move */
    bool qemu_tls;      /* QEMU has certificates on both hosts */
    int64_t timeout_ms;
    Settings *settings;
    Snapshot *snapshot;
    const Policy *policy;
    Plan *plan;
    int64_t plan_id;
    char *reason; /* of the operation, for the commands that need intent */
} Command;

/* A piece of durable state. The store keeps it by its key and need not understand it. */
typedef struct {
    char *key;       /* ASCII with no spaces */
    GVariant *value; /* an a{sv} dictionary; NULL deletes the key */
    bool local;      /* bulky and cheap to lose: not to be shared with a standby */
} Record;

/* Something to log. */
typedef struct {
    LogLevel level;
    const char *kind; /* static: overload, proposed, migrate_done, power_on_failed, alarm, ... */
    char *host;       /* or NULL */
    char *vm;         /* or NULL */
    char *text;
} Notice;

typedef struct {
    GArray *records;     /* of Record, to be applied in order */
    GArray *history;     /* of OperationInfo: rows to add, or to replace by id, in order */
    GPtrArray *commands; /* of Command; steal one to keep it */
    GArray *notices;     /* of Notice */
    int64_t deadline_ms; /* send EVENT_TICK then, after any events that are already waiting */
    int64_t id;          /* of the batch or the request that an operator's event concerned */
} Effects;

Effects *effects_new(void);
void effects_reset(Effects *effects); /* empties it for the next step */
void effects_free(Effects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Effects, effects_free)

/* Adds a command that has only its type set. */
Command *effects_add_command(Effects *effects, CommandType type);

void effects_notice(Effects *effects, LogLevel level, const char *kind, const char *host,
                    const char *vm, const char *format, ...) G_GNUC_PRINTF(6, 7);

void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Whether it begins something that a restart must know of. */
bool command_needs_intent(const Command *command);

/* An empty array that clears its records. */
GArray *record_array_new(void);
