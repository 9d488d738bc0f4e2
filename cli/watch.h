/* --wait: polls the daemon, even across its restart, and prints progress. */
#pragma once

#include "cli/command.h"

typedef struct {
    const Cli *cli;
    gboolean wait;
    char *timeout;
    int64_t deadline_us;
    int pause_ms;
    GHashTable *shown; /* maps an operation's id to the stage that was last shown */
    int64_t progress_shown_us;
    char *last_note;
} Watch;

// clang-format off
#define WATCH_OPTIONS(watch) \
    {"wait", 0, 0, G_OPTION_ARG_NONE, &(watch).wait, "Show progress, and wait for the outcome", \
     NULL}, \
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &(watch).timeout, \
     "Wait, but no longer than this; the work goes on", "DURATION"}
// clang-format on

/* Call after cli_parse() and before any request is sent. */
bool watch_begin(Watch *watch, const Cli *cli, GError **error);

/* As client_get(), but waits for a daemon that is restarting. */
json_t *watch_get(Watch *watch, const char *path, json_t *params, GError **error);

/* Likewise, for a query whose parameters may be too long for a URL. It must change nothing. */
json_t *watch_post_query(Watch *watch, const char *path, json_t *params, GError **error);

/* Sleeps until the next poll. Fails once --timeout has run out. */
bool watch_pause(Watch *watch, GError **error);

/* Prints what is being waited for, unless `text` is NULL or repeats the last note. */
void watch_note(Watch *watch, const char *text);

/* Prints an operation when it reaches a new stage, and periodically while it makes progress. */
void watch_show(Watch *watch, const json_t *operation);

/*
 * Shows a batch's operations and adds them to `answer`. With --wait, it returns once all have
 * ended. Fails if any ended in a stage other than "done".
 */
bool watch_batch(Watch *watch, int64_t batch_id, json_t *answer, GError **error);

/* Posts a request that creates a batch, then calls watch_batch(). Releases `params`. */
bool watch_request(Watch *watch, const char *path, json_t *params, GError **error);

void watch_clear(Watch *watch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)
