/*
 * A scenario: kinds of host, VM and container, with their random arrivals, lifetimes and load. With
 * a seed it yields a Workload. docs/simulator.md describes the file. Failures are ERROR_INVALID.
 */
#pragma once

#include "sim/load.h"

#define SCENARIO_MAX_HOSTS 100000
#define SCENARIO_MAX_VMS 1000000 /* and as many containers */

/* The first member of HostKind, VmKind and ContainerKind. */
typedef struct {
    char *name; /* its members are NAME1, NAME2, ... */
    int count;  /* NO_LIMIT where none is given */
} Kind;

typedef struct {
    Kind kind;
    HostSpec *spec;
    GPtrArray *models; /* of HostSpec, chosen at random for each host; NULL to use `spec` */
    bool can_power;
    int up; /* how many are on at the start; NO_LIMIT for all */
} HostKind;

/* Exponential if there is a mean, otherwise uniform. All zero means forever. */
typedef struct {
    int64_t mean_ms;
    int64_t from_ms;
    int64_t to_ms;
} Lifetime;

/* With no `users`, a Poisson process with that mean gap. Otherwise rounds of one try per user. */
typedef struct {
    int64_t every_ms; /* -1: they are running at the start; 0: all are submitted at the start */
    int users;
    double chance;
} Arrivals;

typedef struct {
    Kind kind;
    GStrv templates;
    double least_scale; /* each VM is its template times a factor between this and 1 */
    double memory_share;
    Arrivals arrivals;
    Lifetime life;
    int64_t max_wait_ms;
    bool runs_containers;
    bool autostart;
    LoadModel load;
} VmKind;

typedef struct {
    Kind kind;
    double cpu;
    int64_t memory_bytes;
    Lifetime life;
    LoadModel load;
} ContainerKind;

/* Its host is looked up when a workload is made, since the counts may change until then. */
typedef struct {
    char *host;
    Failure failure;
} NamedFailure;

typedef struct {
    char *path;
    int64_t duration_ms; /* 0: until the last VM's max_wait has passed */
    int64_t step_ms;
    int64_t warm_up_ms;
    Settings *settings; /* not shared until a workload is made */
    GPtrArray *rules;
    GPtrArray *hosts;      /* of HostKind */
    GPtrArray *vms;        /* of VmKind */
    GPtrArray *containers; /* of ContainerKind */
    GPtrArray *failures;   /* of NamedFailure */
    RecoveryConfig recovery;
    Recordings *recordings; /* or NULL */
} Scenario;

Scenario *scenario_load(const char *path, GError **error);
Scenario *scenario_parse(const char *text, GError **error);
void scenario_free(Scenario *scenario);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)

/* Applies "web=200", which sets the count of that kind. */
bool scenario_set_count(Scenario *scenario, const char *assignment, GError **error);

/* Makes each load with `planetlab: true` replay the files in a directory. */
bool scenario_use_planetlab(Scenario *scenario, const char *directory, GError **error);

/*
 * scenario_draw() calls the first before it generates anything. It calls the second once it knows
 * the run's true end, which may depend on the seed.
 */
bool scenario_check_size(const Scenario *scenario, GError **error);
bool scenario_check_length(const Scenario *scenario, double end_ms, GError **error);

Workload *scenario_draw(const Scenario *scenario, uint32_t seed, GError **error);
