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
#define THINNEST_LINE 1.2
#define LINE_STEP 1.4
#define LINE_RANGE 5.5

/* The width that the table needs, in em. */
#define TITLE_WIDTH 18
#define CHARACTER_WIDTH 0.66
#define CELL_PADDING 1.6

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
    "h1 { font-size: 1.5em } h2 { font-size: 1.2em; margin-top: 1.6em }\n"
    "h1, p, li, th { overflow-wrap: anywhere }\n"
    ".answer { border-left: .3em solid #009e73; background: #009e7318; padding: .1em 1em }\n"
    ".answer h2 { margin: .6em 0 .3em } .answer ul { padding-left: 1.2em; margin-top: 0 }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "tr { border-bottom: 1px solid #8884 }\n"
    "td, th[scope=col] { padding: .3em .8em; text-align: right; white-space: nowrap }\n"
    "th[scope=row] { text-align: left; font-weight: 500; padding: .3em 1em .3em 0 }\n"
    "small { display: block; font-weight: normal; opacity: .75 }\n"
    ".best { font-weight: 700; background: #009e7330 }\n"
    ".keys { position: sticky; top: 0; background: Canvas; padding: .3em 0 }\n"
    ".key { margin-right: 1.4em; white-space: nowrap } .key svg { margin-right: .4em }\n"
    ".charts { display: grid; gap: 1.5em; grid-template-columns: repeat(auto-fit, minmax(min(26em, "
    "100%), 1fr)) }\n"
    "figure { margin: 0 } figcaption { font-weight: 600 }\n"
    "text { font-size: 12px; fill: currentColor } line { stroke: #8884 } rect { fill: #8882 }\n"
    "polyline { fill: none; stroke-linejoin: round }\n"
    "@media (max-width: 32em) { text { font-size: 16px } }\n";

/* Where the columns do not fit, each figure becomes a block in which the policies wrap. */
static const char stacked_table[] =
    "table, tbody { display: block } thead { display: none }\n"
    "tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(var(--cell), 1fr)); "
    "padding: .3em 0 }\n"
    "th[scope=row] { grid-column: 1 / -1 } td { text-align: left; padding: .2em .4em }\n"
    "td::before { content: attr(data-policy); display: block; font-size: .8em; font-weight: "
    "normal; "
    "opacity: .75 }\n";

/* Escapes `text`. `before` and `after` are markup. */
static void add_text(GString *page, const char *before, const char *text, const char *after)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);

    g_string_append_printf(page, "%s%s%s", before, escaped, after);
}

static const char *policy_at(const json_t *comparison, size_t n)
{
    return json_get_text(json_array_get(json_object_get(comparison, "results"), n), "policy");
}

static void finish_style(GString *page, const json_t *comparison, const GArray *rows)
{
    size_t characters = 0, count = 0;

    for (; policy_at(comparison, count); count++) {
        characters = MAX(characters, text_width(policy_at(comparison, count)));
        for (guint i = 0; i < rows->len; i++)
            characters =
                MAX(characters, text_width(g_array_index(rows, SummaryRow, i).cells[count]));
    }

    double cell = CHARACTER_WIDTH * (double)characters;

    g_string_append_printf(
        page, "@media (max-width: %.0fem) {\ntable { --cell: %.1fem }\n%s}\n</style>\n",
        TITLE_WIDTH + (cell + CELL_PADDING) * (double)count, cell + CELL_PADDING / 2,
        stacked_table);
}

static void add_answer(GString *page, const json_t *comparison)
{
    g_autofree char *headline = summary_headline(comparison);

    add_text(page, "<section class='answer'><h2>", headline, "</h2>\n<ul>\n");
    JSON_EACH (reason, json_object_get(json_object_get(comparison, "recommendation"), "reasons"))
        add_text(page, "<li>", json_string_value(reason), "</li>\n");
    g_string_append(page, "</ul>\n");
    if (policy_at(comparison, 1))
        g_string_append(page, "<p>The choice goes by how well the VMs are served, then by energy, "
                              "and then by the number of migrations.</p>\n");
    g_string_append(page, "</section>\n");
}

static void add_input(GString *page, const json_t *comparison)
{
    g_autofree char *caption = summary_caption(comparison);
    const json_t *set = json_object_get(comparison, "set");

    add_text(page, "<h2>What was run</h2>\n<p>", caption, "</p>\n");
    JSON_EACH (note, json_object_get(comparison, "notes"))
        add_text(page, "<p>", json_string_value(note), "</p>\n");
    if (json_array_size(set) == 0) {
        g_string_append(page, "<p>No setting was changed with <code>--set</code>.</p>\n");
        return;
    }
    g_string_append(page, "<p>Every policy ran with these changes to the settings:</p>\n<ul>\n");
    JSON_EACH (assignment, set)
        add_text(page, "<li><code>--set ", json_string_value(assignment), "</code></li>\n");
    g_string_append(page, "</ul>\n");
}

static void add_table(GString *page, const json_t *comparison, const GArray *rows)
{
    g_string_append_printf(
        page, "<h2>Figures</h2>\n%s<table>\n<thead><tr><th scope='row'>Policy</th>",
        policy_at(comparison, 1) ? "<p>The best in each row is bold and shaded.</p>\n" : "");
    for (size_t n = 0; policy_at(comparison, n); n++)
        add_text(page, "<th scope='col'>", policy_at(comparison, n), "</th>");
    g_string_append(page, "</tr></thead>\n<tbody>\n");
    for (guint i = 0; i < rows->len; i++) {
        const SummaryRow *row = &g_array_index(rows, SummaryRow, i);

        add_text(page, "<tr><th scope='row'>", row->title, "");
        add_text(page, "<small>", row->meaning, "</small></th>");
        for (size_t n = 0; row->cells[n]; n++) {
            add_text(page, "<td data-policy='", policy_at(comparison, n),
                     row->best[n] ? "' class='best' title='best'>" : "'>");
            add_text(page, "", row->cells[n], "</td>");
        }
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</tbody></table>\n");
}

/* Earlier lines are wider, so that one shows even where a later one lies on top of it. */
static void open_line(GString *page, size_t policy, size_t count)
{
    double later = (double)(count - 1 - policy);

    g_string_append_printf(page, "<polyline stroke='%s' stroke-width='%.1f'%s points='",
                           colours[policy % G_N_ELEMENTS(colours)],
                           THINNEST_LINE + later * MIN(LINE_STEP, LINE_RANGE / (double)count),
                           policy < G_N_ELEMENTS(colours) ? "" : " stroke-dasharray='5 3'");
}

static void add_legend(GString *page, const json_t *results)
{
    size_t policy = 0;

    g_string_append(page, "<p class='keys'>");
    JSON_EACH (result, results) {
        g_string_append(page, "<span class='key'><svg width='26' height='10' aria-hidden='true'>");
        open_line(page, policy++, json_array_size(results));
        add_text(page, "0,5 26,5' style='stroke-width: 4'/></svg>", json_get_text(result, "policy"),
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
        open_line(page, policy++, json_array_size(results));
        add_line(page, comparison, series_of(result, figure), top);
    }
    g_string_append(page, "</svg></figure>\n");
}

GString *page_write(const char *title, const json_t *comparison)
{
    GString *page = g_string_new(head);
    g_autoptr(GArray) rows = summary_rows(comparison);

    finish_style(page, comparison, rows);
    add_text(page, "<title>Simulation of ", title, "</title>\n");
    add_text(page, "<h1>Simulation of ", title, "</h1>\n");
    add_answer(page, comparison);
    add_input(page, comparison);
    add_table(page, comparison, rows);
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
