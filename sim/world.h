/*
 * The truth about the virtual cluster: which machines have power, where each guest is defined and
 * running, and what it asks for and gets. The controller learns of it only by reports and answers.
 * Anyone may read these structs; the functions below are the way to change them, because they first
 * account for the time gone by.
 */
#pragma once

#include "model/plan.h"
#include "sim/timer_queue.h"
#include "sim/workload.h"

/* Of a migrating guest's demand, this much falls on its target as well. */
#define MIGRATION_LOAD 0.1

#define NOT_YET (-1)

typedef enum {
    MACHINE_OFF,
    MACHINE_BOOTING,
    MACHINE_UP,
    MACHINE_DEAD, /* draws nothing, runs nothing and answers nothing */
} MachineState;

typedef struct {
    const Host *host; /* as the workload gives it */
    int index;
    MachineState state;
    int64_t since_ms;
    GArray *domains;       /* of Domain */
    int64_t accounted_ms;  /* its tenants' accounts are made up to this time */
    int64_t overloaded_ms; /* since the last report */
    bool changed;
} Machine;

/* Threads of speed 1.0, or those times milliseconds. */
typedef struct {
    double used;
    double delayed;
} CpuUse;

/* A live migration that is copying memory. */
typedef struct {
    Machine *from; /* NULL if there is none */
    Machine *to;
    int64_t ends_ms; /* FOR_EVER if it cannot converge */
    int64_t command_id;
    guint deed; /* its place in World.deeds */
} Transfer;

/* A guest, wherever it is. */
typedef struct {
    const Vm *vm; /* as the workload gives it */
    int index;
    double cpu; /* demand */
    int64_t memory_used_bytes;
    GPtrArray *machines; /* those that have a domain of it */
    Transfer transfer;
    int64_t started_ms; /* or NOT_YET */
    CpuUse account;     /* since the last report */
    int64_t account_ms; /* for how long of that it ran */
} Tenant;

/* What one machine's libvirt has of one guest. */
typedef struct {
    Tenant *tenant;
    VmState state;
    bool incoming; /* the receiving end of a transfer */
    bool persistent;
    bool autostart;
} Domain;

/* Something that the controller had done. */
typedef struct {
    ActionType type;
    int vm;   /* or NO_VM */
    int from; /* or NO_HOST */
    int to;
    int64_t began_ms;
    int64_t done_ms; /* of a migration: when it ended, or is to end; may be FOR_EVER */
    bool failed;
    const char *reason;
} Deed;

typedef struct {
    const Workload *workload;
    Agenda *agenda;
    Machine *machines; /* these two have the workload's indices */
    Tenant *tenants;
    GHashTable *machine_index;
    GHashTable *tenant_index;
    GPtrArray *changed; /* of Machine: since world_forget_changes() */
    GArray *deeds;      /* of Deed, in order of time */
    GStringChunk *reasons;
    guint containers_placed;
} World;

World *world_new(const Workload *workload, Agenda *agenda);
void world_free(World *world);

/* NULL for NULL. */
Machine *world_machine(const World *world, const char *name);
Tenant *world_tenant(const World *world, const char *key);

/* NULL if it has none. Good until the machine's domains next change. */
const Domain *machine_domain(const Machine *machine, const Tenant *tenant);

/* Threads of speed 1.0 that are asked of it, which may be more than it has. */
double machine_demand(const Machine *machine);

void world_set_state(World *world, Machine *machine, MachineState state);
void world_set_demand(World *world, const Demand *demand);

/* Adds the domain, or replaces the one that the machine has of that guest. */
void world_put_domain(World *world, Machine *machine, Domain domain);
void world_remove_domain(World *world, Machine *machine, Tenant *tenant);

/* Makes up the accounts of a machine and its tenants to now. */
void world_account(World *world, Machine *machine);

/* Sets `began_ms` and copies the reason. Returns its place in `deeds`. */
guint world_add_deed(World *world, Deed deed);

void world_forget_changes(World *world);
