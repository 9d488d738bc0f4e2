/*
 * The output of the controller's step, which its caller must carry out.
 *
 * The caller stores `records` and `history` in one transaction, and only then sends `commands`. If
 * it cannot store them, it keeps them to try again and raises HOLD_STORE. It then answers each
 * command for which command_needs_intent() is true with RESULT_REFUSED, instead of sending it.
 */
#pragma once

#include "base/log.h"
#include "control/interface/config.h"
#include "control/interface/operation_info.h"
#include "model/definition.h"
#include "model/manifest.h"

/* Each comment says what the command does, and which event answers it. */
typedef enum {
    /* Run planner_plan(). EVENT_PLANNED. */
    COMMAND_PLAN,

    /* Save the snapshot of a plan that is about to be carried out. No answer. */
    COMMAND_SAVE_PLAN,

    /* Ask libvirt about `vm` on `from`, if there is one, and on `to`. EVENT_INSPECTED. */
    COMMAND_INSPECT,

    /* Ask whether `vm` could migrate from `from` to any host. It stays as it is. EVENT_CHECKED. */
    COMMAND_CHECK,

    /*
     * Make the last checks of a migration, list what has to go along, and then inspect as above.
     * It changes nothing. EVENT_INSPECTED, with a manifest or an error.
     */
    COMMAND_PREFLIGHT,

    /*
     * Make an empty volume on `to` for each disk of the manifest, and then inspect as above. It
     * fails at a file that exists. EVENT_INSPECTED, with an error unless all were made.
     */
    COMMAND_CREATE_VOLUMES,

    /*
     * Migrate `vm`, filling the manifest's volumes and taking its snapshots off `from`. It is
     * refused if the VM no longer matches the manifest, or has none and needs one. EVENT_PROGRESS
     * now and then, and EVENT_RESULT when the libvirt call returns.
     */
    COMMAND_MIGRATE,

    /*
     * Stop the migration of `vm`, or keep it from beginning. It is safe at any time, because a
     * migration that is about to switch over is left to finish. No answer.
     */
    COMMAND_ABORT,

    /* Start `vm` on `to` as a transient domain, so that a failure leaves nothing. EVENT_RESULT. */
    COMMAND_START,

    /*
     * Make sure that `vm` is defined on `to`, and then that no stopped definition remains on
     * `from`, if there is one. It is safe to repeat. EVENT_RESULT.
     */
    COMMAND_FINISH,

    /* Measure how fast `vm` on `from` dirties its memory. EVENT_MEASURED, or no answer. */
    COMMAND_MEASURE,

    /*
     * Power `to` off. EVENT_RESULT, which is RESULT_REFUSED if the power driver controls another
     * machine, or unless libvirt confirms that the host has no domain in any state.
     */
    COMMAND_POWER_OFF,

    /* Power `to` on, first through any `fence_path`. It is safe to repeat. EVENT_RESULT. */
    COMMAND_POWER_ON,

    /* Read the power state of `to`, and check whether its libvirt answers. EVENT_PROBED. */
    COMMAND_PROBE,

    /* Check whether libvirt on `to` answers. EVENT_PINGED. */
    COMMAND_PING,

    /* Read one fence device of `to`. EVENT_FENCE_READ. */
    COMMAND_READ_FENCE,

    /*
     * Cut the power of `to` with one device, unless that now gives another UUID. EVENT_RESULT,
     * which is RESULT_DONE only if the device has read off. A test is refused unless libvirt shows
     * that no VM is active, and restores the power if libvirt goes on answering.
     */
    COMMAND_FENCE,

    /* Test the hook of `to`, and stamp, start and fetch VMs there. EVENT_PROTECTED. */
    COMMAND_PROTECT,

    /* Remove the stale definition of `vm` on `from`; see restart_remove_stale(). No answer. */
    COMMAND_UNDEFINE,

    /* Define the snapshots and checkpoints of `vm` on `to`. It is safe to repeat. EVENT_RESULT. */
    COMMAND_DEFINE_SNAPSHOTS,

    /*
     * Examine a file on `to` that is a copy of a disk of `vm`, and remove it on a condition.
     * EVENT_VOLUME, with an error if `vm` itself still refers to it there.
     */
    COMMAND_REMOVE_VOLUME,

    /* Have libvirt on `to` read its local pools again, for the agent to report. No answer. */
    COMMAND_REFRESH_POOLS,
    COMMAND_COUNT,
} CommandType;

