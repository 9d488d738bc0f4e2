/* One step of a plan, and the table that describes each kind of action to every layer. */
#pragma once

#include <stdbool.h>

typedef enum {
    ACTION_MIGRATE, /* for a stopped VM, only its definition moves */
    ACTION_START,
    ACTION_POWER_ON,
    ACTION_POWER_OFF,
    ACTION_FENCE,
    ACTION_FENCE_TEST,
    ACTION_COUNT,
} ActionType;

typedef enum {
    POWER_CHANGE_NONE,
    POWER_CHANGE_ON,
    POWER_CHANGE_OFF,
} PowerChange;

/* Ask this table what an action is. Never infer that from a missing VM or host. */
typedef struct {
    const char *name; /* "power_off": in JSON, records, metrics and event kinds */
    const char *verb; /* "power off": in sentences */
    bool has_vm;
    bool has_source;
    PowerChange power;
} ActionKind;

extern const ActionKind action_kinds[ACTION_COUNT];

/* Returns false if no kind has that name, or if `name` is NULL. */
bool action_type_parse(const char *name, ActionType *type);

/* As in "migrate web1 from h1 to h2". Names that the kind does not have are ignored. */
char *action_describe(ActionType type, const char *vm, const char *from, const char *to);

/* Why an action is planned. The first six also classify the problems that stay unresolved. */
typedef enum {
    CAUSE_DRAIN,
    CAUSE_RULE,
    CAUSE_OVERLOAD,
    CAUSE_PLACEMENT,
    CAUSE_FAILOVER,
    CAUSE_RECOVERY,
    CAUSE_BALANCE,
    CAUSE_ENERGY,
    CAUSE_OPERATOR,
    CAUSE_COUNT,
} Cause;

extern const char *const cause_names[]; /* in the order of the values, then NULL */

typedef struct {
    ActionType type;
    Cause cause;

    /*
     * Actions that make sense only together are adjacent and share a batch: the migrations of an
     * affinity group; a migration and the actions that make room or power on a host for it; the
     * emptying of a host and its power-off. A batch is approved, deferred and completed as a unit.
     */
    int batch;

    int vm;   /* NO_VM unless its kind has one */
    int from; /* NO_HOST unless its kind has a source */
    int to;   /* the target, or the host to power on or off */

    /* The checks that the ledger waived for this action, so that a recheck is no stricter. */
    unsigned waivers;

    char *reason;
} Action;
