/*
 * Calls placerd's API on its control socket. Each function takes ownership of `params`, which is a
 * JSON object or NULL. A refusal becomes a GError with the daemon's message and code.
 */
#pragma once

#include "cli/command.h"

const char *client_socket_path(const Cli *cli);

/* Sends `params` as the query string, in which a list repeats its key. */
json_t *client_get(const Cli *cli, const char *path, json_t *params, GError **error);

/* Like client_get(), for a reply that need not be JSON. */
GString *client_get_text(const Cli *cli, const char *path, json_t *params, GError **error);

/* Sends `params` as the body. */
json_t *client_post(const Cli *cli, const char *path, json_t *params, GError **error);

/* Says so if an order changed nothing, unless with --json. `answer` may be NULL. */
void client_show_unchanged(const Cli *cli, const json_t *answer);

/* Like client_post(), with any --reason, followed by client_show_unchanged(). */
json_t *client_order(const Cli *cli, const char *path, json_t *params, GError **error);

/* Like client_post() with no parameters, for a reply that need not be JSON. */
GString *client_post_for_bytes(const Cli *cli, const char *path, GError **error);

/* Whether `error` says that the daemon gave no answer, as while it restarts. */
bool client_unanswered(const GError *error);

/* The `code` of any error in JSON: the API's, or "unreachable" if the daemon gave no answer. */
const char *client_error_code(const GError *error);
