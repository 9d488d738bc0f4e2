/*
 * CSV as spreadsheets and monitoring systems save it: with or without a byte-order mark, any line
 * ending, commas, semicolons or tabs, blank rows and a title. The header is the first row that
 * names two of the columns, which are found in any case and order.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SHEET_MAX_COLUMNS 8
#define SHEET_MAX_ROW_BYTES (64 << 10)

typedef struct {
    const char *cells[SHEET_MAX_COLUMNS]; /* in the order asked for; "" where there is none */
    guint line;
    bool decimal_comma; /* a comma does not part cells here, so it may stand in a number */
} SheetRow;

typedef struct {
    const char *const *columns; /* NULL-terminated, in lower case; others are ignored */
    int required;               /* this many of the first must be there */
    bool (*take)(const SheetRow *row, void *context, GError **error);
    void *context;
} SheetReader;

/* Failures, those of `take` too, are given the prefix NAME:LINE. */
bool sheet_parse(const char *name, const char *text, size_t length, const SheetReader *reader,
                 GError **error);
