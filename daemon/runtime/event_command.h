/*
 * Runs the operator's `on_event` command, once for each event and one at a time. The daemon neither
 * waits for it nor depends on its result. Calls are on the loop's thread.
 */
#pragma once

#include "base/yaml_table.h"
#include "control/interface/effects.h"

#include <uv.h>

#define EVENT_COMMAND_TIMEOUT_MS 30000
#define EVENT_COMMAND_MAX_WAITING 1000 /* past this, the oldest event is dropped */

typedef struct {
    GStrv command; /* NULL if there is none */
    GStrv events;  /* NULL for the default, which is alarms and failures */
    int64_t timeout_ms;
} EventCommandConfig;

extern const YamlTable event_command_table;
void event_command_config_clear(EventCommandConfig *config);

typedef struct EventCommand EventCommand;

EventCommand *event_command_new(uv_loop_t *loop);

/* Does nothing unless `config` asks for notices of this kind. Both are copied. */
void event_command_raise(EventCommand *self, const EventCommandConfig *config, const Notice *notice,
                         int64_t wall_ms);

/* Drops the queued events, and kills any running command. Freed when the loop next runs. */
void event_command_close(EventCommand *self);
