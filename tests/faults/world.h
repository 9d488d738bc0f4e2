/*
 * The fault tests' world: a small fake cluster in virtual time, run by the real controller. These
 * structs are the true state. The controller sees it only through reports and answers, into which
 * faults are injected. The seed determines everything. docs/testing.md lists faults and checks.
 */
#pragma once

#include "base/units.h"
#include "control/interface/status.h"
#include "virt/abort.h"

#define MAX_FAKE_HOSTS 6
#define MAX_FAKE_VMS 20
#define MAX_FAKE_RULES 3
#define MAX_IDS 4096
#define NO_INDEX (-1)
#define NOT_YET INT64_MAX
#define REPORT_MS (10 * SECOND_MS)

typedef struct FakeWorld FakeWorld;
typedef struct FakeJob FakeJob;

typedef enum {
    FAKE_INACTIVE,
    FAKE_INCOMING, /* or starting up */
    FAKE_OUTGOING, /* it has switched over, and is about to be removed */
    FAKE_PAUSED,
    FAKE_RUNNING,
} FakeDomainState;

/* One VM's domain on one host. Members named `_seq` hold a value of FakeWorld.seq. */
typedef struct {
    FakeDomainState state;
    bool defined;
    bool autostart;
    int64_t created_seq; /* when it last appeared or became active */
    int64_t known_seq;   /* when the controller could first know of that, or NOT_YET */
    int64_t decided_seq; /* when the controller chose to put it here; 0 if it did not */
    bool for_drain;
    bool from_same_rack;
    unsigned repaired_from; /* the bit of the host that it left to repair a rule, or 0 */
    bool inactive_disks;    /* its next switch-over kills the VM */
    bool moved_by_hand;
    const char *stamp;   /* an interned boot id, or NULL */
    bool left_unguarded; /* the VM was migrated away, and no hook keeps this from starting */
    bool snapshots;
} FakeDomain;

#define VERSION_EMPTY 0
#define VERSION_PARTIAL (-1)

/* The file at the path of one VM's local disk, on one host. */
typedef struct {
    bool exists;
    bool foreign;     /* it has nothing to do with the VM */
    bool unlisted;    /* its pool has not been refreshed since it was made */
    int64_t version;  /* of the VM's data, or one of the two above */
    int64_t modified; /* a value of FakeWorld.seq */
} FakeFile;

typedef enum {
    FAKE_HOST_ON,
    FAKE_HOST_STOPPING, /* it has accepted a power-off, and still answers */
    FAKE_HOST_HALTING,
    FAKE_HOST_OFF,
    FAKE_HOST_BOOTING,
} FakeHostState;

typedef struct {
    char name[4];
    HostFacts *facts;
    int rack;
    bool has_bmc;  /* without one, only missing reports show that it is off */
    bool suspends; /* it has no BMC, and keeps its boot id while it is off */
    int boots;
    bool removed; /* temporarily, from the configuration */
    FakeHostState state;
    bool powered_off; /* by placerd, and not up again yet */
    FakeDomain domains[MAX_FAKE_VMS];
    FakeFile files[MAX_FAKE_VMS];
    VmSpec *stamped_specs[MAX_FAKE_VMS]; /* as last reported, or NULL */
    bool has_hook;
    int64_t booted_seq;
    int64_t command_end_ms; /* of the maintenance's command for it, or 0 */
    int64_t cut_seq;        /* when it was last fenced, which ends any boot or shutdown */

    /* Injected faults. Each lasts until the time given. */
    int64_t agent_silent_ms; /* its agent sends no reports */
    int64_t frozen_ms;       /* its libvirt does not answer */
    int64_t cut_off_ms;      /* the daemon reaches neither it nor its BMC */
    int64_t no_power_on_ms;  /* it ignores requests to power on */
    int64_t bmc_silent_ms;
    int64_t bmc_swapped_ms; /* the address of its BMC leads to the next host */

    bool bmc_stuck;     /* it reads "off" permanently */
    int false_readings; /* by its BMC, since the faults stopped */

    int64_t last_sample_ms;   /* when the newest delivered report was sampled */
    int64_t first_report_seq; /* received by the current daemon process, or NOT_YET */
    int64_t heartbeat_ms;     /* `last_sample_ms`, or NOT_YET if it need not report */
} FakeHost;

