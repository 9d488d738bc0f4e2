#include "sim/csv.h"

#include <csv.h>
#include <string.h>

#include "base/error.h"

#define NOT_UTF8 "this is not UTF-8 text; save it as CSV in UTF-8"
#define SEPARATORS ",;\t"
#define NO_COLUMN (-1)
#define MAX_TITLE_ROWS 20
#define WINDOW_BYTES ((size_t)16 * CSV_MAX_ROW_BYTES)

/* The part of the file that has been read and not yet parsed. */
typedef struct {
    FILE *stream;
    char *buffer;
    const char *text;
    size_t length;
} Window;

typedef struct {
    const CsvReader *reader;
    GError *error;
    CsvRow row;
    GString *cells; /* the current row's cells, each ending in NUL */
    GArray *starts; /* of size_t: the offset of each cell in `cells` */
    guint width;    /* of the header; 0 until it has been read */
    int title_rows;
    int places[CSV_MAX_COLUMNS];
    GPtrArray *subjects; /* a wide file's headings, or else empty; places[0] is its key's */
    bool saw_key;        /* a row that was not the header had a wide file's key heading */
} CsvState;

static const char *cell_at(const CsvState *state, guint place)
{
    return state->cells->str + g_array_index(state->starts, size_t, place);
}

/* Returns the row's width without its trailing empty cells. */
static guint filled_width(const CsvState *state)
{
    guint width = state->starts->len;

    while (width > 0 && !*cell_at(state, width - 1))
        width--;
    return width;
}

static bool fail_for_column(CsvState *state, const char *name)
{
    g_autoptr(GString) header = g_string_new(state->reader->columns[0]);
    const char *wide = state->reader->wide.description;

    for (int i = 1; i < state->reader->required; i++)
        g_string_append_printf(header, ",%s", state->reader->columns[i]);
    return error_set(&state->error, ERROR_INVALID,
                     "no column is headed %s; expected a header such as %s%s%s", name, header->str,
                     wide ? ", or one with " : "", wide ? wide : "");
}

static void fail_for_header(CsvState *state)
{
    state->row.line = 1;
    fail_for_column(state, state->reader->columns[state->saw_key]);
}

static bool find_column(CsvState *state, int column)
{
    const char *name = state->reader->columns[column];

    state->places[column] = NO_COLUMN;
    for (guint i = 0; i < state->starts->len; i++) {
        if (g_ascii_strcasecmp(cell_at(state, i), name) != 0)
            continue;
        if (state->places[column] != NO_COLUMN)
            return error_set(&state->error, ERROR_INVALID, "two columns are headed %s", name);
        state->places[column] = (int)i;
    }
    return state->places[column] != NO_COLUMN || column >= state->reader->required ||
           fail_for_column(state, name);
}

static bool is_header(const CsvState *state)
{
    int named = 0;

    for (guint i = 0; i < state->starts->len; i++)
        for (const char *const *name = state->reader->columns; *name; name++)
            named += g_ascii_strcasecmp(cell_at(state, i), *name) == 0;
    return named >= 2;
}

static void take_header(CsvState *state)
{
    for (int i = 0; state->reader->columns[i] && find_column(state, i); i++)
        continue;
    state->width = state->starts->len;
}

static int find_key_column(const CsvState *state)
{
    for (const char *const *name = state->reader->wide.key_headings; name && *name; name++)
        for (guint i = 0; i < state->starts->len; i++)
            if (g_ascii_strcasecmp(cell_at(state, i), *name) == 0)
                return (int)i;
    return NO_COLUMN;
}

/* Returns whether the row is the header of a wide file. */
static bool take_wide_header(CsvState *state)
{
    const CsvReader *reader = state->reader;
    int key = find_key_column(state);
    bool has_subject = false;

    state->saw_key |= key != NO_COLUMN;
    for (guint i = 0; key != NO_COLUMN && i < state->starts->len && !has_subject; i++)
        has_subject = reader->wide.is_subject(cell_at(state, i), reader->context);
    if (!has_subject)
        return false;
    for (guint i = 0; i < state->starts->len; i++)
        g_ptr_array_add(state->subjects, g_strdup(cell_at(state, i)));
    state->places[0] = key;
    state->width = state->starts->len;
    return true;
}

