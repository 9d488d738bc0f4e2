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

char *summary_headline(const json_t *comparison)
{
    const char *policy = json_get_text(json_object_get(comparison, "recommendation"), "policy");

    if (json_array_size(json_object_get(comparison, "results")) == 1)
        return g_strdup_printf("Only %s was run; to compare policies, give several to --policy",
                               policy);
    return g_strdup_printf("Choose %s", policy);
}

/* The group is -1 for the figures of the whole cluster. */
static const json_t *owner_at(const json_t *results, size_t policy, int group)
{
    const json_t *result = json_array_get(results, policy);

    return group < 0 ? result : json_array_get(json_object_get(result, "groups"), (size_t)group);
}

/* The figure as it is shown, with its sign such that lower is better; NAN if there is none. */
static double shown_cost(const char *cell, Better better)
{
    if (better == BETTER_NEITHER || g_str_equal(cell, "-"))
        return NAN;
    return g_ascii_strtod(cell, NULL) * (better == BETTER_HIGHER ? -1 : 1);
}

/* Takes over `title`. Adds nothing if no policy has the figure. */
static void add_row(GArray *rows, const json_t *results, int group, const FigureInfo *figure,
                    char *title)
{
    size_t count = json_array_size(results);
    SummaryRow row = {title, figure->meaning, g_new0(char *, count + 1), g_new0(bool, count)};
    double best = NAN, worst = NAN;
    bool applies = group >= 0;

    for (size_t i = 0; i < count; i++) {
        row.cells[i] = format_cell(owner_at(results, i, group), figure);
        applies |= !g_str_equal(row.cells[i], "-");
        best = fmin(best, shown_cost(row.cells[i], figure->better));
        worst = fmax(worst, shown_cost(row.cells[i], figure->better));
    }
    for (size_t i = 0; i < count; i++)
        row.best[i] = best < worst && shown_cost(row.cells[i], figure->better) == best;
    g_array_append_val(rows, row);
    if (!applies)
        g_array_set_size(rows, rows->len - 1);
}

static void clear_row(void *data)
{
    SummaryRow *row = data;

    g_free(row->title);
    g_strfreev(row->cells);
    g_free(row->best);
}

GArray *summary_rows(const json_t *comparison)
{
    const json_t *results = json_object_get(comparison, "results");
    GArray *rows = g_array_new(false, false, sizeof(SummaryRow));

    g_array_set_clear_func(rows, clear_row);
    for (ScoreFigure f = 0; f < SCORE_COUNT; f++)
        add_row(rows, results, -1, &score_figures[f], g_strdup(score_figures[f].title));
    for (int group = 0; owner_at(results, 0, group); group++) {
        const char *name = json_get_text(owner_at(results, 0, group), "name");

        for (GroupFigure f = 0; f < GROUP_FIGURE_COUNT; f++)
            add_row(rows, results, group, &score_group_figures[f],
                    g_strdup_printf("%s: %s", name, score_group_figures[f].title));
    }
    return rows;
}
