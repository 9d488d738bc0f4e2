/*
 * Reads CSV as spreadsheets and monitoring systems save it: with or without a byte-order mark, any
 * line ending, commas, semicolons or tabs, blank rows and a title. The header is the first row that
 * names two of the columns, which may be in any case and order.
 */
#pragma once

#include "base/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CSV_MAX_COLUMNS 8
#define CSV_MAX_ROW_BYTES (64 << 10)

typedef struct {
    const char *cells[CSV_MAX_COLUMNS]; /* in the order of `columns`; "" if absent */
    guint line;
    bool decimal_comma; /* the separator is not a comma, so a number may contain one */
} CsvRow;

/*
 * A wide file has a column of keys, and one for each subject. Each of its values is taken as a row
 * of the first three columns: the key, the subject and the value.
 */
typedef struct {
    const char *const *key_headings; /* as CsvReader.columns; NULL if no file is wide */
    bool (*is_subject)(const char *heading, void *context); /* a header must have at least one */
    const char *description;                                /* of such a header, for messages */
} CsvWideForm;

typedef struct {
    const char *const *columns; /* NULL-terminated, in lower case; others are ignored */
    int required;               /* how many of the first columns are required */
    bool (*take)(const CsvRow *row, void *context, GError **error);
    void *context;
    CsvWideForm wide;
} CsvReader;

/* Opens a file for csv_read(), unless it is past one of the limits. */
FILE *csv_open(const char *path, int64_t max_bytes, int64_t max_rows, GError **error);

/* Calls `take` for each data row. Errors, its own included, get the prefix NAME:LINE. */
bool csv_read(const char *name, FILE *stream, const CsvReader *reader, GError **error);