/* If a rejected row is not UTF-8, reports that instead, as the likely cause. */
static void blame_encoding(CsvState *state)
{
    for (int i = 0; state->reader->columns[i]; i++) {
        if (!g_utf8_validate(state->row.cells[i], -1, NULL)) {
            g_clear_error(&state->error);
            error_set(&state->error, ERROR_INVALID, NOT_UTF8);
        }
    }
}

static void take_wide_data(CsvState *state)
{
    const CsvReader *reader = state->reader;
    guint key = (guint)state->places[0];

    for (int i = 0; reader->columns[i]; i++)
        state->row.cells[i] = "";
    if (key < state->starts->len)
        state->row.cells[0] = cell_at(state, key);
    for (guint i = 0; i < MIN(state->starts->len, state->width) && !state->error; i++) {
        state->row.cells[1] = state->subjects->pdata[i];
        state->row.cells[2] = cell_at(state, i);
        if (i != key && *state->row.cells[1] &&
            !reader->take(&state->row, reader->context, &state->error))
            blame_encoding(state);
    }
}

static void take_data(CsvState *state, guint width)
{
    const CsvReader *reader = state->reader;

    if (width > state->width) {
        error_set(&state->error, ERROR_INVALID, "%u cells, but the header has %u%s", width,
                  state->width,
                  state->row.decimal_comma ? "" : "; write decimals with a point, not a comma");
        return;
    }
    if (state->subjects->len > 0) {
        take_wide_data(state);
        return;
    }
    for (int i = 0; reader->columns[i]; i++) {
        bool present =
            state->places[i] != NO_COLUMN && (guint)state->places[i] < state->starts->len;

        if (!present && i < reader->required) {
            error_set(&state->error, ERROR_INVALID, "the row ends before its %s",
                      reader->columns[i]);
            return;
        }
        state->row.cells[i] = present ? cell_at(state, (guint)state->places[i]) : "";
    }
    if (!reader->take(&state->row, reader->context, &state->error))
        blame_encoding(state);
}

static void on_cell(void *text, size_t length, void *context)
{
    CsvState *state = context;
    size_t start = state->cells->len;

    g_array_append_val(state->starts, start);
    g_string_append_len(state->cells, text, (gssize)length);
    g_string_append_c(state->cells, '\0');
    g_strstrip(state->cells->str + start);
}

static void on_row(G_GNUC_UNUSED int terminator, void *context)
{
    CsvState *state = context;
    guint width = filled_width(state);

    if (width > 0 && state->width > 0)
        take_data(state, width);
    else if (is_header(state))
        take_header(state);
    else if (width > 0 && !take_wide_header(state) && ++state->title_rows > MAX_TITLE_ROWS)
        fail_for_header(state);
    g_string_truncate(state->cells, 0);
    g_array_set_size(state->starts, 0);
}

/* Takes the separator beside the key's heading, in the longest line that has one. */
static char find_wide_separator(const CsvReader *reader, const char *text, size_t length)
{
    g_autofree char *names = g_strjoinv("|", (char **)reader->wide.key_headings);
    g_autofree char *pattern =
        g_strdup_printf("(*ANYCRLF)(?|^[ \"]*(?:%s)[ \"]*([" SEPARATORS "]).*"
                        "|([" SEPARATORS "])[ \"]*(?:%s)\\b.*)",
                        names, names);
    g_autoptr(GRegex) header =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char separator = ',';
    int longest = 0;

    g_regex_match_full(header, text, (gssize)length, 0, 0, &match, NULL);
    for (int start, end, place; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, &end);
        g_match_info_fetch_pos(match, 1, &place, NULL);
        if (end - start > longest) {
            longest = end - start;
            separator = text[place];
        }
    }
    return separator;
}

