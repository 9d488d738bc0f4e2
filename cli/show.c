#include "cli/show.h"

#include "cli/output.h"
#include "model/action.h"

#include <inttypes.h>

const char *show_text(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);

    return text ? text : "-";
}

UnitText show_id(const json_t *object, const char *key)
{
    UnitText id = {"-"};

    if (json_get_integer(object, key) != 0)
        g_snprintf(id.text, sizeof id.text, "%" PRId64, json_get_integer(object, key));
    return id;
}

UnitText show_duration(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        return (UnitText){"-"};
    return units_duration((int64_t)(json_get_number(object, key) + 0.5) * SECOND_MS);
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
    ActionType type;

    if (!action_type_parse(json_get_text(operation, "type"), &type))
        return g_strdup(show_text(operation, "type"));
    return action_describe(type, show_text(operation, "vm"), show_text(operation, "from"),
                           show_text(operation, action_kinds[type].has_vm ? "to" : "host"));
}

char *show_stage(const json_t *operation)
{
    const json_t *progress = json_object_get(operation, "progress");
    int64_t total = json_get_integer(progress, "total_bytes");
    int64_t copied = total - json_get_integer(progress, "remaining_bytes");
    int throttle = (int)json_get_integer(progress, "throttle_percent");
    GString *text = g_string_new(show_text(operation, "stage"));

    if (total > 0 && json_has_text(operation, "stage", "running")) {
        int64_t rate = json_get_integer(progress, "bytes_per_s");

        g_string_append_printf(text, ", %s of %s copied",
                               units_share((double)copied / (double)total).text,
                               units_size(total).text);
        if (rate > 0)
            g_string_append_printf(text, " at %s", units_rate(rate).text);
        if (throttle > 0)
            g_string_append_printf(text, ", guest slowed by %d%%", throttle);
    }
    if (json_get_text(operation, "detail"))
        g_string_append_printf(text, ": %s", json_get_text(operation, "detail"));
    return g_string_free(text, FALSE);
}

void show_proposals(const json_t *operations)
{
    g_autoptr(Table) table = table_new(">ID", "ACTION", "REASON", NULL);
    int64_t batch = 0;

    JSON_EACH (operation, operations) {
        g_autofree char *action = show_action(operation);
        bool is_first = json_get_integer(operation, "batch") != batch;

        batch = json_get_integer(operation, "batch");
        table_cell(table, "%s", is_first ? show_id(operation, "batch").text : "");
        table_cell(table, "%s", action);
        table_cell(table, "%s", show_text(operation, "reason"));
    }
    output_section("Proposals:", table);
}

void show_blockers(const json_t *blockers)
{
    g_autoptr(Table) table = table_new("VM", "HOST", "WHY", NULL);

    JSON_EACH (blocker, blockers) {
        table_cell(table, "%s", show_text(blocker, "vm"));
        table_cell(table, "%s", show_text(blocker, "host"));
        table_cell(table, "%s%s", show_text(blocker, "reason"),
                   json_get_flag(blocker, "transient") ? " (for now)" : "");
    }
    if (json_array_size(blockers) > 0)
        output_section("Blockers:", table);
}

const char *show_maintain_stage(const json_t *host)
{
    static const char *const words[][2] = {
        {"pending", "waiting for its turn"},
        {"exec", "running the command"},
        {"reporting", "waiting for it to report again"},
        {"health", "running the health command"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (json_has_text(host, "stage", words[i][0]))
            return words[i][1];
    }
    return show_text(host, "stage");
}

char *show_blocker(const json_t *status)
{
    if (json_has_text(status, "mode", "dry-run"))
        return g_strdup("placerd is in dry-run mode, so it will do nothing; set mode: active or "
                        "mode: approve in its configuration");
    if (json_get_text(status, "hold"))
        return g_strdup_printf("placerd is on hold: %s", json_get_text(status, "hold"));
    if (json_get_flag(status, "paused"))
        return g_strdup("placerd is paused, so nothing happens until placerctl resume");
    if (json_has_text(status, "mode", "approve"))
        return g_strdup("placerd is in approve mode, so nothing happens until you approve it; see "
                        "placerctl proposals");
    return NULL;
}

void show_energy(const json_t *status)
{
    const json_t *estimates = json_object_get(status, "estimates");

    output_line("Estimated draw: %.0f W. Estimated saving: %.0f W now, %.1f kWh so far.",
                json_get_number(estimates, "watts"), json_get_number(estimates, "saved_watts"),
                json_get_number(estimates, "saved_kwh"));
}
