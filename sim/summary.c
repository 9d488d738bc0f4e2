#include "sim/summary.h"

#include <math.h>

#include "base/units.h"
#include "sim/score.h"

static UnitText duration(const json_t *comparison, const char *key)
{
    return units_duration(llround(json_get_number(comparison, key) * SECOND_MS));
}

char *summary_caption(const json_t *comparison)
{
    GString *text = g_string_new(NULL);
    int64_t hosts = json_get_integer(comparison, "hosts");
    int64_t vms = json_get_integer(comparison, "vms");

    g_string_printf(
        text, "%" G_GINT64_FORMAT " host%s and %" G_GINT64_FORMAT " VM%s for %s, in steps of %s",
        hosts, hosts == 1 ? "" : "s", vms, vms == 1 ? "" : "s", duration(comparison, "end_s").text,
        duration(comparison, "step_s").text);
    if (json_get_number(comparison, "warm_up_s") > 0)
        g_string_append_printf(text, "; the first %s is not scored",
                               duration(comparison, "warm_up_s").text);
    if (json_get_integer(comparison, "seeds") > 1)
        g_string_append_printf(text, "; mean ± standard deviation over %" G_GINT64_FORMAT " seeds",
                               json_get_integer(comparison, "seeds"));
    return g_string_free(g_string_append_c(text, '.'), false);
}

static char *format_cell(const json_t *owner, const FigureInfo *figure)
{
    const json_t *mean = json_object_get(json_object_get(owner, "figures"), figure->key);
    const json_t *spread = json_object_get(json_object_get(owner, "spread"), figure->key);
    int decimals = figure->decimals;

    if (!json_is_number(mean))
        return g_strdup("-");
    if (!json_is_number(spread))
        return g_strdup_printf("%.*f", decimals, json_number_value(mean));
    return g_strdup_printf("%.*f ± %.*f", decimals, json_number_value(mean), decimals,
                           json_number_value(spread));
}

static const json_t *group_of(const json_t *result, size_t group)
{
    return json_array_get(json_object_get(result, "groups"), group);
}

/* Takes over `title`. Returns the row's other cells, for the caller to fill. */
static GStrv add_row(GPtrArray *rows, const json_t *results, char *title)
{
    GStrv row = g_new0(char *, json_array_size(results) + 2);

    row[0] = title;
    g_ptr_array_add(rows, row);
    return row + 1;
}

static void add_group(GPtrArray *rows, const json_t *results, size_t group)
{
    const char *name = json_get_text(group_of(json_array_get(results, 0), group), "name");

    for (GroupFigure f = 0; f < GROUP_FIGURE_COUNT; f++) {
        GStrv cell =
            add_row(rows, results, g_strdup_printf("%s: %s", name, score_group_figures[f].title));

        JSON_EACH (result, results)
            *cell++ = format_cell(group_of(result, group), &score_group_figures[f]);
    }
}

static bool applies(const json_t *results, const char *key)
{
    JSON_EACH (result, results) {
        if (json_is_number(json_object_get(json_object_get(result, "figures"), key)))
            return true;
    }
    return false;
}

GPtrArray *summary_rows(const json_t *comparison)
{
    const json_t *results = json_object_get(comparison, "results");
    const json_t *first = json_array_get(results, 0);

    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    GStrv cell = add_row(rows, results, g_strdup("Policy"));

    JSON_EACH (result, results)
        *cell++ = g_strdup(json_get_text(result, "policy"));
    for (ScoreFigure f = 0; f < SCORE_COUNT; f++) {
        if (!applies(results, score_figures[f].key))
            continue;
        cell = add_row(rows, results, g_strdup(score_figures[f].title));
        JSON_EACH (result, results)
            *cell++ = format_cell(result, &score_figures[f]);
    }
    for (size_t group = 0; group_of(first, group); group++)
        add_group(rows, results, group);
    return rows;
}
