/* Formats the parts of the daemon's JSON that several commands print. */
#pragma once

#include "base/units.h"
#include "codec/json.h"

/* A member of an object, or "-" if it has none. */
const char *show_text(const json_t *object, const char *key);
UnitText show_id(const json_t *object, const char *key);
UnitText show_duration(const json_t *object, const char *key); /* of seconds */
UnitText show_time(const json_t *object, const char *key);     /* local */

const char *show_plural(int64_t count); /* "" or "s" */

/* Appends to a semicolon-separated list of notes. */
void show_add_note(GString *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "migrate web1 from h1 to h2" */
char *show_action(const json_t *operation);

/* "running, 40% of 8 GiB copied at 110 MiB/s", or "failed: ..." */
char *show_stage(const json_t *operation);

/* Lists operations under their proposals' ids, each with its reason. */
void show_proposals(const json_t *operations);

/* Lists the `blockers` of a drain's check, if there are any. */
void show_blockers(const json_t *blockers);

/* "running the command", for a host of a rolling maintenance. */
const char *show_maintain_stage(const json_t *host);

/* Why the daemon that gave `status` will not carry out its plans by itself, or NULL. */
char *show_blocker(const json_t *status);

/* Prints the estimates of power and energy. */
void show_energy(const json_t *status);
