#include "sim/page.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "sim/score.h"
#include "sim/summary.h"

/* A chart's size, and the edges of its plot. */
enum {
    WIDTH = 520,
    HEIGHT = 230,
    LEFT = 52,
    RIGHT = 500,
    TOP = 10,
    BOTTOM = 204
};

#define MAX_TICKS 6

/* The Okabe-Ito palette, which is safe for colour blindness. Further lines are dashed. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#777777"};

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 "
    "1em }\n"
    "h1 { font-size: 1.5em; overflow-wrap: anywhere } h2 { font-size: 1.2em; margin-top: 1.6em }\n"
    ".figures { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }\n"
    "th, td { padding: .25em .9em; text-align: right; border-bottom: 1px solid #8884 }\n"
    "th[scope=row] { text-align: left; font-weight: normal; padding-left: 0 }\n"
    ".key { margin-right: 1.4em; white-space: nowrap } .key svg { margin-right: .4em }\n"
    ".charts { display: grid; gap: 1.5em; grid-template-columns: repeat(auto-fit, minmax(min(26em, "
    "100%), 1fr)) }\n"
    "figure { margin: 0 } figcaption { font-weight: 600 }\n"
    "text { font-size: 12px; fill: currentColor } line { stroke: #8884 } rect { fill: #8882 }\n"
    "polyline { fill: none; stroke-width: 1.5; stroke-linejoin: round }\n"
    "</style>\n";

/* Escapes `text`. `before` and `after` are markup. */
static void add_text(GString *page, const char *before, const char *text, const char *after)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);

    g_string_append_printf(page, "%s%s%s", before, escaped, after);
}

static void add_table(GString *page, const json_t *comparison)
{
    g_autoptr(GPtrArray) rows = summary_rows(comparison);

    g_string_append(page, "<div class='figures'><table>\n");
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];

        add_text(page, "<tr><th scope='row'>", row[0], "</th>");
        for (GStrv cell = row + 1; *cell; cell++)
            add_text(page, i == 0 ? "<th scope='col'>" : "<td>", *cell, i == 0 ? "</th>" : "</td>");
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</table></div>\n");
}

static void open_line(GString *page, size_t policy)
{
    g_string_append_printf(page, "<polyline stroke='%s'%s points='",
                           colours[policy % G_N_ELEMENTS(colours)],
                           policy < G_N_ELEMENTS(colours) ? "" : " stroke-dasharray='5 3'");
}

static void add_legend(GString *page, const json_t *results)
{
    size_t policy = 0;

    g_string_append(page, "<p>");
    JSON_EACH (result, results) {
        g_string_append(page, "<span class='key'><svg width='26' height='10' aria-hidden='true'>");
        open_line(page, policy++);
        add_text(page, "0,5 26,5' style='stroke-width: 3'/></svg>", json_get_text(result, "policy"),
                 "</span>\n");
    }
    g_string_append(page, "</p>\n");
}

/* Returns the least step of 1, 2 or 5 times a power of ten that covers `range` in MAX_TICKS. */
static double tick_for(double range)
{
    double least = range / MAX_TICKS;
    double decade = pow(10, floor(log10(least)));

    return decade * (least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10);
}

static double x_of(const json_t *comparison, double seconds)
{
    return LEFT + (RIGHT - LEFT) * seconds / json_get_number(comparison, "end_s");
}

static double y_of(double value, double top)
{
    return BOTTOM - (BOTTOM - TOP) * value / top;
}

