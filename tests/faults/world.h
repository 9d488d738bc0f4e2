/*
 * A small cluster in virtual time, with the real controller in charge of it. This is the truth: the
 * controller learns of it only through reports and answers, which the faults may spoil. Everything
 * follows from the seed. docs/testing.md describes the faults and the checks.
 */
#pragma once

#include "base/units.h"
#include "control/interface/status.h"
#include "virt/abort.h"

#define MAX_MACHINES 6
#define MAX_TENANTS 20
#define MAX_DECREES 3
#define MAX_IDS 4096
#define NOBODY (-1)
#define NOT_YET INT64_MAX
#define REPORT_MS (10 * SECOND_MS)

typedef struct World World;
typedef struct Job Job;

typedef enum {
    FAKE_INACTIVE,
    FAKE_INCOMING, /* or starting up */
    FAKE_OUTGOING, /* it has switched over, and is about to be removed */
    FAKE_PAUSED,
    FAKE_RUNNING,
} FakeDomainState;

/* What one libvirt has of one guest. Members named `_turn` count the world's events. */
typedef struct {
    FakeDomainState state;
    bool defined;
    bool autostart;
    int64_t born_turn;    /* when it last appeared or became active */
    int64_t known_turn;   /* when the controller was first able to know of that, or NOT_YET */
    int64_t decided_turn; /* when the controller chose to put it here; 0 if it did not */
    bool for_drain;
    bool from_same_rack;
    unsigned repaired_from; /* the bit of the host that it left to repair a rule, or 0 */
    bool inactive_disks;    /* its next switch-over kills it */
} Domain;

typedef enum {
    MACHINE_ON,
    MACHINE_LEAVING, /* it has accepted a request to switch off, and still answers */
    MACHINE_HALTING,
    MACHINE_OFF,
    MACHINE_BOOTING,
} MachineState;

typedef struct {
    char name[4];
    HostFacts *facts;
    int rack;
    bool has_bmc;  /* or else it is known to be off only by its silence */
    bool suspends; /* it has no BMC, and keeps its boot id when it is switched off */
    int boots;
    bool removed; /* from the configuration, for a while */
    MachineState state;
    bool put_to_sleep; /* by placerd, and not up again yet */
    Domain domains[MAX_TENANTS];

    /* Faults, each of which lasts until then. */
    int64_t mute_ms;   /* its agent */
    int64_t frozen_ms; /* its libvirt */
    int64_t cut_ms;    /* from the daemon, BMC and all */
    int64_t deaf_ms;   /* to being woken */

    bool bmc_stuck;     /* at "off", for good */
    int false_readings; /* that it has given since the faults stopped */

    int64_t heard_sample_ms;  /* of the newest report that was delivered */
    int64_t first_heard_turn; /* by the present process, or NOT_YET */
    int64_t relied_on_ms;     /* `heard_sample_ms`, or NOT_YET if its silence would mean nothing */
} Machine;

/* A guest. */
typedef struct {
    VmSpec *spec;
    int original; /* itself, or the guest whose submission this one's repeats under a new UUID */
    int disk;     /* the guest whose writable disk it has, as a rule itself; or NOBODY */
    bool submitted;
    bool own_uuid;
    bool persistent; /* it must be defined somewhere */
    bool autostart;
    double cpu_used;
    Job *transfer; /* the migration or start that libvirt is carrying out */
    Job *call;     /* placerd's latest, until it can change nothing more */
    bool arrived;  /* by that call */

    int64_t decided_turn; /* of its latest operation */
    bool for_drain;
    bool disturbed; /* since then, by something other than placerd */
    bool untidy;    /* others are to blame if its definitions are not in order */
    bool was_twin;
    bool late; /* somebody started it on a host that was shutting down */
} Tenant;

/* A hard rule, in a form that owes nothing to the planner. */
typedef struct {
    RuleType type;
    unsigned tenants; /* a bit for each */
    unsigned machines;
    bool across_racks;
    bool yields;
} Decree;

