#include "daemon/config/quiet_hours.h"

#include "control/interface/config.h"

#include <string.h>

#define WEEK 7
#define EVERY_DAY ((1U << WEEK) - 1)
#define DAY_MINUTES (24 * 60)

static int find_day(const char *typed)
{
    static const char *const days[WEEK] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    size_t length = strlen(typed);
    for (int day = 0; length >= 3 && day < WEEK; day++) {
        if (g_ascii_strncasecmp(typed, days[day], length) == 0)
            return day;
    }
    return -1;
}

/* Returns the day bits for "sat" or "mon-fri", which may wrap around the week; 0 if invalid. */
static unsigned parse_span(const char *text)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    int day = ends[0] ? find_day(g_strstrip(ends[0])) : -1;
    int last = day >= 0 && ends[1] ? find_day(g_strstrip(ends[1])) : day;
    if (last < 0)
        return 0;
    unsigned bits = 1U << last;
    for (; day != last; day = (day + 1) % WEEK)
        bits |= 1U << day;
    return bits;
}

static bool read_days(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    size_t count = node->kind == NODE_LIST ? MAX(node->count, 1) : 1;
    for (size_t i = 0; i < count; i++) {
        const YamlNode *item = yaml_item(node, i);
        unsigned bits = item->kind == NODE_SCALAR ? parse_span(item->text) : 0;
        if (!bits)
            return yaml_expected(file, item, "days such as mon-fri or [sat, sun]", error);
        *(unsigned *)value |= bits;
    }
    return true;
}

static bool read_time(const YamlFile *file, const YamlNode *node,
                      const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    if (node->kind != NODE_SCALAR ||
        !g_regex_match_simple("^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$", node->text, 0, 0))
        return yaml_expected(file, node, "a time of day such as 08:00 or 18:30", error);
    char *colon;
    int hours = (int)g_ascii_strtoll(node->text, &colon, 10);
    *(int *)value = hours * 60 + (int)g_ascii_strtoll(colon + 1, NULL, 10);
    return true;
}

static bool check_span(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    QuietHours *hours = value;
    if (!hours->days)
        hours->days = EVERY_DAY;
    if (hours->from_minute == DAY_MINUTES)
        return yaml_fail(file, yaml_at(node, "from"), error, "write midnight as 00:00 here");
    if (hours->from_minute == hours->to_minute)
        return yaml_fail(file, yaml_at(node, "to"), error,
                         "expected a time other than \"from\"; a whole day is 00:00 to 24:00");
    return true;
}

static const YamlType days_type = {.read = read_days};
static const YamlType time_type = {.read = read_time};

const YamlTable quiet_hours_table = {
    YAML_FIELDS({YAML_KEY("days", days_type, QuietHours, days)},
                {YAML_KEY("from", time_type, QuietHours, from_minute), .required = true},
                {YAML_KEY("to", time_type, QuietHours, to_minute), .required = true}),
    .check = check_span,
    .size = sizeof(QuietHours),
};
