/*
 * Converts a host's pools and a VM's local disks to and from their protobuf messages. An empty
 * array, or NULL, is no bytes at all. Decoding fails with ERROR_INVALID. Thread-safe.
 */
#pragma once

#include "model/storage.h"
#include "net/wire.h"

#define WIRE_MAX_POOLS 256
#define WIRE_MAX_POOLS_BYTES (2 * MIB)

GBytes *wire_storage_encode_pools(const GArray *pools);
GBytes *wire_storage_encode_disks(const GArray *disks);

GArray *wire_storage_decode_pools(ProtobufCBinaryData packed, GError **error);
GArray *wire_storage_decode_disks(ProtobufCBinaryData packed, GError **error);
