/*
 * The true state of the virtual cluster: which hosts have power, where each VM is defined and
 * running, and what it demands and gets. The controller learns of it only through reports and
 * results. Anyone may read these structs, but only the functions below should change them, because
 * they first account for the elapsed time.
 */
#pragma once

#include "model/plan.h"
#include "sim/timer_queue.h"
#include "sim/workload.h"

/* This share of a migrating VM's CPU demand also falls on its target. */
#define MIGRATION_LOAD 0.1

#define NOT_STARTED (-1)
#define NO_OUTAGE (-1)

typedef enum {
    SIM_HOST_OFF,
    SIM_HOST_BOOTING,
    SIM_HOST_UP,
    SIM_HOST_DEAD, /* uses no power, runs nothing and does not answer */
} SimHostState;

typedef struct {
    const Host *initial; /* as in the workload */
    int index;
    SimHostState state;
    int64_t since_ms;
    FailureType failure;
    bool fenced;           /* and not powered on since */
    HostFacts *facts;      /* with the id of its latest boot; may be NULL */
    GArray *domains;       /* of SimDomain */
    int64_t accounted_ms;  /* its VMs' CPU time is accounted up to here */
    int64_t overloaded_ms; /* since the last report */
    bool changed;
} SimHost;

/* CPU time, in threads of speed 1.0 times milliseconds. */
typedef struct {
    double used;
    double delayed;
} CpuTime;

/* A live migration that is copying memory. */
typedef struct {
    SimHost *from; /* NULL if there is none */
    SimHost *to;
    int64_t ends_ms; /* FOREVER if it cannot converge */
    int64_t command_id;
    guint action; /* its index in World.actions */
} SimMigration;

/* A VM, whichever hosts have a domain for it. */
typedef struct {
    const Vm *initial; /* as in the workload */
    int index;
    double cpu; /* demand */
    int64_t memory_used_bytes;
    GPtrArray *hosts; /* of SimHost: those with a domain for it */
    SimMigration migration;
    int64_t started_ms; /* or NOT_STARTED */
    bool ended;         /* its owner has shut it down */
    int outage;         /* while it is down, an index in World.outages; else NO_OUTAGE */
    CpuTime cpu_time;   /* since the last report */
    int64_t running_ms; /* how long it has run since the last report */
} SimVm;

/* One VM's libvirt domain on one host. */
typedef struct {
    SimVm *vm;
    VmState state;
    bool incoming; /* the receiving end of a migration */
    bool persistent;
    bool autostart;
    VmSpec *stamped; /* from world_stamp(); NULL while it has the VM's initial spec */
} SimDomain;

/* An action that the cluster carried out for the controller. */
typedef struct {
    ActionType type;
    int vm;   /* or NO_VM */
    int from; /* or NO_HOST */
    int to;
    int64_t began_ms;
    int64_t done_ms; /* when a migration ended or will end; may be FOREVER */
    bool failed;
    const char *reason;
} ActionRecord;

/* A time in which a VM did not run, because it went down with its host. */
typedef struct {
    int64_t from_ms;
    int64_t until_ms; /* FOREVER while it lasts */
    bool restarted;
} Outage;

typedef struct {
    const Workload *workload;
    TimerQueue *timers;
    SimHost *hosts; /* this and `vms` use the workload's indices */
    SimVm *vms;
    GHashTable *hosts_by_name;
    GHashTable *vms_by_key;
    GPtrArray *changed; /* of SimHost: changed since world_forget_changes() */
    GArray *actions;    /* of ActionRecord, in time order */
    GStringChunk *reasons;
    GArray *outages;  /* of Outage */
    GPtrArray *specs; /* of VmSpec: owns those of the domains */
    guint boots;
    guint containers_placed;
    GError *violation; /* set once a VM runs on two hosts, which ends the run */
} World;

World *world_new(const Workload *workload, TimerQueue *timers);
void world_free(World *world);

/* Both return NULL for a NULL name. */
SimHost *world_find_host(const World *world, const char *name);
SimVm *world_find_vm(const World *world, const char *key);

/* Returns the VM's domain on the host, or NULL. It is valid until the host's domains change. */
const SimDomain *sim_host_domain(const SimHost *host, const SimVm *vm);

VmSpec *sim_domain_spec(const SimDomain *domain);

/* Whether it is the VM itself, running or paused, and not a definition or a migration's target. */
bool sim_domain_is_live(const SimDomain *domain);

/* Returns the host that is up and has the VM's live domain, or NULL. */
SimHost *sim_vm_host(const SimVm *vm);

/* Whether placerd can reach the host's libvirt. `host` may be NULL. */
bool sim_host_answers(const SimHost *host);

/* Returns the host's CPU demand in threads of speed 1.0, which may exceed its capacity. */
double sim_host_demand(const SimHost *host);

void world_set_state(World *world, SimHost *host, SimHostState state);
void world_set_demand(World *world, const DemandChange *demand);

/* Returns the VM's spec with that boot stamp, or with none for NULL. The world owns it. */
VmSpec *world_stamp(World *world, const SimVm *vm, const char *boot_id);

/*
 * Adds the domain, or replaces the host's existing domain for that VM. Every start of a VM comes
 * through here, so this is where `violation` is set.
 */
void world_put_domain(World *world, SimHost *host, SimDomain domain);
void world_remove_domain(World *world, SimHost *host, SimVm *vm);

void world_begin_outage(World *world, SimVm *vm);
void world_end_outage(World *world, SimVm *vm, bool restarted); /* if it has one */

/* Accounts the CPU time of a host and its VMs up to now. */
void world_account(World *world, SimHost *host);

/* Sets `began_ms` and copies the reason. Returns the record's index in `actions`. */
guint world_add_action(World *world, ActionRecord action);

void world_forget_changes(World *world);
