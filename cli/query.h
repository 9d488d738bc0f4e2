/* Runs a query (see query/query.h) in the daemon or, with --cluster, on a cluster file. */
#pragma once

#include "cli/command.h"
#include "query/query.h"

typedef struct {
    char *cluster;
    char *policy;
    GStrv drain;
    GStrv fail;
    GStrv set;
} CliQuery;

/* The VM that a query asks about. */
typedef struct {
    char *vcpus;
    char *memory;
    char *cpu_used;
    char *template;
    char *name;
    GStrv tags;
} NewVmOptions;

// clang-format off
#define NEW_VM_OPTIONS(vm) \
    {"vcpus", 0, 0, G_OPTION_ARG_STRING, &(vm).vcpus, "The VM's vCPUs", "N"}, \
    {"memory", 0, 0, G_OPTION_ARG_STRING, &(vm).memory, "Its memory, with a unit", "SIZE"}, \
    {"cpu-used", 0, 0, G_OPTION_ARG_STRING, &(vm).cpu_used, \
     "The threads that it keeps busy, such as 0.5", "THREADS"}, \
    {"template", 0, 0, G_OPTION_ARG_STRING, &(vm).template, "Take its size from a template", "NAME"}, \
    {"name", 0, 0, G_OPTION_ARG_STRING, &(vm).name, "Its name, so that rules apply", "NAME"}, \
    {"tag", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(vm).tags, \
     "A tag, so that rules apply; repeatable", "TAG"}

#define CLUSTER_OPTION(query) \
    {"cluster", 0, 0, G_OPTION_ARG_STRING, &(query).cluster, \
     "Read a cluster file instead of asking placerd", "FILE"}

#define WHAT_IF_OPTIONS(query) \
    {"drain", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(query).drain, \
     "As if this host were drained; repeatable", "HOST"}, \
    {"fail", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(query).fail, \
     "As if this host were lost; repeatable", "HOST"}, \
    {"set", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(query).set, \
     "As if a setting had this value; repeatable", "KEY=VALUE"}, \
    {"policy", 0, 0, G_OPTION_ARG_STRING, &(query).policy, "As if this were the policy", "NAME"}
// clang-format on

/* `path` is the API route that runs `func`. The what-if options are added to `params`. */
json_t *cli_query_run(const Cli *cli, const CliQuery *query, const char *path, QueryFunc func,
                      json_t *params, GError **error);

/* The parts of cli_query_run(), for a command that needs more than a snapshot. */
void cli_query_set_what_ifs(const CliQuery *query, json_t *params);
Snapshot *cli_query_load(const CliQuery *query, GError **error);

/* Sets all parameters but `vcpus`, whose type differs between routes. */
void cli_query_set_new_vm(const NewVmOptions *vm, json_t *params);

/* Prints an answer that has a plan's fields. */
void cli_query_print_plan(const json_t *plan);
