/* Runs a program for a driver, with no shell and within the call's deadline. */
#pragma once

#include "daemon/power/call.h"

typedef struct {
    int wait_status;
    GString *out; /* only the end is kept of long output */
    GString *err;
} PowerChild;

/*
 * True if the program exited, whatever its status. Otherwise it is killed, with its children. The
 * call's password, if any, is passed in the environment variable `password_variable`.
 */
bool power_child_run(PowerChild *child, const PowerCall *call, const char *const *argv,
                     const char *password_variable, GError **error);

/* Likewise, but the program gets `input` on its standard input, and no password otherwise. */
bool power_child_feed(PowerChild *child, const PowerCall *call, const char *const *argv,
                      const char *input, GError **error);
void power_child_clear(PowerChild *child);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PowerChild, power_child_clear)

/* Fails unless it exited with 0. The message leaves out the arguments, which may be secret. */
bool power_child_succeeded(const PowerChild *child, const PowerCall *call, const char *program,
                           GError **error);

const char *power_reading_name(PowerReading reading);

/* Parses the last word of the output, as in "Chassis Power is on" and "Status: OFF". */
bool power_child_reading(const PowerChild *child, const PowerCall *call, const char *program,
                         PowerReading *reading, GError **error);
