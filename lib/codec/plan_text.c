#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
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
    const char *type = text_at(action, "type");
    const char *vm = text_at(action, "vm");

    if (strcmp(type, action_kinds[ACTION_MIGRATE].name) == 0)
        return g_strdup_printf("migrate %s from %s to %s", vm, text_at(action, "from"),
                               text_at(action, "to"));
    if (strcmp(type, action_kinds[ACTION_START].name) == 0)
        return g_strdup_printf("start %s on %s", vm, text_at(action, "to"));

    bool on = strcmp(type, action_kinds[ACTION_POWER_ON].name) == 0;
    return g_strdup_printf("power %s %s", on ? "on" : "off", text_at(action, "host"));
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
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);

        add_line(out, "  %s (%s): %s", text_at(item, "subject"), text_at(item, "kind"),
                 text_at(item, "reason"));
    }
}

static void add_warnings(GString *out, const json_t *warnings)
{
    if (json_array_size(warnings) > 0)
        g_string_append(out, "\nWarnings:\n");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        add_line(out, "  %s", text_of(json_array_get(warnings, i)));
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

static bool has_changed(const json_t *host)
{
    return !json_equal(json_object_get(host, "before"), json_object_get(host, "after"));
}

static void add_loads(GString *out, const json_t *hosts)
{
    bool any = false;
    bool network = false;

    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);

        any |= has_changed(host);
        network |= has_changed(host) && json_object_get(json_object_get(host, "after"), "network");
    }
    if (!any)
        return;

    g_autoptr(Table) table =
        table_new("HOST", ">CPU", ">MEMORY", ">ALLOCATED", network ? ">NETWORK" : NULL, NULL);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);

        if (!has_changed(host))
            continue;
        table_cell(table, "%s", text_at(host, "name"));
        add_change(table, host, "cpu");
        add_change(table, host, "memory");
        add_change(table, host, "allocated");
        if (network)
            add_change(table, host, "network");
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
