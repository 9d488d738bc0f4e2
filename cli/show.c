#include "cli/show.h"

#include "cli/output.h"

#include <inttypes.h>

const char *show_text(const json_t *object, const char *key)
{
    const char *text = field_text(object, key);

    return text ? text : "-";
}

UnitText show_id(const json_t *object, const char *key)
{
    UnitText id = {"-"};

    if (field_integer(object, key) != 0)
        g_snprintf(id.text, sizeof id.text, "%" PRId64, field_integer(object, key));
    return id;
}

UnitText show_duration(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        return (UnitText){"-"};
    return units_duration((int64_t)(field_number(object, key) + 0.5) * SECOND_MS);
}

UnitText show_time(const json_t *object, const char *key)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(show_text(object, key), NULL);
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    g_autofree char *text = local ? g_date_time_format(local, "%F %T") : NULL;
    UnitText shown;

    g_strlcpy(shown.text, text ? text : "-", sizeof shown.text);
    return shown;
}

const char *show_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

void show_add_note(GString *notes, const char *format, ...)
{
    va_list arguments;

    if (notes->len > 0)
        g_string_append(notes, "; ");
    va_start(arguments, format);
    g_string_append_vprintf(notes, format, arguments);
    va_end(arguments);
}

char *show_action(const json_t *operation)
{
    const char *vm = show_text(operation, "vm");
    const char *to = show_text(operation, "to");

    if (field_is(operation, "type", "migrate"))
        return g_strdup_printf("migrate %s from %s to %s", vm, show_text(operation, "from"), to);
    if (field_is(operation, "type", "start"))
        return g_strdup_printf("start %s on %s", vm, to);
    return g_strdup_printf("power %s %s", field_is(operation, "type", "power_on") ? "on" : "off",
                           show_text(operation, "host"));
}

char *show_stage(const json_t *operation)
{
    const json_t *progress = json_object_get(operation, "progress");
    int64_t total = field_integer(progress, "total_bytes");
    int64_t copied = total - field_integer(progress, "remaining_bytes");
    int throttle = (int)field_integer(progress, "throttle_percent");
    GString *text = g_string_new(show_text(operation, "stage"));

    if (total > 0 && field_is(operation, "stage", "running")) {
        g_string_append_printf(
            text, ", %s of %s copied at %s", units_share((double)copied / (double)total).text,
            units_size(total).text, units_rate(field_integer(progress, "bytes_per_s")).text);
        if (throttle > 0)
            g_string_append_printf(text, ", guest slowed by %d%%", throttle);
    }
    if (field_text(operation, "detail"))
        g_string_append_printf(text, ": %s", field_text(operation, "detail"));
    return g_string_free(text, FALSE);
}

void show_proposals(const json_t *operations)
{
    g_autoptr(Table) table = table_new(">ID", "ACTION", "REASON", NULL);
    int64_t batch = 0;

    JSON_EACH (operation, operations) {
        g_autofree char *action = show_action(operation);
        bool is_first = field_integer(operation, "batch") != batch;

        batch = field_integer(operation, "batch");
        table_cell(table, "%s", is_first ? show_id(operation, "batch").text : "");
        table_cell(table, "%s", action);
        table_cell(table, "%s", show_text(operation, "reason"));
    }
    output_section("Proposals:", table);
}

char *show_obstacle(const json_t *status)
{
    if (field_is(status, "mode", "dry-run"))
        return g_strdup("placerd is in dry-run mode, so it will do nothing; set mode: active or "
                        "mode: approve in its configuration");
    if (field_text(status, "hold"))
        return g_strdup_printf("placerd is on hold: %s", field_text(status, "hold"));
    if (field_flag(status, "paused"))
        return g_strdup("placerd is paused, so nothing happens until placerctl resume");
    if (field_is(status, "mode", "approve"))
        return g_strdup("placerd is in approve mode, so nothing happens until you approve it; see "
                        "placerctl proposals");
    return NULL;
}

void show_energy(const json_t *status)
{
    const json_t *estimates = json_object_get(status, "estimates");

    output_line("Estimated draw: %.0f W. Estimated saving: %.0f W now, %.1f kWh so far.",
                field_number(estimates, "watts"), field_number(estimates, "saved_watts"),
                field_number(estimates, "saved_kwh"));
}
