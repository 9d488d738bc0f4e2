/* Renders a plan's JSON as text; see plan_json.h. */
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/json.h"
#include "codec/plan_json.h"

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static const char *text_at(const json_t *object, const char *key)
{
    return text_of(json_object_get(object, key));
}

G_GNUC_PRINTF(2, 3) static void add_line(GString *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = text_printable(raw);
    g_string_append_printf(out, "%s\n", line);
}

static char *describe(const json_t *action)
{
    ActionType type;

    if (!action_type_parse(text_at(action, "type"), &type))
        return g_strdup(text_at(action, "type")); /* from a newer daemon */
    return action_describe(type, text_at(action, "vm"), text_at(action, "from"),
                           text_at(action, action_kinds[type].has_vm ? "to" : "host"));
}

static void add_actions(GString *out, const json_t *actions)
{
    size_t count = json_array_size(actions);
    int width = g_snprintf(NULL, 0, "%zu", count);

    add_line(out, count > 0 ? "Actions:" : "No actions.");
    for (size_t i = 0; i < count; i++) {
        const json_t *action = json_array_get(actions, i);
        g_autofree char *what = describe(action);

        add_line(out, "  %*zu. %s (%s)", width, i + 1, what, text_at(action, "cause"));
        add_line(out, "  %*s  %s", width, "", text_at(action, "reason"));
    }
}

static void add_unresolved(GString *out, const json_t *items)
{
    if (json_array_size(items) > 0)
        g_string_append(out, "\nUnresolved:\n");
    JSON_EACH (item, items)
        add_line(out, "  %s (%s): %s", text_at(item, "subject"), text_at(item, "kind"),
                 text_at(item, "reason"));
}

static void add_warnings(GString *out, const json_t *warnings)
{
    if (json_array_size(warnings) > 0)
        g_string_append(out, "\nWarnings:\n");
    JSON_EACH (warning, warnings)
        add_line(out, "  %s", text_of(warning));
}

static void add_change(Table *table, const json_t *host, const char *key)
{
    const json_t *before = json_object_get(json_object_get(host, "before"), key);
    const json_t *after = json_object_get(json_object_get(host, "after"), key);

    if (!json_is_number(before) || !json_is_number(after))
        table_cell(table, "-");
    else
        table_cell(table, "%4s -> %4s", units_share(json_number_value(before)).text,
                   units_share(json_number_value(after)).text);
}

static bool any_has_load(const json_t *hosts, const char *key)
{
    JSON_EACH (host, hosts)
        if (json_object_get(json_object_get(host, "after"), key))
            return true;
    return false;
}

static void add_loads(GString *out, const json_t *hosts)
{
    g_autoptr(json_t) changed = json_array();
    const char *keys[RESOURCE_COUNT + 1];
    int count = 0;

    JSON_EACH (host, hosts)
        if (!json_equal(json_object_get(host, "before"), json_object_get(host, "after")))
            json_array_append(changed, host);
    if (json_array_size(changed) == 0)
        return;
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (!resources[r].optional)
            keys[count++] = resources[r].key;
    keys[count++] = "allocated";
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (resources[r].optional && any_has_load(changed, resources[r].key))
            keys[count++] = resources[r].key;

    g_autoptr(Table) table = table_new("HOST", NULL);
    for (int i = 0; i < count; i++) {
        g_autofree char *title = g_ascii_strup(keys[i], -1);

        table_add_column(table, title, true);
    }
    JSON_EACH (host, changed) {
        table_cell(table, "%s", text_at(host, "name"));
        for (int i = 0; i < count; i++)
            add_change(table, host, keys[i]);
    }
    g_string_append(out, "\nLoad before and after:\n");
    table_render(table, "  ", out);
}

char *plan_json_to_text(const json_t *plan)
{
    GString *out = g_string_new(NULL);

    add_actions(out, json_object_get(plan, "actions"));
    add_loads(out, json_object_get(plan, "hosts"));
    add_unresolved(out, json_object_get(plan, "unresolved"));
    add_warnings(out, json_object_get(plan, "warnings"));
    return g_string_free(out, FALSE);
}