typedef struct {
    VmSpec *spec;
    int original; /* its own index, or that of the VM that it resubmits under a new UUID */
    int disk;     /* the VM whose writable disk it uses, normally itself; or NO_INDEX */
    bool submitted;
    bool own_uuid;
    bool persistent; /* it must be defined somewhere */
    bool autostart;
    double cpu_used;
    FakeJob *transfer; /* the migration or start that libvirt is carrying out */
    FakeJob *call;     /* placerd's latest libvirt call, while it can still have an effect */
    bool arrived;      /* that call put it on its target */

    int64_t decided_seq; /* of its latest operation */
    bool for_drain;
    bool disturbed; /* since then, something other than placerd has changed it */
    bool touched;   /* it has at some time been changed by hand */
    bool tampered;  /* placerd is not responsible for stray or missing definitions */
    bool was_duplicate;
    bool started_in_shutdown; /* of its host */
    bool may_run_twice;       /* for a reason that recovery has no part in */
    bool check_lost;          /* the answer to its last check, so that the next is minutes away */
    bool must_return;         /* it was protected when it went down with its host */

    GArray *local_disks;    /* of one LocalDisk, or NULL */
    Manifest *manifests[2]; /* without and with snapshots; NULL unless RunOptions.storage */
    int64_t version;        /* of the newest data on its local disk */
    bool forked;            /* it has been started on an older copy */
    bool has_snapshots;
} FakeVm;

/* A hard affinity or anti-affinity rule, represented independently of the planner. */
typedef struct {
    RuleType type;
    unsigned vms; /* a bit for each */
    unsigned hosts;
    bool across_racks;
    bool yields;
} FakeRule;

/* The state that placerd is expected to know. A crash resets it to what was stored. */
typedef struct {
    bool paused;
    bool reporting[MAX_FAKE_HOSTS]; /* it has reported since it was last exempt */
    bool drained[MAX_FAKE_HOSTS];
    unsigned reported[MAX_FAKE_HOSTS]; /* a bit for each VM in its latest report */
    bool with_stopped[MAX_FAKE_HOSTS];
    bool recorded_off[MAX_FAKE_HOSTS];
    bool changing_power[MAX_FAKE_HOSTS];
    bool fencing[MAX_FAKE_HOSTS];
    Stage stages[MAX_FAKE_VMS]; /* of the VM's latest operation to have begun */
    int64_t ids[MAX_FAKE_VMS];
    Cause causes[MAX_FAKE_VMS];
    bool approved[MAX_IDS]; /* by the operator or by active mode, by operation id */
    bool begun[MAX_IDS];
} Expected;

typedef struct {
    Controller *controller; /* NULL while it is down */
    int process;            /* counts its starts */
    int64_t clock_ms;       /* its monotonic clock minus the world's */
    int64_t deadline_ms;
    int64_t stalled_ms;
    Effects *effects;
    GHashTable *store; /* of GVariant, by key */
    GArray *unstored;  /* of Record */
    int64_t disk_full_ms;
    bool store_failing;
    int steps; /* that stored or sent something, while there were faults */
} FakeDaemon;

/* The parameters of one run. */
typedef struct {
    uint32_t seed;
    int crash_at; /* 2n crashes step n before it stores, and 2n + 1 before it sends; or 0 */
    bool trace;
    bool recovery;      /* hosts have fence devices, and may stay dead */
    bool without_fence; /* the devices say "off" and cut nothing, except in their tests */
    bool without_hook;  /* the hook passes its trial and refuses nothing */
    bool storage;       /* VMs have local disks and snapshots */
    bool orders;        /* the operator also starts stopped VMs and runs maintenances */
} RunOptions;

/* A scheduled step. The job is freed after it has run, unless it called job_then(). */
typedef void (*FakeJobFunc)(FakeWorld *world, FakeJob *job);

struct FakeJob {
    GList link;
    FakeJobFunc run;
    int64_t at_ms;
    int process; /* the daemon process that sent the command, or is to get the event */
    Command *command;
    int vm;
    int from;
    int to;
    Event event;              /* owns its plan and report */
    int64_t seq;              /* when it was created */
    int64_t end_ms;           /* of a transfer */
    int64_t streamed_version; /* of a stopped VM's disk, or 0 */
    bool committed;           /* it continues even if the daemon dies */
    bool aborted;
    bool mandatory;   /* a migration for a drain or the operator */
    AbortWatch watch; /* of an abort */
    bool wedged;      /* no abort ends the transfer, until the operator restarts libvirt */
    bool answered;
    const char *error; /* to answer with, in place of the usual one */
    bool foreign;      /* placerd did not begin it, or was told to abandon it */
};

struct FakeWorld {
    RunOptions options;
    GRand *rng;
    GHashTable *counts; /* borrowed; see count_event() */
    char *failure;

