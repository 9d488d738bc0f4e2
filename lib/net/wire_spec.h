/*
 * Converts HostFacts and VmSpec to and from their protobuf messages. Decoding fails with
 * ERROR_INVALID on a value that is out of range. Thread-safe.
 */
#pragma once

#include "model/vm.h"
#include "net/wire.h"

GBytes *wire_spec_encode_host(const HostFacts *facts);
GBytes *wire_spec_encode_vm(const VmSpec *spec);

HostFacts *wire_spec_decode_host(ProtobufCBinaryData packed, GError **error);
VmSpec *wire_spec_decode_vm(const char *uuid, ProtobufCBinaryData packed, GError **error);

bool wire_check_range(const char *name, int64_t value, int64_t least, int64_t most, GError **error);