/* It owns its members, and may be handed to another thread. */
typedef struct {
    CommandType type;
    int64_t id;

    /* What it is about. Members that do not apply are NULL. */
    char *vm; /* its key; see vm_spec_key() */
    char *vm_name;
    char *from;
    char *to;
    ControlConfig *config; /* the one that its operation began with, which has the addresses */
    char *from_uri;        /* as stored, for a host that a restart has left out of `config` */
    char *to_uri;
    char *boot_id;    /* to stamp a definition with; NULL for no stamp */
    char *fence_path; /* the device to use, from HostConfig.fence_paths */
    char *reason;     /* of the operation, if command_needs_intent() */

    /* Each member belongs to the type of the same name. */
    union {
        struct {
            Snapshot *snapshot;
            const Policy *policy;
        } plan;
        struct {
            Plan *plan;
            int64_t id;
        } save_plan;
        struct { /* also for COMMAND_PREFLIGHT and COMMAND_CREATE_VOLUMES */
            Settings *settings;
            Manifest *manifest; /* or NULL */
            GArray *incoming;   /* of LocalDisk: other moves' copies to `to`; or NULL */
            bool copy_storage;  /* local disks may be copied */
            bool offline;       /* only the definition moves */
            bool persistent;
            bool optional; /* neither a drain nor the operator asks for it */
            bool qemu_tls; /* QEMU has certificates on both hosts */
        } migrate;
        struct {
            char *xml;
        } start;
        struct {
            char *xml; /* or NULL to use the domain's own */
            bool autostart;
            bool snapshots_stored; /* so those that `from` still has may be discarded */
        } finish;
        struct {
            bool must_identify; /* refuse if the power driver cannot identify its machine */
        } power_off;
        struct {
            char *host_uuid;
        } read_fence;
        struct {
            char *uuid; /* that the device gave when it was tested, or "" */
            bool test;
        } fence;
        struct {
            GArray *tasks; /* of DefinitionTask */
            GStrv service_guests;
            bool try_hook;
        } protect;
        SnapshotSet define_snapshots;
        struct {
            char *path;
            RemoveCondition condition;
            char *modified; /* for REMOVE_IF_UNCHANGED */
        } remove_volume;
    };
} Command;

/* Records whose key begins with this and a slash hold passwords, and are left out of backups. */
#define RECORD_SECRET_KIND "definition"

/* A piece of stored state. The store keeps it by its key, and need not understand it. */
typedef struct {
    char *key;       /* ASCII with no spaces */
    GVariant *value; /* an a{sv} dictionary; NULL deletes the key */
    bool local;      /* bulky and cheap to lose: not to be shared with a standby */
} Record;

/* Something to log, and to pass to the operator's event command. */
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
    char *unchanged;     /* why that event had nothing to do, or NULL */
} Effects;

Effects *effects_new(void);
void effects_reset(Effects *effects); /* empties it for the next step */
void effects_free(Effects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Effects, effects_free)

/* Adds a command that has only its type set. */
Command *effects_add_command(Effects *effects, CommandType type);

void effects_notice(Effects *effects, LogLevel level, const char *kind, const char *host,
                    const char *vm, const char *format, ...) G_GNUC_PRINTF(6, 7);

/* Says why an operator's event had nothing to do. Returns true, since that is a success. */
bool effects_unchanged(Effects *effects, const char *format, ...) G_GNUC_PRINTF(2, 3);

void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Whether it begins a change, so that its step's records must be stored first. A new type does. */
bool command_needs_intent(const Command *command);

/* An empty array that clears its records. */
GArray *record_array_new(void);