static void add_time_axis(GString *page, const json_t *comparison)
{
    static const int64_t ticks_s[] = {1,    5,     15,    60,    300,    900,     1800,
                                      3600, 14400, 43200, 86400, 604800, 2592000, 8640000};
    double end_s = json_get_number(comparison, "end_s");
    size_t tick = 0;

    while (tick + 1 < G_N_ELEMENTS(ticks_s) && end_s / (double)ticks_s[tick] > MAX_TICKS + 1)
        tick++;
    g_string_append_printf(page, "<rect x='%d' y='%d' width='%.1f' height='%d'/>\n", LEFT, TOP,
                           x_of(comparison, json_get_number(comparison, "warm_up_s")) - LEFT,
                           BOTTOM - TOP);
    for (int64_t at_s = 0; (double)at_s <= end_s; at_s += ticks_s[tick]) {
        g_string_append_printf(page, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                               x_of(comparison, (double)at_s), HEIGHT - 8,
                               at_s == 0 ? "0" : units_duration(at_s * SECOND_MS).text);
    }
}

/* Returns the value at the top of the plot. */
static double add_value_axis(GString *page, double highest)
{
    double tick = tick_for(highest > 0 ? highest : 1);
    int count = MAX((int)ceil(highest / tick), 1);

    for (int i = 0; i <= count; i++) {
        double y = y_of(i, count);

        g_string_append_printf(page,
                               "<line x1='%d' x2='%d' y1='%.1f' y2='%.1f'/>"
                               "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n",
                               LEFT, RIGHT, y, y, LEFT - 6, y + 4, i * tick);
    }
    return count * tick;
}

static const json_t *series_of(const json_t *result, SliceFigure figure)
{
    return json_object_get(json_object_get(result, "timeline"), score_slice_figures[figure].key);
}

/* Draws the line as steps, since each value applies to a whole slice. */
static void add_line(GString *page, const json_t *comparison, const json_t *series, double top)
{
    double slice_s = json_get_number(comparison, "slice_s");
    double at_s = 0;

    JSON_EACH (value, series) {
        double y = y_of(json_number_value(value), top);
        double until_s = MIN(at_s + slice_s, json_get_number(comparison, "end_s"));

        g_string_append_printf(page, "%.1f,%.1f %.1f,%.1f ", x_of(comparison, at_s), y,
                               x_of(comparison, until_s), y);
        at_s = until_s;
    }
    g_string_append(page, "'/>\n");
}

static void add_chart(GString *page, const json_t *comparison, SliceFigure figure)
{
    const json_t *results = json_object_get(comparison, "results");
    const char *title = score_slice_figures[figure].title;
    double highest = 0;
    size_t policy = 0;

    JSON_EACH (result, results) {
        JSON_EACH (value, series_of(result, figure))
            highest = MAX(highest, json_number_value(value));
    }
    g_string_append_printf(page,
                           "<figure><figcaption>%s</figcaption>\n"
                           "<svg viewBox='0 0 %d %d' role='img' aria-label='%s, over time'>\n",
                           title, WIDTH, HEIGHT, title);
    add_time_axis(page, comparison);

    double top = add_value_axis(page, highest);

    JSON_EACH (result, results) {
        open_line(page, policy++);
        add_line(page, comparison, series_of(result, figure), top);
    }
    g_string_append(page, "</svg></figure>\n");
}

GString *page_write(const char *title, const json_t *comparison)
{
    GString *page = g_string_new(head);
    g_autofree char *caption = summary_caption(comparison);

    add_text(page, "<title>Simulation of ", title, "</title>\n");
    add_text(page, "<h1>Simulation of ", title, "</h1>\n");
    add_text(page, "<p>", caption, "</p>\n");
    add_table(page, comparison);
    g_string_append_printf(
        page, "<h2>Over time</h2>\n<p>Seed %" G_GINT64_FORMAT ", in slices of %s.%s</p>\n",
        json_get_integer(comparison, "seed"),
        units_duration(llround(json_get_number(comparison, "slice_s") * SECOND_MS)).text,
        json_get_number(comparison, "warm_up_s") > 0 ? " The shaded time is not scored." : "");
    add_legend(page, json_object_get(comparison, "results"));
    g_string_append(page, "<div class='charts'>\n");
    for (SliceFigure figure = 0; figure < SLICE_FIGURE_COUNT; figure++)
        add_chart(page, comparison, figure);
    return g_string_append(page, "</div>\n</html>\n");
}
