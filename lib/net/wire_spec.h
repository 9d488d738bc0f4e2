/* What seldom changes, from its wire form. Absurd figures are ERROR_INVALID. Any thread. */
#pragma once

#include "model/vm.h"
#include "net/wire.h"

HostFacts *wire_spec_decode_host(ProtobufCBinaryData packed, GError **error);

/*
 * Every guest has a hundred processor features, but a host has few different lists of them. Those
 * met lately are kept in `feature_lists`, which must free its items with g_ptr_array_unref().
 */
VmSpec *wire_spec_decode_vm(const char *uuid, ProtobufCBinaryData packed, GPtrArray *feature_lists,
                            GError **error);

bool wire_check_range(const char *name, int64_t value, int64_t least, int64_t most, GError **error);
