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
    FIELD_ENUM, /* stored by name */
    FIELD_TIME, /* monotonic, but stored as wall time; NEVER and LONG_AGO are unchanged */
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

/*
 * Copies every listed member, duplicating strings. It frees nothing in `to`, which may therefore
 * be a shallow copy of `from`, or `from` itself.
 */
void field_copy(const Field *fields, void *to, const void *from);

/* Frees the listed strings and string lists, and sets them to NULL. */
void field_clear(const Field *fields, void *object);
