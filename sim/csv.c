#include "sim/csv.h"

#include <csv.h>
#include <string.h>

#include "base/error.h"

#define NOT_UTF8 "this is not UTF-8 text; save it as CSV in UTF-8"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEPARATORS ",;\t"
#define NO_COLUMN (-1)
#define MOST_TITLE_ROWS 20

typedef struct {
    const SheetReader *reader;
    GError *error;
    SheetRow row;
    GString *cells; /* of the row so far, each with its NUL */
    GArray *starts; /* of size_t: where in `cells` each begins */
    guint width;    /* of the header; 0 until it has been read */
    int title_rows;
    int places[SHEET_MAX_COLUMNS];
} Parsing;

static const char *cell_at(const Parsing *parsing, guint place)
{
    return parsing->cells->str + g_array_index(parsing->starts, size_t, place);
}

/* Up to its last cell that is not empty. */
static guint filled_width(const Parsing *parsing)
{
    guint width = parsing->starts->len;

    while (width > 0 && !*cell_at(parsing, width - 1))
        width--;
    return width;
}

static bool fail_for_column(Parsing *parsing, const char *name)
{
    g_autoptr(GString) header = g_string_new(parsing->reader->columns[0]);

    for (int i = 1; i < parsing->reader->required; i++)
        g_string_append_printf(header, ",%s", parsing->reader->columns[i]);
    return error_set(&parsing->error, ERROR_INVALID,
                     "no column is headed %s; expected a header such as %s", name, header->str);
}

static void fail_for_header(Parsing *parsing)
{
    parsing->row.line = 1;
    fail_for_column(parsing, parsing->reader->columns[0]);
}

static bool find_column(Parsing *parsing, int column)
{
    const char *name = parsing->reader->columns[column];

    parsing->places[column] = NO_COLUMN;
    for (guint i = 0; i < parsing->starts->len; i++) {
        if (g_ascii_strcasecmp(cell_at(parsing, i), name) != 0)
            continue;
        if (parsing->places[column] != NO_COLUMN)
            return error_set(&parsing->error, ERROR_INVALID, "two columns are headed %s", name);
        parsing->places[column] = (int)i;
    }
    return parsing->places[column] != NO_COLUMN || column >= parsing->reader->required ||
           fail_for_column(parsing, name);
}

static bool is_header(const Parsing *parsing)
{
    int named = 0;

    for (guint i = 0; i < parsing->starts->len; i++)
        for (const char *const *name = parsing->reader->columns; *name; name++)
            named += g_ascii_strcasecmp(cell_at(parsing, i), *name) == 0;
    return named >= 2;
}

static void take_header(Parsing *parsing)
{
    for (int i = 0; parsing->reader->columns[i] && find_column(parsing, i); i++)
        continue;
    parsing->width = parsing->starts->len;
}

/* A refused row that is not text was most likely refused for that. */
static void blame_encoding(Parsing *parsing)
{
    for (int i = 0; parsing->reader->columns[i]; i++) {
        if (!g_utf8_validate(parsing->row.cells[i], -1, NULL)) {
            g_clear_error(&parsing->error);
            error_set(&parsing->error, ERROR_INVALID, NOT_UTF8);
        }
    }
}

static void take_data(Parsing *parsing, guint width)
{
    const SheetReader *reader = parsing->reader;

    if (width > parsing->width) {
        error_set(&parsing->error, ERROR_INVALID, "%u cells, but the header has %u%s", width,
                  parsing->width,
                  parsing->row.decimal_comma ? "" : "; write decimals with a point, not a comma");
        return;
    }
    for (int i = 0; reader->columns[i]; i++) {
        bool present =
            parsing->places[i] != NO_COLUMN && (guint)parsing->places[i] < parsing->starts->len;

        if (!present && i < reader->required) {
            error_set(&parsing->error, ERROR_INVALID, "the row ends before its %s",
                      reader->columns[i]);
            return;
        }
        parsing->row.cells[i] = present ? cell_at(parsing, (guint)parsing->places[i]) : "";
    }
    if (!reader->take(&parsing->row, reader->context, &parsing->error))
        blame_encoding(parsing);
}

