/* --wait: polling the daemon, through a restart if need be, and telling what is new. */
#pragma once

#include "cli/command.h"

typedef struct {
    const Cli *cli;
    gboolean wait;
    char *timeout;
    int64_t deadline_us;
    int pause_ms;
    GHashTable *shown; /* an operation's id, to the stage at which it was last shown */
    int64_t progress_shown_us;
    char *told;
} Watch;

// clang-format off
#define WATCH_OPTIONS(watch) \
    {"wait", 0, 0, G_OPTION_ARG_NONE, &(watch).wait, "Show progress, and wait for the outcome", \
     NULL}, \
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &(watch).timeout, \
     "Wait, but no longer than this; the work goes on", "DURATION"}
// clang-format on

/* Call after cli_parse() and before anything is ordered. */
bool watch_begin(Watch *watch, const Cli *cli, GError **error);

/* As client_get(), but waits for a daemon that is restarting. */
json_t *watch_get(Watch *watch, const char *path, json_t *params, GError **error);

/* Sleeps until it is time to look again; fails once --timeout has run out. */
bool watch_pause(Watch *watch, GError **error);

/* Says what is being waited for, unless that is NULL or was said last. */
void watch_note(Watch *watch, const char *text);

/* Prints an operation if it has reached a new stage, or now and then for its progress. */
void watch_show(Watch *watch, const json_t *operation);

/*
 * Shows a batch's operations and adds them to `answer`; with --wait, once all have ended. Fails if
 * one ended other than as done.
 */
bool watch_batch(Watch *watch, int64_t batch_id, json_t *answer, GError **error);

/* Sends an order that makes a batch, which takes over `params`, and follows and prints it. */
bool watch_request(Watch *watch, const char *path, json_t *params, GError **error);

void watch_clear(Watch *watch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)
