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

// clang-format off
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

/* Prints an answer that has a plan's fields. */
void cli_query_print_plan(const json_t *plan);
