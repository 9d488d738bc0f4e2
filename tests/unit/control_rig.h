/*
 * Drives a controller in virtual time against a cluster file, which stands for the truth and which
 * a test may change as it goes. Hosts report every 10 s and questions are answered at once, but a
 * migration or a start lasts until the test ends it. What the controller does is written to a
 * trace.
 */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "control/interface/status.h"
#include "tests/unit/suite.h"

#define RIG_MAX_HOSTS 10
#define RIG_FENCE_DEVICES 2
#define RIG_REPORT_MS (10 * SECOND_MS)

typedef enum {
    DEVICE_WORKS,
    DEVICE_ANONYMOUS, /* it works, but gives no UUID */
    DEVICE_SILENT,
    DEVICE_IGNORES,   /* a request to cut the power */
    DEVICE_READS_OFF, /* whatever the truth */
    DEVICE_SWAPPED,   /* it gives another UUID */
} RigDevice;

typedef struct {
    bool silent;      /* its agent */
    bool unreachable; /* its libvirt */
    bool off;
    bool ignores_power;
    bool no_bmc;
    bool bmc_unreachable;
    bool reads_off; /* whatever the truth */
    bool no_hook;
    RigDevice devices[RIG_FENCE_DEVICES];
    Result power_result;
    int64_t memory_available_bytes; /* 0: not measured */
    HostFacts *facts;
} RigHost;

typedef struct {
    Snapshot *world;
    RigHost hosts[RIG_MAX_HOSTS];
    ControlConfig *config;
    Controller *controller;
    Instant now;
    int64_t deadline_ms;
    int64_t report_ms;
    GHashTable *store;   /* of the records' text, by key */
    GPtrArray *calls;    /* of Command: migrations and starts that have not ended */
    GQueue *answers;     /* of Command, to be answered */
    bool transient;      /* every running VM is */
    int64_t finish_ms;   /* how long the bookkeeping after a move takes */
    const char *refusal; /* what libvirt says of any VM that it is asked about, or NULL */
    int checks;          /* how often it has been asked */
    bool holds_inspections;
    bool holds_checks;
    Command *held;
    Snapshot *planned; /* the latest that the planner was given */
    GString *trace;
    GString *log;
    GString *other_rows; /* of the history: orders and moves by hand */
    int64_t id;          /* from the last request */

    bool finish_autostart;     /* in the last COMMAND_FINISH */
    bool autostart;            /* every VM's report has it */
    const char *start_error;   /* of each start that fails, or NULL */
    int sent[COMMAND_COUNT];   /* how many of each */
    int crash_in;              /* rig_restart() follows this many steps that store something */
    bool crash_loses_commands; /* those that have not been carried out by then */
    bool crashed;

    GStrv files;              /* that the hosts have besides their VMs' own, as "h2:/a/db" */
    const char *snapshots_on; /* the host whose libvirt has the first VM's snapshots, or NULL */
    const char *define_error; /* of each attempt to define them, or NULL */
} Rig;

Rig *rig_new(Mode mode, const char *cluster);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_run(Rig *rig, int64_t ms);

/* Sends an event and lets the controller react. Returns NULL, or why it refused. */
char *rig_send(Rig *rig, Event event);
void rig_do(Rig *rig, Event event);                            /* it must not refuse */
void rig_do_without_tick(Rig *rig, Event event);               /* likewise, and no tick follows */
void rig_reply(Rig *rig, const Command *command, Event event); /* unless a crash has lost it */
void rig_assert_refused(Rig *rig, Event event, const char *part);

/* A new controller, with what the old one had stored. Calls go on, but their answers are lost. */
void rig_restart(Rig *rig);

/* Ends the oldest call: the VM `arrives` or stays, and the controller is told `result`. */
void rig_end_call(Rig *rig, bool arrives, Result result);

/* Answers the one inspection or check that has been held back, and holds no more. */
void rig_release_held(Rig *rig);

/* Fills in the answer to a command about disks or snapshots. Returns false for any other. */
bool rig_answer_storage(Rig *rig, const Command *command, Event *event, Manifest **manifest);

void rig_boot(RigHost *host); /* it is on, with a new boot id */

Vm *rig_vm(Rig *rig, const char *name); /* the first, if it has copies */
int64_t rig_first_open_id(Rig *rig);
int rig_count(const GString *text, const char *part);

/* Compares the trace since the last time. */
#define assert_trace(rig, expected)                                                                \
    do {                                                                                           \
        ck_assert_msg(g_str_equal((rig)->trace->str, expected), "trace:\n%slog:\n%.2500s",         \
                      (rig)->trace->str, (rig)->log->str);                                         \
        g_string_truncate((rig)->trace, 0);                                                        \
    } while (0)

#define HOSTS(...) ((const char *const[]){__VA_ARGS__, NULL})
