#include "sim/summary.h"

#include <math.h>

#include "base/units.h"
#include "sim/score.h"

typedef struct {
    const char *title;
    int decimals;
} Caption;

static const Caption captions[SCORE_COUNT] = {
    [SCORE_ENERGY_KWH] = {"Energy, kWh", 2},
    [SCORE_X_FLOOR] = {"Energy over the floor", 3},
    [SCORE_OVERLOAD_PERCENT] = {"Overload, % of time", 3},
    [SCORE_UNSERVED_PERCENT] = {"Unserved demand, %", 3},
    [SCORE_MIGRATIONS] = {"Migrations", 0},
    [SCORE_MOVES_PER_VM] = {"Migrations a VM", 2},
    [SCORE_COPIED_TIB] = {"Memory copied, TiB", 3},
    [SCORE_MOST_MOVES] = {"Most moves of one VM", 0},
    [SCORE_POWER_OFFS] = {"Hosts switched off", 0},
    [SCORE_POWER_ONS] = {"Hosts switched on", 0},
    [SCORE_HOSTS_ON] = {"Hosts on, mean", 1},
    [SCORE_HOSTS_ACTIVE] = {"Hosts with VMs, mean", 1},
    [SCORE_BALANCE_FACTOR] = {"Balance factor", 3},
    [SCORE_CONTAINERS_PERCENT] = {"Containers placed, %", 1},
    [SCORE_REQUESTS] = {"New VMs", 0},
    [SCORE_STARTED_PERCENT] = {"Started in time, %", 1},
    [SCORE_MEAN_WAIT_S] = {"Mean wait, s", 1},
    [SCORE_MAX_WAIT_S] = {"Longest wait, s", 1},
};

static const Caption group_captions[GROUP_FIGURE_COUNT] = {
    [GROUP_CPU_PERCENT] = {"CPU, %", 1},
    [GROUP_CPU_DEVIATION_PERCENT] = {"CPU deviation, %", 1},
    [GROUP_MEMORY_PERCENT] = {"memory, %", 1},
    [GROUP_MEMORY_DEVIATION_PERCENT] = {"memory deviation, %", 1},
};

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

static char *format_cell(const json_t *owner, const char *key, int decimals)
{
    const json_t *mean = json_object_get(json_object_get(owner, "figures"), key);
    const json_t *spread = json_object_get(json_object_get(owner, "spread"), key);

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

/* Takes over `title`, and leaves the other cells to be filled. */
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
            add_row(rows, results, g_strdup_printf("%s: %s", name, group_captions[f].title));

        JSON_EACH (result, results)
            *cell++ = format_cell(group_of(result, group), score_group_keys[f],
                                  group_captions[f].decimals);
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
        if (!applies(results, score_keys[f]))
            continue;
        cell = add_row(rows, results, g_strdup(captions[f].title));
        JSON_EACH (result, results)
            *cell++ = format_cell(result, score_keys[f], captions[f].decimals);
    }
    for (size_t group = 0; group_of(first, group); group++)
        add_group(rows, results, group);
    return rows;
}
