#include "base/text.h"

#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* Longer names get no suggestion, because the edit distance takes quadratic time. */
#define NEAREST_MAX_CHARS 128

bool text_is_control(gunichar c)
{
    bool sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool breaks_line = c == 0x2028 || c == 0x2029;

    return g_unichar_iscntrl(c) || sets_direction || breaks_line;
}

static void append_printable(GString *out, gunichar c)
{
    if (!text_is_control(c))
        g_string_append_unichar(out, c);
    else if (c == '\n')
        g_string_append(out, "\\n");
    else if (c == '\t')
        g_string_append(out, "\\t");
    else if (c < 0x80)
        g_string_append_printf(out, "\\x%02x", c);
    else
        g_string_append_printf(out, "\\u%04x", c);
}

char *text_printable(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));

    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);

        if (g_unichar_validate(c)) {
            append_printable(out, c);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(out, FALSE);
}

size_t text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);

        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

typedef struct {
    gunichar chars[NEAREST_MAX_CHARS];
    size_t length;
} Word;

/* Folds case, and hyphens into underscores. False if `text` is too long or not UTF-8. */
static bool word_init(Word *word, const char *text)
{
    if (!g_utf8_validate(text, -1, NULL) || g_utf8_strlen(text, -1) > NEAREST_MAX_CHARS)
        return false;
    for (word->length = 0; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_unichar_tolower(g_utf8_get_char(text));

        word->chars[word->length++] = c == '-' ? '_' : c;
    }
    return true;
}

/* Insertions, deletions, substitutions and transpositions each cost one. */
static size_t edit_distance(const Word *a, const Word *b)
{
    size_t rows[3][NEAREST_MAX_CHARS + 1];

    for (size_t j = 0; j <= b->length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a->length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b->length; j++) {
            size_t substitute = above[j - 1] + (a->chars[i - 1] != b->chars[j - 1]);

            row[j] = MIN(substitute, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a->chars[i - 1] == b->chars[j - 2] &&
                a->chars[i - 2] == b->chars[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a->length % 3][b->length];
}

static bool is_abbreviation(const Word *typed, const Word *name)
{
    return typed->length >= 3 && typed->length < name->length &&
           memcmp(typed->chars, name->chars, typed->length * sizeof(gunichar)) == 0;
}

const char *text_nearest(const char *typed, const char *const *names, size_t count)
{
    const char *best = NULL;
    size_t best_distance = SIZE_MAX;
    Word wanted;
    Word name;

    if (!word_init(&wanted, typed))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!word_init(&name, names[i]))
            continue;

        size_t distance = edit_distance(&wanted, &name);
        bool close = distance <= MAX(1, MAX(wanted.length, name.length) / 3);
        if (distance < best_distance && (close || is_abbreviation(&wanted, &name))) {
            best = names[i];
            best_distance = distance;
        }
    }
    return best;
}

bool text_unknown(GError **error, const char *what, const char *typed, const char *const *names,
                  size_t count)
{
    const char *nearest = text_nearest(typed, names, count);
    g_autofree char *message =
        nearest ? g_strdup_printf("unknown %s \"%s\"; did you mean \"%s\"?", what, typed, nearest)
                : g_strdup_printf("unknown %s \"%s\"", what, typed);
    g_autofree char *printable = text_printable(message);

    return error_set(error, ERROR_NOT_FOUND, "%s", printable);
}
