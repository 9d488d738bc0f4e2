#include "daemon/api/params.h"

#include "base/text.h"
#include "base/units.h"
#include "codec/json.h"

static const char *const expectations[] = {
    [PARAM_TEXT] = "one string",    [PARAM_TEXTS] = "one or more strings",
    [PARAM_FLAG] = "true or false", [PARAM_NUMBER] = "a whole number from 1",
    [PARAM_FIGURE] = "a number",
};

bool params_add(json_t *params, const char *key, const char *value)
{
    json_t *earlier = json_object_get(params, key);
    json_t *text = json_string(value);

    if (json_is_array(earlier))
        return json_array_append_new(earlier, text) == 0;
    return json_object_set_new(params, key, earlier ? json_pack("[O, o]", earlier, text) : text) ==
           0;
}

static json_t *as_texts(json_t *value)
{
    if (json_is_string(value))
        return json_pack("[O]", value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!json_is_string(json_array_get(value, i)))
            return NULL;
    }
    return json_array_size(value) > 0 ? json_incref(value) : NULL;
}

static json_t *as_flag(json_t *value)
{
    const char *text = json_string_value(value);

    if (g_strcmp0(text, "true") == 0 || g_strcmp0(text, "false") == 0)
        return json_boolean(g_str_equal(text, "true"));
    return json_is_boolean(value) ? value : NULL;
}

static json_t *as_number(const json_t *value)
{
    gint64 number = json_integer_value(value);

    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, 1, G_MAXINT64, &number, NULL);
    return number >= 1 ? json_integer(number) : NULL;
}

static json_t *as_figure(json_t *value)
{
    if (json_is_number(value))
        return json_sprintf("%.15g", json_number_value(value));
    return json_is_string(value) ? json_incref(value) : NULL;
}

static json_t *convert(json_t *value, ParamType type)
{
    switch (type) {
    case PARAM_TEXT:
        return json_is_string(value) ? json_incref(value) : NULL;
    case PARAM_TEXTS:
        return as_texts(value);
    case PARAM_FLAG:
        return as_flag(value);
    case PARAM_NUMBER:
        return as_number(value);
    case PARAM_FIGURE:
        return as_figure(value);
    }
    g_assert_not_reached();
}

static bool check_keys(json_t *params, const Param *table, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const Param *param = table; param->name; param++)
        g_ptr_array_add(names, (char *)param->name);
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *key = json_object_iter_key(at);

        if (g_ptr_array_find_with_equal_func(names, key, g_str_equal, NULL))
            continue;
        text_unknown(error, "parameter", key, (const char *const *)names->pdata, names->len);
        (*error)->code = ERROR_INVALID;
        return false;
    }
    return true;
}

bool params_check(json_t *params, const Param *table, GError **error)
{
    if (!check_keys(params, table, error))
        return false;
    for (const Param *param = table; param->name; param++) {
        json_t *value = json_object_get(params, param->name);

        if (!param->required && (!value || json_is_null(value)))
            json_object_del(params, param->name);
        else if (json_object_set_new(params, param->name, convert(value, param->type)) != 0)
            return error_set(error, ERROR_INVALID, "%s: expected %s", param->name,
                             expectations[param->type]);
    }
    return true;
}

bool params_time(const json_t *params, const char *key, int64_t *wall_ms, GError **error)
{
    const char *text = json_get_text(params, key);
    int64_t ago_ms = 0;

    if (!text)
        return true;
    if (units_parse_duration(text, &ago_ms, NULL)) {
        *wall_ms = g_get_real_time() / 1000 - ago_ms;
        return true;
    }

    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autofree char *whole = g_strconcat(text, strchr(text, ':') ? "" : "T00:00:00", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, zone);
    if (!time)
        return error_set(error, ERROR_INVALID,
                         "%s: expected a duration such as 2h, or a time such as 2030-01-31 or "
                         "2030-01-31T22:00:00Z, not \"%s\"",
                         key, text);
    *wall_ms = g_date_time_to_unix(time) * SECOND_MS + g_date_time_get_microsecond(time) / 1000;
    return true;
}
