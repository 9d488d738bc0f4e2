/*
 * placerd's GError domain. The code determines both the exit status and the HTTP status. The
 * message is a complete explanation for the operator, with no full stop.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PLACER_ERROR (error_quark())

typedef enum {
    ERROR_FAILED,    /* a valid request failed */
    ERROR_INVALID,   /* bad usage or bad input */
    ERROR_NOT_FOUND, /* an unknown name or id */
    ERROR_REFUSED,   /* valid, but unsafe or impossible in the current state */
} ErrorCode;

#define EXIT_USAGE 2

GQuark error_quark(void);

/* Sets `error` and returns false, so that a caller can `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* EXIT_USAGE for bad usage, bad input and unknown names, otherwise EXIT_FAILURE. */
int error_exit_status(const GError *error);