    int64_t now_ms;
    int64_t wall_ms; /* the wall clock minus `now_ms` */
    int64_t seq;     /* the number of events so far */
    GQueue jobs;     /* of FakeJob, in order of time */
    bool faults_stopped;
    double fault_scale; /* scales the probability of each fault */
    int64_t acted_ms;   /* when the daemon last changed or proposed anything */

    ControlConfig *config;
    ControlConfig *full_config; /* as generated, with every host */
    Mode usual_mode;
    FakeHost hosts[MAX_FAKE_HOSTS];
    int host_count;
    FakeVm vms[MAX_FAKE_VMS];
    int vm_count;
    FakeRule rules[MAX_FAKE_RULES];
    int rule_count;

    int64_t session; /* of the placerctl that runs a maintenance, or 0 */

    FakeDaemon daemon;
    Expected expected;
    Expected stored_expected;
};

/* world.c */
int64_t random_between(FakeWorld *world, int64_t min, int64_t max);
bool chance(FakeWorld *world, double probability);
void trace(const FakeWorld *world, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Counts and traces an event, to show what the runs cover. `what` must be a static string. */
void count_event(FakeWorld *world, const char *what, const char *subject);

/* Decides at random whether a fault occurs now, and counts it if so. */
bool inject_fault(FakeWorld *world, double probability, const char *what, const char *subject);

/* Fails the run and ends it. `check` must be a static string. */
void fail(FakeWorld *world, const char *check, const char *format, ...) G_GNUC_PRINTF(3, 4);

FakeJob *job_add(FakeWorld *world, int64_t delay_ms, FakeJobFunc run);
void job_then(FakeWorld *world, FakeJob *job, int64_t delay_ms, FakeJobFunc run);
void job_free(FakeJob *job);

int find_host(const FakeWorld *world, const char *name); /* NOBODY for NULL */
int find_vm(const FakeWorld *world, const char *uuid);   /* likewise */
const char *fake_vm_name(const FakeWorld *world, int vm);
int count_running(const FakeWorld *world, int vm);

/* Whether placerd has a libvirt call pending for the VM that may still have an effect. */
bool has_pending_call(const FakeWorld *world, int vm);

static inline bool domain_is_live(const FakeDomain *domain)
{
    return domain->state == FAKE_RUNNING || domain->state == FAKE_PAUSED;
}

static inline bool domain_exists(const FakeDomain *domain)
{
    return domain->defined || domain->state != FAKE_INACTIVE;
}

static inline bool fake_host_is_up(const FakeHost *host)
{
    return host->state == FAKE_HOST_ON || host->state == FAKE_HOST_STOPPING;
}

static inline bool fake_host_answers(const FakeWorld *world, const FakeHost *host)
{
    return fake_host_is_up(host) && world->now_ms >= MAX(host->frozen_ms, host->cut_off_ms);
}

static inline bool fake_host_is_reporting(const FakeWorld *world, const FakeHost *host)
{
    return host->first_report_seq != NOT_YET &&
           host->last_sample_ms > world->now_ms - 3 * REPORT_MS;
}

/* generate.c */
void generate_cluster(FakeWorld *world);
int generate_vm(FakeWorld *world, int original); /* on no host; NO_INDEX if there are too many */
void generate_load(FakeWorld *world, FakeVm *vm);
void generate_disk_conflict(FakeWorld *world, int vm);

/* reload.c */
void set_mode(FakeWorld *world, Mode mode);
void reload_remove_host(FakeWorld *world);
void reload_check_command(FakeWorld *world, const Command *command);

/* identity.c */
bool is_same_vm(const FakeWorld *world, int vm, int other);   /* by name or by writable disk */
bool is_name_taken(const FakeWorld *world, int host, int vm); /* by another VM there */
void identity_check_step(FakeWorld *world, const Event *event);

/* The number of alarms due, once settled, about VMs that run twice or would after a boot. */
guint identity_count_alarms(FakeWorld *world);

/* daemon.c */
void daemon_start(FakeWorld *world, FakeJob *job);
void daemon_crash(FakeWorld *world);
Instant daemon_now(const FakeWorld *world);
bool daemon_is_listening(const FakeWorld *world);
bool daemon_sent(const FakeWorld *world, const FakeJob *job);

/* False if it was refused, or the daemon crashed before it had stored anything. */
bool daemon_step(FakeWorld *world, Event event);

/* Delivers the job's event to its daemon process, if that is still running. */
void daemon_deliver(FakeWorld *world, FakeJob *job);

/* Sends a copy of the event as the answer to the job's command. It may be lost or repeated. */
void daemon_answer(FakeWorld *world, const FakeJob *job, Event event);
void daemon_result(FakeWorld *world, FakeJob *job, Result result);

/* agent.c */
void agent_report(FakeWorld *world, FakeJob *job);

/* libvirt.c: the first steps of commands */
void libvirt_inspect(FakeWorld *world, FakeJob *job);
void libvirt_check(FakeWorld *world, FakeJob *job);
void libvirt_measure(FakeWorld *world, FakeJob *job);
void libvirt_call(FakeWorld *world, FakeJob *job);
void libvirt_abort(FakeWorld *world, FakeJob *job);
void libvirt_finish(FakeWorld *world, FakeJob *job);
void libvirt_migrate(FakeWorld *world, FakeJob *job);
const char *libvirt_pause_blocker(const FakeDomain *domain);
void libvirt_activate(FakeWorld *world, int host, int vm, FakeDomainState state);

/* storage.c */
void storage_generate(FakeWorld *world, int host, int vm);
GArray *storage_report_pools(const FakeWorld *world, const FakeHost *host);
void storage_add_foreign_file(FakeWorld *world);
void storage_preflight(FakeWorld *world, FakeJob *job);
void storage_create_volumes(FakeWorld *world, FakeJob *job);
void storage_define_snapshots(FakeWorld *world, FakeJob *job);
void storage_remove_volume(FakeWorld *world, FakeJob *job);
void storage_refresh_pools(FakeWorld *world, FakeJob *job);

/* The steps of a migration. storage_stream() returns true if it has taken the job over for now. */
bool storage_matches_manifest(FakeWorld *world, const FakeJob *job);
bool storage_stream(FakeWorld *world, FakeJob *job);
bool storage_begin_copy(FakeWorld *world, const FakeJob *job);
void storage_switch_over(FakeWorld *world, const FakeJob *job);

void storage_check_intent(FakeWorld *world, const Command *command);
void storage_check_vm(FakeWorld *world, int vm);
bool storage_has_work(const FakeWorld *world);
guint storage_check_settled(FakeWorld *world); /* returns the number of alarms that are due */

/* stamps.c */
bool hook_allows(FakeWorld *world, const FakeHost *host, const char *stamp);
bool hook_start(FakeWorld *world, int host, int vm); /* false if the hook refuses */
void libvirt_ping(FakeWorld *world, FakeJob *job);
void libvirt_protect(FakeWorld *world, FakeJob *job);
void libvirt_undefine(FakeWorld *world, FakeJob *job);

/* fence.c */
extern const char *const fence_paths[2];
void fence_read(FakeWorld *world, FakeJob *job);
void fence_cut(FakeWorld *world, FakeJob *job);

/* power.c */
void power_off(FakeWorld *world, FakeJob *job);
void power_on(FakeWorld *world, FakeJob *job);
void power_probe(FakeWorld *world, FakeJob *job);
void power_lose(FakeWorld *world, int host);
void power_boot(FakeWorld *world, FakeJob *job);
void power_check_step(FakeWorld *world, const Event *event);

/* Checks the alarms about hosts' power once the cluster has settled, and returns their number. */
guint power_check_alarms(FakeWorld *world, const Status *status);

/* inject.c and operator.c */
void inject_random_fault(FakeWorld *world, FakeJob *job);
void inject_stop(FakeWorld *world, FakeJob *job);
void operator_act(FakeWorld *world, FakeJob *job);
void operator_cancel_move(FakeWorld *world, FakeJob *job);
void operator_test_fence(FakeWorld *world, FakeJob *job);

/* orders.c */
void orders_act(FakeWorld *world, FakeJob *job);
void orders_check_start(FakeWorld *world, int vm, int host); /* of a stopped VM */

/* invariants.c: checks the world after each event */
void check_world(FakeWorld *world);

/* step_checks.c: checks what the controller does in a step */
void check_step(FakeWorld *world, const Event *event, bool taken);
void check_command(FakeWorld *world, const Command *command);

/* recovery_checks.c */
void recovery_check_copies(FakeWorld *world, int vm);
void recovery_note_start(FakeWorld *world, int vm); /* as placerd is about to start it */
void recovery_check_fence(FakeWorld *world, const Command *command, int host);
void recovery_note_loss(FakeWorld *world, int host); /* just before it loses power */
void recovery_check_settled(FakeWorld *world, int vm);

/* settled.c */
bool is_settled(FakeWorld *world);
void check_settled(FakeWorld *world);

/* run.c */
typedef struct {
    char *failure; /* the caller's; NULL if it passed */
    int steps;     /* at which a crash can be asked for */
    int64_t events;
    int64_t settling_ms;
} RunResult;

/* Adds to `counts`, which maps static event names to counts. */
RunResult run_seed(RunOptions options, GHashTable *counts);
