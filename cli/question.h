/* Asking the daemon, or with --cluster a file, one of the questions of query/. */
#pragma once

#include "cli/command.h"
#include "query/query.h"

typedef struct {
    char *cluster;
    char *policy;
    GStrv drain;
    GStrv fail;
    GStrv set;
} Question;

// clang-format off
#define CLUSTER_OPTION(question) \
    {"cluster", 0, 0, G_OPTION_ARG_STRING, &(question).cluster, \
     "Read a cluster file instead of asking placerd", "FILE"}

#define WHAT_IF_OPTIONS(question) \
    {"drain", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(question).drain, \
     "As if this host were drained; repeatable", "HOST"}, \
    {"fail", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(question).fail, \
     "As if this host were lost; repeatable", "HOST"}, \
    {"set", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(question).set, \
     "As if a setting had this value; repeatable", "KEY=VALUE"}, \
    {"policy", 0, 0, G_OPTION_ARG_STRING, &(question).policy, "As if this were the policy", "NAME"}
// clang-format on

/* `path` is the route that runs `query`. The what-ifs are added to `params`. */
json_t *question_ask(const Cli *cli, const Question *question, const char *path, QueryFunc query,
                     json_t *params, GError **error);

/* Prints an answer that is a plan, or begins as one. */
void question_print_plan(const json_t *plan);

void question_clear(Question *question);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Question, question_clear)
