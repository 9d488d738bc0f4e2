/*
 * The one GError domain. The code says whose fault a failure is, which settles both the exit status
 * and the HTTP status; the message is a whole account for the operator, with no full stop.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PLACER_ERROR (error_quark())

typedef enum {
    ERROR_FAILED,    /* something that should have worked did not */
    ERROR_INVALID,   /* bad usage or bad input */
    ERROR_NOT_FOUND, /* a name or id that stands for nothing */
    ERROR_REFUSED,   /* understood, but unsafe or impossible as things stand */
} ErrorCode;

#define EXIT_USAGE 2

GQuark error_quark(void);

/* Sets `error` and returns false, so that a caller can `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* EXIT_USAGE for bad usage, bad input and unknown names, otherwise EXIT_FAILURE. */
int error_exit_status(const GError *error);
