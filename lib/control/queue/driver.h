/*
 * What each kind of operation supplies. A driver sends commands, and is called back with their
 * answers or when its timer runs out. The drivers are in ops/, and ops/table.c lists them.
 */
#pragma once

#include "base/field.h"
#include "control/state/state.h"

/* How one host is used by the unfinished operations that come earlier in the queue. */
typedef struct {
    bool involved;       /* in any of them */
    bool losing_vm;      /* a VM is to leave it, and later operations may count on that room */
    bool changing_power; /* it is to be powered on or off */
    int migrations;      /* that are running, wherever they stand in the queue */
} HostUse;

/* What the executor has passed so far on its way along the queue. */
typedef struct {
    int64_t now_ms;
    int64_t reported_ms; /* every host that reports has done so since then */
    const MigrationSettings *limits;
    const GPtrArray *running; /* of Operation */
    HostUse *hosts;           /* by InventoryHost.index */
    GHashTable *vms;  /* the InventoryVms that have both an earlier operation and a later one */
    bool powering_on; /* an earlier operation powers on some host */
    int migrations;   /* that are running in the whole cluster */
} QueueScan;

/* next_stages[] in operation.c lists the legal changes of stage. A timer stays due until reset. */
typedef struct {
    EventType answer; /* the only type of event that ends the wait for a command in this stage */
    void (*on_answer)(Controller *controller, Operation *op, const Event *event);
    void (*on_timer)(Controller *controller, Operation *op);
} StageHandler;

struct OperationDriver {
    /* Whether the queue's order and limits let it begin. If not, it is asked again later. */
    bool (*ready)(const QueueScan *scan, const Operation *op);

    /* Its own safety check, besides the ledger's. A refusal drops the batch. May be NULL. */
    bool (*check)(const Controller *controller, const Operation *op, GError **error);

    /* Enters its first stage and sends its first command. */
    void (*begin)(Controller *controller, Operation *op);

    /* Takes up one that had begun before a restart or a takeover. It must send no command. */
    void (*resume)(Controller *controller, Operation *op);

    /* Called on every tick while it runs, before its timer is checked. May be NULL. */
    void (*tick)(Controller *controller, Operation *op);

    /* Cancels one that has begun. NULL if that is never possible. */
    bool (*cancel)(Controller *controller, Operation *op, GError **error);

    /* Called by running_end(), with the final stage set. */
    void (*ended)(Controller *controller, const Operation *op);

    /* A new sentence on why it needs a person, or NULL if it does not. May be NULL. */
    char *(*describe_alarm)(const Controller *controller, const Operation *op);

    const StageHandler *stages; /* by Stage; only those in which it runs have handlers */
    const Field *fields;        /* the members of Operation.data that are stored */
    size_t data_size;

    bool is_migration;     /* it counts against migration.per_host and migration.per_cluster */
    bool skips_ledger;     /* only its own `check` applies */
    bool survives_restart; /* it may still begin if placerd restarted while it was queued */
};
