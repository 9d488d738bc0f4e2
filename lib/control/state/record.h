/*
 * Converts structs to and from a{sv} dictionaries, by their tables of fields. Reading ignores
 * unknown keys and leaves members without a key unchanged, so a later release can add fields.
 */
#pragma once

#include "base/field.h"
#include "control/interface/event.h"
#include "model/vm.h"

/* Returns an open dictionary, for record_add() and record_end(). */
GVariantBuilder *record_write(const Field *fields, const void *object, Instant now);

/* Returns an open dictionary with the entries of a finished one. */
GVariantBuilder *record_reopen(GVariant *dictionary);

/* Takes over a floating `value`. The key must be new. */
void record_add(GVariantBuilder *dictionary, const char *key, GVariant *value);
void record_add_fields(GVariantBuilder *dictionary, const Field *fields, const void *object,
                       Instant now);

/* Fails on a value of the wrong type, or a name that the enum does not have. */
bool record_read(const Field *fields, GVariant *dictionary, void *object, Instant now,
                 GError **error);

/* Unrefs the dictionary, and returns a floating value. */
GVariant *record_end(GVariantBuilder *dictionary);

/* The items of an array of dictionaries, in a new array; empty if there is no such key. */
GPtrArray *record_items(GVariant *dictionary, const char *key);

GVariant *record_from_vm_spec(const VmSpec *spec);
VmSpec *record_to_vm_spec(GVariant *dictionary, GError **error);
GVariant *record_from_host_facts(const HostFacts *facts);
HostFacts *record_to_host_facts(GVariant *dictionary, GError **error);
