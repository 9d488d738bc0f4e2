/*
 * Structures as a{sv} dictionaries, by tables of their members. Reading ignores keys that it does
 * not know and leaves alone members that have none, so a later release can add some.
 */
#pragma once

#include "control/event.h"

typedef enum {
    STORED_BOOL,
    STORED_INT,
    STORED_INT64,
    STORED_DOUBLE,
    STORED_TEXT,
    STORED_TEXTS,
    STORED_ENUM, /* by name */
    STORED_TIME, /* monotonic here and wall time in the store; NEVER and LONG_AGO stay as they are
                  */
} StoredKind;

/* A table of these ends with one that has no key. */
typedef struct {
    const char *key;
    StoredKind kind;
    size_t offset;
    const char *const *names; /* STORED_ENUM: in the enum's order, NULL-terminated */
} StoredField;

/* Returns a dictionary to which more may be added. */
GVariantBuilder *stored_write(const StoredField *fields, const void *object, Instant now);

/* Likewise, holding what a finished one does. */
GVariantBuilder *stored_reopen(GVariant *dictionary);

/* Takes over a floating `value`. The key must be new. */
void stored_add(GVariantBuilder *dictionary, const char *key, GVariant *value);

/* Fails on a value of the wrong type, or a name that the enum does not have. */
bool stored_read(const StoredField *fields, GVariant *dictionary, void *object, Instant now,
                 GError **error);

/* Unrefs the dictionary, and returns a floating value. */
GVariant *stored_end(GVariantBuilder *dictionary);

/* The items of an array of dictionaries, in a new array; empty if there is no such key. */
GPtrArray *stored_items(GVariant *dictionary, const char *key);

GVariant *stored_from_vm_spec(const VmSpec *spec);
VmSpec *stored_to_vm_spec(GVariant *dictionary, GError **error);
GVariant *stored_from_host_facts(const HostFacts *facts);
HostFacts *stored_to_host_facts(GVariant *dictionary, GError **error);
