/*
 * Aligned columns for a terminal. Cells are copied and made printable, so names need no escaping.
 * A table belongs to the thread that made it.
 *
 *     g_autoptr(Table) table = table_new("HOST", ">VMS", "CPU", NULL);
 *     table_cell(table, "%s", name);
 *     table_cell(table, "%d", count);
 *     table_cell(table, "%s", table_bar(load).text);
 *     table_render(table, "", out);
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Table Table;

/* A title that starts with '>' right-aligns its column. Empty titles throughout omit the header. */
Table *table_new(const char *title, ...) G_GNUC_NULL_TERMINATED;
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Call before adding any cell. */
void table_add_column(Table *table, const char *title, bool right_aligned);

/* Adds the next cell; rows fill from left to right. */
void table_cell(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends the table to `out`, starting each line with `indent`. */
void table_render(const Table *table, const char *indent, GString *out);

typedef struct {
    char text[32];
} TableBar;

/* "[########..]  83%" */
TableBar table_bar(double share);
