/* Makes text from users safe to print, and suggests corrections for mistyped names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A copy in which control characters, direction overrides and invalid UTF-8 are escaped. */
char *text_printable(const char *text);

/* The entry of `names` that is closest to `typed`, or NULL if none is close. */
const char *text_nearest(const char *typed, const char *const *names, size_t count);

/* Sets ERROR_NOT_FOUND, as in: unknown host "hl"; did you mean "h1"? Returns false. */
bool text_unknown(GError **error, const char *what, const char *typed, const char *const *names,
                  size_t count);

/* Whether `c` could move the cursor, recolour a terminal or reorder the text around it. */
bool text_is_control(gunichar c);

/* How many terminal columns `text`, which must be printable, takes. */
size_t text_width(const char *text);
