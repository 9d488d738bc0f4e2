#include "base/field.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static const size_t member_sizes[] = {
    [FIELD_BOOL] = sizeof(bool),     [FIELD_INT] = sizeof(int),
    [FIELD_INT64] = sizeof(int64_t), [FIELD_DOUBLE] = sizeof(double),
    [FIELD_STRING] = sizeof(char *), [FIELD_STRINGS] = sizeof(GStrv),
    [FIELD_ENUM] = sizeof(int),      [FIELD_TIME] = sizeof(int64_t),
};

void field_copy(const Field *fields, void *to, const void *from)
{
    for (const Field *field = fields; field->key; field++) {
        void *copy = (char *)to + field->offset;
        const void *member = (const char *)from + field->offset;

        if (field->type == FIELD_STRING)
            *(char **)copy = g_strdup(*(char *const *)member);
        else if (field->type == FIELD_STRINGS)
            *(GStrv *)copy = g_strdupv(*(const GStrv *)member);
        else
            memmove(copy, member, member_sizes[field->type]);
    }
}

void field_clear(const Field *fields, void *object)
{
    for (const Field *field = fields; field->key; field++) {
        void *member = (char *)object + field->offset;

        if (field->type == FIELD_STRING)
            g_clear_pointer((char **)member, g_free);
        else if (field->type == FIELD_STRINGS)
            g_clear_pointer((GStrv *)member, g_strfreev);
    }
}