/* Takes the separator that follows a column name in the header, as a title may contain any. */
static char find_separator(const CsvReader *reader, const char *text, size_t length)
{
    g_autofree char *names = g_strjoinv("|", (char **)reader->columns);
    g_autofree char *pattern =
        g_strdup_printf("\\b(?:%s)[ \"]*([" SEPARATORS "])[^\r\n]*\\b(?:%s)\\b", names, names);
    g_autoptr(GRegex) header = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int place = 0;

    if (length == 0)
        return ',';
    if (!g_regex_match_full(header, text, (gssize)length, 0, 0, &match, NULL))
        return reader->wide.key_headings ? find_wide_separator(reader, text, length) : ',';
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

/* Makes sure that the window holds more than a row may, or else all that is left. */
static bool fill(Window *window)
{
    if (window->length <= CSV_MAX_ROW_BYTES && !feof(window->stream)) {
        window->text = memmove(window->buffer, window->text, window->length);
        window->length += fread(window->buffer + window->length, 1, WINDOW_BYTES - window->length,
                                window->stream);
    }
    return window->length > 0;
}

static void skip(Window *window, size_t bytes)
{
    window->text += bytes;
    window->length -= bytes;
}

/* Feeds libcsv one line at a time, because it does not count lines. */
static void feed(CsvState *state, struct csv_parser *parser, Window *window)
{
    size_t row_bytes = 0;

    for (guint line = 1; !state->error && fill(window); line++) {
        const char *text = window->text;
        size_t size = line_length(text, window->length);

        if (state->starts->len == 0 && !parser->quoted) {
            state->row.line = line;
            row_bytes = 0;
        }
        row_bytes += size;
        if (row_bytes > CSV_MAX_ROW_BYTES)
            error_set(&state->error, ERROR_INVALID,
                      "the row is longer than the limit of %d KiB; is a quote left open?",
                      CSV_MAX_ROW_BYTES >> 10);
        else if (memchr(text, '\0', size))
            error_set(&state->error, ERROR_INVALID, NOT_UTF8);
        else if (csv_parse(parser, text, size, on_cell, on_row, state) < size)
            error_set(&state->error, ERROR_INVALID, "there is a quote in the middle of a cell");
        skip(window, size);
    }
    if (!state->error && ferror(window->stream))
        error_set(&state->error, ERROR_INVALID, "cannot read the rest of the file");
    if (!state->error && csv_fini(parser, on_cell, on_row, state) != 0)
        error_set(&state->error, ERROR_INVALID, "a quote is left open");
    if (!state->error && state->width == 0 && state->title_rows > 0)
        fail_for_header(state);
}

/* Counts the ends of lines that are not empty. */
static uint16_t count_rows(const char *block)
{
    uint16_t count = 0;

    for (int i = 0; i < FILE_BLOCK_BYTES; i++)
        count += ((block[i] == '\n') | (block[i] == '\r')) & (block[i - 1] != '\n') &
                 (block[i - 1] != '\r');
    return count;
}

FILE *csv_open(const char *path, int64_t max_bytes, int64_t max_rows, GError **error)
{
    FileLimits limits = {max_bytes, max_rows, "rows", .uncounted = MAX_TITLE_ROWS + 1,
                         .count = count_rows};

    return file_open_within(path, &limits, NULL, error);
}

static int is_blank(unsigned char c)
{
    return c == ' ';
}

bool csv_read(const char *name, FILE *stream, const CsvReader *reader, GError **error)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(g_free);
    CsvState state = {.reader = reader, .cells = cells, .starts = starts, .subjects = subjects};
    g_autofree char *buffer = g_malloc(WINDOW_BYTES);
    Window window = {stream, buffer, .text = buffer};
    size_t mark = strlen(BYTE_ORDER_MARK);
    struct csv_parser parser;

    fill(&window);
    if (window.length >= mark && memcmp(window.text, BYTE_ORDER_MARK, mark) == 0)
        skip(&window, mark);

    char separator = find_separator(reader, window.text, MIN(window.length, CSV_MAX_ROW_BYTES));
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_blank);
    state.row.decimal_comma = separator != ',';
    feed(&state, &parser, &window);
    csv_free(&parser);
    if (!state.error)
        return true;
    g_propagate_prefixed_error(error, state.error, "%s:%u: ", name, state.row.line);
    return false;
}
