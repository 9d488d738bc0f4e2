/*
 * The criteria are applied in turn, and each drops the policies that are clearly worse than the
 * best of those left. Serving the VMs comes first, then energy, then the number of migrations.
 */
#include "sim/recommendation.h"

#include <math.h>

#include "sim/score.h"

/* With more overload than this under the best policy, the cluster itself is short of CPU. */
#define TOO_MUCH_OVERLOAD_PERCENT 5

typedef struct {
    ScoreFigure figure;
    const char *worse; /* follows the policy's name */
    const char *unit;

    /* A difference counts if it is above both of these, and above the spread between seeds. */
    double least_difference;
    double least_share;
} Criterion;

static const Criterion criteria[] = {
    {SCORE_LEFT_DOWN, "leaves more VMs down", "", 0, 0},
    {SCORE_DOWNTIME_S, "keeps VMs down for longer", " s", 60, 0.1},
    {SCORE_STARTED_PERCENT, "starts fewer new VMs in time", "%", 1, 0},
    {SCORE_CONTAINERS_PERCENT, "places fewer containers", "%", 1, 0},
    {SCORE_OVERLOAD_PERCENT, "has hosts overloaded for more of the time", "%", 1, 0.1},
    {SCORE_UNSERVED_PERCENT, "leaves more CPU demand unserved", "%", 0.5, 0.1},
    {SCORE_ENERGY_KWH, "uses more energy", " kWh", 0, 0.05},
    {SCORE_OVERLOAD_PERCENT, "has hosts overloaded for more of the time", "%", 0.05, 0.25},
    {SCORE_MEAN_WAIT_S, "makes new VMs wait longer", " s", 10, 0.25},
    {SCORE_MIGRATIONS, "makes more migrations", "", 10, 0.25},
};

static double figure_of(const json_t *result, const char *part, ScoreFigure figure)
{
    const json_t *value = json_object_get(json_object_get(result, part), score_figures[figure].key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The figure, with its sign such that lower is better. */
static double cost_of(const json_t *result, ScoreFigure figure)
{
    return figure_of(result, "figures", figure) *
           (score_figures[figure].better == BETTER_HIGHER ? -1 : 1);
}

/* Sets `dropped_by` for each result that is left and clearly worse than the best. */
static void apply(const json_t *results, const Criterion *criterion, const Criterion **dropped_by)
{
    double best = NAN;

    for (size_t i = 0; i < json_array_size(results); i++) {
        if (!dropped_by[i])
            best = fmin(best, cost_of(json_array_get(results, i), criterion->figure));
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        double margin = fmax(criterion->least_difference, criterion->least_share * fabs(best));

        margin = fmax(margin, figure_of(result, "spread", criterion->figure));
        if (!dropped_by[i] && cost_of(result, criterion->figure) > best + margin)
            dropped_by[i] = criterion;
    }
}

G_GNUC_PRINTF(2, 3)
static void add_reason(json_t *reasons, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(reasons, json_from_text(text));
}

static void explain_rival(json_t *reasons, const json_t *chosen, const json_t *rival,
                          const Criterion *criterion)
{
    const char *name = json_get_text(rival, "policy");

    if (!criterion) {
        add_reason(reasons, "%s does about as well on this load.", name);
        return;
    }

    int decimals = score_figures[criterion->figure].decimals;

    add_reason(reasons, "%s %s: %.*f%s against %.*f%s.", name, criterion->worse, decimals,
               figure_of(rival, "figures", criterion->figure), criterion->unit, decimals,
               figure_of(chosen, "figures", criterion->figure), criterion->unit);
}

static void explain_cost(json_t *reasons, const json_t *chosen)
{
    double overload = fmax(figure_of(chosen, "figures", SCORE_OVERLOAD_PERCENT), 0);
    double migrations = round(figure_of(chosen, "figures", SCORE_MIGRATIONS));

    add_reason(reasons,
               "%s uses %.2f kWh, makes %.0f migration%s and has hosts overloaded %.3f%% of the "
               "time.",
               json_get_text(chosen, "policy"), figure_of(chosen, "figures", SCORE_ENERGY_KWH),
               migrations, migrations == 1 ? "" : "s", overload);
    if (overload > TOO_MUCH_OVERLOAD_PERCENT)
        add_reason(reasons, "That is much overload. The cluster may need more hosts.");
}

json_t *recommendation_make(const json_t *results, const char *configured)
{
    size_t count = json_array_size(results), chosen = count;
    g_autofree const Criterion **dropped_by = g_new0(const Criterion *, count);
    json_t *reasons = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(criteria); i++)
        apply(results, &criteria[i], dropped_by);
    for (size_t i = 0; i < count; i++) {
        if (!dropped_by[i] &&
            (chosen == count || json_has_text(json_array_get(results, i), "policy", configured)))
            chosen = i;
    }
    explain_cost(reasons, json_array_get(results, chosen));
    for (size_t i = 0; i < count; i++) {
        if (i != chosen)
            explain_rival(reasons, json_array_get(results, chosen), json_array_get(results, i),
                          dropped_by[i]);
    }
    return json_pack("{s:O, s:o}", "policy",
                     json_object_get(json_array_get(results, chosen), "policy"), "reasons",
                     reasons);
}
