/* Tables that describe the members of a struct. One table drives copying, freeing and storing. */
#pragma once

#include <stddef.h>

typedef enum {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_STRING,
    FIELD_STRINGS,
    FIELD_ENUM, /* by name */
    FIELD_TIME, /* monotonic here and wall time in the store; NEVER and LONG_AGO stay as they are
                 */
} FieldType;

/* A table of these ends with one that has no key. */
typedef struct {
    const char *key;
    FieldType type;
    size_t offset;
    const char *const *names; /* FIELD_ENUM: in the enum's order, NULL-terminated */
} Field;

/* The first three members of a Field. */
#define FIELD(name, field_type, Struct, member)                                                    \
    .key = (name), .type = (field_type), .offset = offsetof(Struct, member)
