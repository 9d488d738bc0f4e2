#include "model/cpu_set.h"

#include <glib.h>

typedef struct {
    int first;
    int last;
} Range;

static const char *skip_spaces(const char *at)
{
    while (g_ascii_isspace(*at))
        at++;
    return at;
}

static bool read_thread(const char **at, int *thread)
{
    const char *digit = skip_spaces(*at);

    if (!g_ascii_isdigit(*digit))
        return false;
    for (*thread = 0; g_ascii_isdigit(*digit); digit++) {
        *thread = *thread * 10 + g_ascii_digit_value(*digit);
        if (*thread >= CPU_SET_SIZE)
            return false;
    }
    *at = skip_spaces(digit);
    return true;
}

/* Reads "3" or "3-5", and the comma after it. */
static bool read_range(const char **at, Range *range)
{
    if (!read_thread(at, &range->first))
        return false;
    range->last = range->first;
    if (**at == '-') {
        ++*at;
        if (!read_thread(at, &range->last) || range->last < range->first)
            return false;
    }
    if (**at != ',')
        return **at == '\0';
    *at = skip_spaces(*at + 1);
    return true;
}

static void set_range(CpuSet *set, Range range, bool present)
{
    for (int word = range.first / 64; word <= range.last / 64; word++) {
        int low = MAX(range.first - word * 64, 0), high = MIN(range.last - word * 64, 63);
        uint64_t mask = (UINT64_MAX << low) & (UINT64_MAX >> (63 - high));

        set->words[word] = present ? set->words[word] | mask : set->words[word] & ~mask;
    }
}

bool cpu_set_parse(const char *text, CpuSet *set)
{
    const char *at = skip_spaces(text);

    *set = (CpuSet){0};
    do {
        bool excluded = *at == '^';
        Range range;

        at += excluded;
        if (!read_range(&at, &range))
            return false;
        set_range(set, range, !excluded);
    } while (*at);
    return true;
}

void cpu_set_add(CpuSet *set, int thread)
{
    set_range(set, (Range){thread, thread}, true);
}

bool cpu_set_has(const CpuSet *set, int thread)
{
    return set->words[thread / 64] >> (thread % 64) & 1;
}

char *cpu_set_format(const CpuSet *set)
{
    int end = cpu_set_end(set);

    if (end == 0)
        return NULL;

    GString *text = g_string_new(NULL);
    for (int thread = 0; thread < end; thread++) {
        int first = thread;

        if (!cpu_set_has(set, first))
            continue;
        while (thread + 1 < end && cpu_set_has(set, thread + 1))
            thread++;
        g_string_append_printf(text, "%s%d", text->len > 0 ? "," : "", first);
        if (thread > first)
            g_string_append_printf(text, "-%d", thread);
    }
    return g_string_free(text, false);
}

int cpu_set_count(const CpuSet *set)
{
    int count = 0;

    for (size_t word = 0; word < G_N_ELEMENTS(set->words); word++)
        count += __builtin_popcountll(set->words[word]);
    return count;
}

int cpu_set_end(const CpuSet *set)
{
    for (int word = G_N_ELEMENTS(set->words) - 1; word >= 0; word--)
        if (set->words[word])
            return (word + 1) * 64 - __builtin_clzll(set->words[word]);
    return 0;
}

void cpu_set_merge(CpuSet *into, const CpuSet *other)
{
    for (size_t word = 0; word < G_N_ELEMENTS(into->words); word++)
        into->words[word] |= other->words[word];
}

int cpu_lists_overlap(const char *a, const char *b)
{
    Range x, y;
    bool more = read_range(&a, &x) && read_range(&b, &y);

    while (more) {
        if (x.first <= y.last && y.first <= x.last)
            return MAX(x.first, y.first);
        more = x.last < y.last ? read_range(&a, &x) : read_range(&b, &y);
    }
    return -1;
}