static void on_cell(void *text, size_t length, void *context)
{
    Parsing *parsing = context;
    size_t start = parsing->cells->len;

    g_array_append_val(parsing->starts, start);
    g_string_append_len(parsing->cells, text, (gssize)length);
    g_string_append_c(parsing->cells, '\0');
    g_strstrip(parsing->cells->str + start);
}

static void on_row(G_GNUC_UNUSED int terminator, void *context)
{
    Parsing *parsing = context;
    guint width = filled_width(parsing);

    if (width > 0 && parsing->width > 0)
        take_data(parsing, width);
    else if (is_header(parsing))
        take_header(parsing);
    else if (width > 0 && ++parsing->title_rows > MOST_TITLE_ROWS)
        fail_for_header(parsing);
    g_string_truncate(parsing->cells, 0);
    g_array_set_size(parsing->starts, 0);
}

/* The one that follows a column's name, for a title may hold any. */
static char find_separator(const SheetReader *reader, const char *text, size_t length)
{
    g_autofree char *names = g_strjoinv("|", (char **)reader->columns);
    g_autofree char *pattern =
        g_strdup_printf("\\b(?:%s)[ \"]*([" SEPARATORS "])[^\r\n]*\\b(?:%s)\\b", names, names);
    g_autoptr(GRegex) header = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int place = 0;

    if (length == 0 || !g_regex_match_full(header, text, (gssize)length, 0, 0, &match, NULL))
        return ',';
    g_match_info_fetch_pos(match, 1, &place, NULL);
    return text[place];
}

static size_t line_length(const char *text, size_t length)
{
    size_t i = 0;

    while (i < length && text[i] != '\n' && text[i] != '\r')
        i++;
    if (i + 1 < length && text[i] == '\r' && text[i + 1] == '\n')
        i++;
    return MIN(i + 1, length);
}

/* A line at a time, since libcsv does not count them. */
static void feed(Parsing *parsing, struct csv_parser *parser, const char *text, size_t length)
{
    size_t row_bytes = 0;

    for (guint line = 1; length > 0 && !parsing->error; line++) {
        size_t size = line_length(text, length);

        if (parsing->starts->len == 0 && !parser->quoted) {
            parsing->row.line = line;
            row_bytes = 0;
        }
        row_bytes += size;
        if (row_bytes > SHEET_MAX_ROW_BYTES)
            error_set(&parsing->error, ERROR_INVALID,
                      "the row is longer than the limit of %d KiB; is a quote left open?",
                      SHEET_MAX_ROW_BYTES >> 10);
        else if (memchr(text, '\0', size))
            error_set(&parsing->error, ERROR_INVALID, NOT_UTF8);
        else if (csv_parse(parser, text, size, on_cell, on_row, parsing) < size)
            error_set(&parsing->error, ERROR_INVALID, "a quote stands in the middle of a cell");
        text += size;
        length -= size;
    }
    if (!parsing->error && csv_fini(parser, on_cell, on_row, parsing) != 0)
        error_set(&parsing->error, ERROR_INVALID, "a quote is left open");
    if (!parsing->error && parsing->width == 0 && parsing->title_rows > 0)
        fail_for_header(parsing);
}

static int is_blank(unsigned char c)
{
    return c == ' ';
}

bool sheet_parse(const char *name, const char *text, size_t length, const SheetReader *reader,
                 GError **error)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(size_t));
    Parsing parsing = {.reader = reader, .cells = cells, .starts = starts};
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t skipped = length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    char separator = find_separator(reader, text, MIN(length, SHEET_MAX_ROW_BYTES));
    struct csv_parser parser;

    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_blank);
    parsing.row.decimal_comma = separator != ',';
    feed(&parsing, &parser, skipped ? text + skipped : text, length - skipped);
    csv_free(&parser);
    if (!parsing.error)
        return true;
    g_propagate_prefixed_error(error, parsing.error, "%s:%u: ", name, parsing.row.line);
    return false;
}
