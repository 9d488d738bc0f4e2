#include "cli/recording.h"

#include "base/units.h"
#include "cli/client.h"

#include <math.h>

static int64_t field_wall_ms(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    return time ? g_date_time_to_unix(time) * SECOND_MS : 0;
}

static void index_entries(Recording *recording, const char *key)
{
    JSON_EACH (entry, json_object_get(recording->names, key))
        g_hash_table_insert(recording->by_id, GSIZE_TO_POINTER(json_get_integer(entry, "id")),
                            entry);
}

Recording *recording_open(const Cli *cli, json_t *period, GError **error)
{
    g_autoptr(Recording) recording = g_new0(Recording, 1);

    recording->cli = cli;
    recording->by_id = g_hash_table_new(NULL, NULL);
    recording->names = client_get(cli, "/v1/load/names", period, error);
    if (!recording->names)
        return NULL;
    recording->since_ms = field_wall_ms(recording->names, "since");
    recording->until_ms = field_wall_ms(recording->names, "until");
    recording->step_ms = llround(json_get_number(recording->names, "step_s") * SECOND_MS);
    if (recording->since_ms == 0) {
        error_set(error, ERROR_FAILED,
                  "no load is recorded in that period; placerd records it once a window");
        return NULL;
    }
    index_entries(recording, "hosts");
    index_entries(recording, "vms");
    return g_steal_pointer(&recording);
}

void recording_free(Recording *recording)
{
    g_hash_table_unref(recording->by_id);
    json_decref(recording->names);
    g_free(recording);
}

const json_t *recording_entry(const Recording *recording, const json_t *row, int column)
{
    json_int_t id = json_integer_value(json_array_get(row, column));

    return g_hash_table_lookup(recording->by_id, GSIZE_TO_POINTER(id));
}

double recording_value(const json_t *row, int column)
{
    const json_t *value = json_array_get(row, column);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool recording_read(const Recording *recording, const char *of, FrameFunc on_frame, void *context,
                    GError **error)
{
    g_autofree char *since = g_strdup(json_get_text(recording->names, "since"));

    while (since) {
        json_t *params = json_pack("{s:s, s:s, s:s?, s:s}", "of", of, "since", since, "until",
                                   json_get_text(recording->names, "until"), "step",
                                   units_exact_duration(recording->step_ms).text);
        g_autoptr(json_t) page = client_get(recording->cli, "/v1/load/frames", params, error);

        if (!page)
            return false;
        JSON_EACH (frame, json_object_get(page, "frames")) {
            if (!on_frame(field_wall_ms(frame, "time"), json_object_get(frame, "rows"), context,
                          error))
                return false;
        }
        g_free(since);
        since = g_strdup(json_get_text(page, "next"));
    }
    return true;
}
