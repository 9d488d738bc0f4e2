/*
 * Calls placerd's API on its control socket. `params` is a JSON object or NULL, and is taken over.
 * A refusal comes back as the error that the daemon gave, with the same code.
 */
#pragma once

#include "cli/command.h"

/* Sends `params` as the query, where a list repeats its key. */
json_t *client_get(const Cli *cli, const char *path, json_t *params, GError **error);

/* The same for a reply that need not be JSON. */
GString *client_get_text(const Cli *cli, const char *path, json_t *params, GError **error);

/* Sends `params` as the body. */
json_t *client_post(const Cli *cli, const char *path, json_t *params, GError **error);

/* Whether `error` says that the daemon gave no answer, as while it restarts. */
bool client_unanswered(const GError *error);
