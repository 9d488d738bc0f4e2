#include "base/table.h"

#include <math.h>
#include <stdbool.h>

#include "base/text.h"

#define COLUMN_GAP 2
#define BAR_WIDTH 10

typedef struct {
    size_t width;
    bool right_aligned;
} Column;

struct Table {
    GArray *columns;
    GPtrArray *cells; /* row by row, the titles first */
    bool has_header;
};

static void add_cell(Table *table, Column *column, const char *text)
{
    char *cell = text_printable(text);

    column->width = MAX(column->width, text_width(cell));
    g_ptr_array_add(table->cells, cell);
}

void table_add_column(Table *table, const char *title, bool right_aligned)
{
    Column column = {.right_aligned = right_aligned};

    g_assert(table->cells->len == table->columns->len);
    add_cell(table, &column, title);
    table->has_header |= column.width > 0;
    g_array_append_val(table->columns, column);
}

Table *table_new(const char *title, ...)
{
    Table *table = g_new0(Table, 1);
    va_list titles;

    table->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    table->cells = g_ptr_array_new_with_free_func(g_free);
    va_start(titles, title);
    for (; title; title = va_arg(titles, const char *))
        table_add_column(table, title + (title[0] == '>'), title[0] == '>');
    va_end(titles);
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

static Column *column_of(const Table *table, size_t cell)
{
    return &g_array_index(table->columns, Column, cell % table->columns->len);
}

void table_cell(Table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_cell(table, column_of(table, table->cells->len), text);
}

static void render_row(const Table *table, size_t first, GString *out)
{
    size_t end = MIN(first + table->columns->len, table->cells->len);
    size_t spaces = 0; /* written only when text follows, so no line ends in blanks */

    for (size_t i = first; i < end; i++) {
        const char *cell = table->cells->pdata[i];
        const Column *column = column_of(table, i);
        size_t padding = column->width - text_width(cell);

        spaces += column->right_aligned ? padding : 0;
        if (*cell) {
            g_string_append_printf(out, "%*s%s", (int)spaces, "", cell);
            spaces = 0;
        }
        spaces += COLUMN_GAP + (column->right_aligned ? 0 : padding);
    }
    g_string_append_c(out, '\n');
}

void table_render(const Table *table, const char *indent, GString *out)
{
    size_t step = table->columns->len;

    for (size_t first = table->has_header ? 0 : step; first < table->cells->len; first += step) {
        g_string_append(out, indent);
        render_row(table, first, out);
    }
}

TableBar table_bar(double share)
{
    int filled = (int)lround(fmin(fmax(share, 0), 1) * BAR_WIDTH);
    TableBar bar;

    g_snprintf(bar.text, sizeof bar.text, "[%.*s%.*s] %3.0f%%", filled, "##########",
               BAR_WIDTH - filled, "..........", share * 100);
    return bar;
}