/* What the daemon has undertaken. A crash takes it back to what was stored. */
typedef struct {
    bool paused;
    bool heard[MAX_MACHINES]; /* since it was last excused from reporting */
    bool drained[MAX_MACHINES];
    unsigned reported[MAX_MACHINES]; /* a bit for each guest in its latest report */
    bool with_stopped[MAX_MACHINES];
    bool remembered_off[MAX_MACHINES];
    bool switching[MAX_MACHINES];
    Stage stages[MAX_TENANTS]; /* of the guest's latest operation to have begun */
    int64_t ids[MAX_TENANTS];
    Cause causes[MAX_TENANTS];
    bool sanctioned[MAX_IDS]; /* by the operator or by active mode */
} Book;

typedef struct {
    Controller *controller; /* NULL while it is down */
    int process;            /* counts its starts */
    int64_t clock_ms;       /* its monotonic clock, less the world's */
    int64_t deadline_ms;
    int64_t stalled_ms;
    Effects *effects;
    GHashTable *store; /* of GVariant, by key */
    GArray *unstored;  /* of Record */
    int64_t disk_full_ms;
    bool troubled;
    int steps; /* that stored or sent something, while there were faults */
} Daemon;

/* What a run is asked to do. */
typedef struct {
    uint32_t seed;
    int crash_at; /* 2n crashes step n before it stores, and 2n + 1 before it sends; or 0 */
    bool trace;
} Trial;

/* Something that is to happen. It is freed after it has run, unless it called job_then(). */
typedef void (*JobFunc)(World *world, Job *job);

struct Job {
    GList link;
    JobFunc run;
    int64_t at_ms;
    int process; /* that sent the command, or is to get the event */
    Command *command;
    int tenant;
    int from;
    int to;
    Event event;    /* owns its plan and report */
    int64_t turn;   /* when it was made */
    int64_t end_ms; /* of a transfer */
    bool committed; /* it goes on even if the daemon dies */
    bool aborted;
    bool pressing;    /* a migration for a drain or the operator */
    AbortWatch watch; /* of an abort */
    bool wedged;      /* no abort ends the transfer, until the operator restarts libvirt */
    bool answered;
    bool foreign; /* placerd did not begin it, or was told to give it up */
};

struct World {
    Trial trial;
    GRand *dice;
    GHashTable *tally; /* borrowed */
    char *failure;

    int64_t now_ms;
    int64_t wall_ms; /* less `now_ms` */
    int64_t turn;
    GQueue agenda;
    bool calm;        /* the faults have stopped */
    double hostility; /* scales the chance of each fault */
    int64_t acted_ms; /* when the daemon last changed or proposed anything */

    ControlConfig *config;
    ControlConfig *whole_config; /* as drawn, with every host */
    Mode usual_mode;
    Machine machines[MAX_MACHINES];
    int machine_count;
    Tenant tenants[MAX_TENANTS];
    int tenant_count;
    Decree decrees[MAX_DECREES];
    int decree_count;

    Daemon daemon;
    Book book;
    Book stored_book;
};

