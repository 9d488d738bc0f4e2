#include "control/state/record.h"

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"

static const char *const types[] = {
    [FIELD_BOOL] = "b",   [FIELD_INT] = "i",      [FIELD_INT64] = "x", [FIELD_DOUBLE] = "d",
    [FIELD_STRING] = "s", [FIELD_STRINGS] = "as", [FIELD_ENUM] = "s",  [FIELD_TIME] = "x",
};

static int64_t shifted(int64_t ms, int64_t by_ms)
{
    return ms == NEVER || ms == LONG_AGO ? ms : ms + by_ms;
}

static GVariant *write_value(const Field *field, const void *member, Instant now)
{
    switch (field->type) {
    case FIELD_BOOL:
        return g_variant_new_boolean(*(const bool *)member);
    case FIELD_INT:
        return g_variant_new_int32(*(const int *)member);
    case FIELD_INT64:
        return g_variant_new_int64(*(const int64_t *)member);
    case FIELD_DOUBLE:
        /* GVariant can print a subnormal number, but not read it back. */
        return g_variant_new_double(
            fpclassify(*(const double *)member) == FP_SUBNORMAL ? 0 : *(const double *)member);
    case FIELD_STRING: {
        const char *text = *(char *const *)member;

        return text ? g_variant_new_take_string(g_utf8_make_valid(text, -1)) : NULL;
    }
    case FIELD_STRINGS: {
        const char *const *texts = *(const char *const *const *)member;

        return texts ? g_variant_new_strv(texts, -1) : NULL;
    }
    case FIELD_ENUM:
        return g_variant_new_string(field->names[*(const int *)member]);
    case FIELD_TIME:
        return g_variant_new_int64(shifted(*(const int64_t *)member, now.wall_ms - now.ms));
    }
    g_assert_not_reached();
}

void record_add(GVariantBuilder *dictionary, const char *key, GVariant *value)
{
    g_variant_builder_add_value(dictionary, g_variant_new_dict_entry(g_variant_new_string(key),
                                                                     g_variant_new_variant(value)));
}

void record_add_fields(GVariantBuilder *dictionary, const Field *fields, const void *object,
                       Instant now)
{
    for (const Field *field = fields; field->key; field++) {
        GVariant *value = write_value(field, (const char *)object + field->offset, now);

        if (value)
            record_add(dictionary, field->key, value);
    }
}

GVariantBuilder *record_write(const Field *fields, const void *object, Instant now)
{
    GVariantBuilder *dictionary = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);

    record_add_fields(dictionary, fields, object, now);
    return dictionary;
}

GVariantBuilder *record_reopen(GVariant *dictionary)
{
    GVariantBuilder *open = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);

    for (size_t i = 0; i < g_variant_n_children(dictionary); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(dictionary, i);

        g_variant_builder_add_value(open, entry);
    }
    return open;
}

GVariant *record_end(GVariantBuilder *dictionary)
{
    GVariant *value = g_variant_builder_end(dictionary);

    g_variant_builder_unref(dictionary);
    return value;
}

static bool read_value(const Field *field, GVariant *value, void *member, Instant now)
{
    if (!g_variant_is_of_type(value, G_VARIANT_TYPE(types[field->type])))
        return false;
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)member = g_variant_get_boolean(value);
        break;
    case FIELD_INT:
        *(int *)member = g_variant_get_int32(value);
        break;
    case FIELD_INT64:
        *(int64_t *)member = g_variant_get_int64(value);
        break;
    case FIELD_DOUBLE:
        *(double *)member = g_variant_get_double(value);
        break;
    case FIELD_STRING:
        replace_text(member, g_variant_get_string(value, NULL));
        break;
    case FIELD_STRINGS:
        g_strfreev(*(GStrv *)member);
        *(GStrv *)member = g_variant_dup_strv(value, NULL);
        break;
    case FIELD_ENUM: {
        int index = strings_index(field->names, g_variant_get_string(value, NULL));

        if (index < 0)
            return false;
        *(int *)member = index;
        break;
    }
    case FIELD_TIME:
        *(int64_t *)member = shifted(g_variant_get_int64(value), now.ms - now.wall_ms);
        break;
    }
    return true;
}

static const Field *find_field(const Field *fields, const char *key)
{
    for (; fields->key; fields++) {
        if (g_str_equal(fields->key, key))
            return fields;
    }
    return NULL;
}

bool record_read(const Field *fields, GVariant *dictionary, void *object, Instant now,
                 GError **error)
{
    for (size_t i = 0; i < g_variant_n_children(dictionary); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(dictionary, i);
        g_autoptr(GVariant) key = g_variant_get_child_value(entry, 0);
        g_autoptr(GVariant) boxed = g_variant_get_child_value(entry, 1);
        g_autoptr(GVariant) value = g_variant_get_variant(boxed);
        const Field *field = find_field(fields, g_variant_get_string(key, NULL));

        if (field && !read_value(field, value, (char *)object + field->offset, now))
            return error_set(error, ERROR_FAILED, "its \"%s\" is not understood", field->key);
    }
    return true;
}

GPtrArray *record_items(GVariant *dictionary, const char *key)
{
    g_autoptr(GVariant) array = g_variant_lookup_value(dictionary, key, G_VARIANT_TYPE("aa{sv}"));
    GPtrArray *items = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);

    for (size_t i = 0; array && i < g_variant_n_children(array); i++)
        g_ptr_array_add(items, g_variant_get_child_value(array, i));
    return items;
}