/* world.c */
int64_t roll(World *world, int64_t least, int64_t most);
bool chance(World *world, double probability);
void trace(const World *world, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Counts and traces something that the runs must be shown to reach. `what` is static. */
void note(World *world, const char *what, const char *subject);

/* Whether a fault strikes now; notes it if so. */
bool strikes(World *world, double probability, const char *what, const char *subject);

/* Ends the run. `check` is static. */
void fail(World *world, const char *check, const char *format, ...) G_GNUC_PRINTF(3, 4);

Job *job_add(World *world, int64_t delay_ms, JobFunc run);
void job_then(World *world, Job *job, int64_t delay_ms, JobFunc run);
void job_free(Job *job);

int find_machine(const World *world, const char *name); /* NOBODY for NULL */
int find_tenant(const World *world, const char *uuid);  /* likewise */
const char *tenant_name(const World *world, int tenant);
int count_running(const World *world, int tenant);

/* Whether placerd has a call out for the guest that may yet change something. */
bool is_called_for(const World *world, int tenant);

static inline bool domain_is_live(const Domain *domain)
{
    return domain->state == FAKE_RUNNING || domain->state == FAKE_PAUSED;
}

static inline bool domain_exists(const Domain *domain)
{
    return domain->defined || domain->state != FAKE_INACTIVE;
}

static inline bool machine_is_up(const Machine *machine)
{
    return machine->state == MACHINE_ON || machine->state == MACHINE_LEAVING;
}

static inline bool machine_answers(const World *world, const Machine *machine)
{
    return machine_is_up(machine) && world->now_ms >= MAX(machine->frozen_ms, machine->cut_ms);
}

/* draw.c */
void draw_cluster(World *world);
int draw_tenant(World *world, int original); /* on no host; NOBODY if there is no more room */
void draw_load(World *world, Tenant *tenant);
void draw_others_disk(World *world, int tenant);

/* reload.c */
void set_mode(World *world, Mode mode);
void reload_remove_host(World *world);
void reload_check_command(World *world, const Command *command);

/* identity.c */
bool is_same_guest(const World *world, int tenant, int other);   /* by name or by writable disk */
bool is_name_taken(const World *world, int machine, int tenant); /* by another guest there */
void identity_check_step(World *world, const Event *event);

/* How many alarms the settled world calls for about guests that run twice, or soon may. */
guint identity_count_alarms(World *world);

/* daemon.c */
void daemon_start(World *world, Job *job);
void daemon_crash(World *world);
Instant daemon_now(const World *world);
bool daemon_is_listening(const World *world);
bool daemon_sent(const World *world, const Job *job);

/* False if it was refused, or the daemon crashed before it had stored anything. */
bool daemon_step(World *world, Event event);

/* Hands the job's event to the process that it is for, if that still runs. */
void daemon_deliver(World *world, Job *job);

/* Sends a copy of the event as the answer to the job's command, with the faults of answers. */
void daemon_answer(World *world, const Job *job, Event event);
void daemon_result(World *world, Job *job, Result result);

/* agent.c */
void agent_report(World *world, Job *job);

/* libvirt.c: the first steps of commands */
void libvirt_inspect(World *world, Job *job);
void libvirt_measure(World *world, Job *job);
void libvirt_call(World *world, Job *job);
void libvirt_abort(World *world, Job *job);
void libvirt_finish(World *world, Job *job);
void libvirt_migrate(World *world, Job *job);
const char *libvirt_pause_blocker(const Domain *domain);
void libvirt_activate(World *world, int machine, int tenant, FakeDomainState state);

/* power.c */
void power_off(World *world, Job *job);
void power_on(World *world, Job *job);
void power_probe(World *world, Job *job);
void power_lose(World *world, int machine);
void power_boot(World *world, Job *job);
void power_check_step(World *world, const Event *event);

/* Checks the alarms about hosts' power once the cluster has settled, and returns their number. */
guint power_check_alarms(World *world, const Status *status);

/* mischief.c and operator.c */
void mischief_strike(World *world, Job *job);
void mischief_end(World *world, Job *job);
void operator_act(World *world, Job *job);
void operator_cancel_move(World *world, Job *job);

/* promise.c: of the world, after each event */
void check_world(World *world);

/* conduct.c: of what the controller does in a step */
void check_step(World *world, const Event *event, bool taken);
void check_command(World *world, const Command *command);

/* settled.c */
bool is_settled(World *world);
void check_settled(World *world);

/* run.c */
typedef struct {
    char *failure; /* the caller's; NULL if it passed */
    int steps;     /* at which a crash can be asked for */
    int64_t events;
    int64_t settling_ms;
} Outcome;

/* Adds to `tally`, which holds counts by static name. */
Outcome run_trial(Trial trial, GHashTable *tally);
