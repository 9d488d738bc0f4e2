/* What seldom changes, from its wire form. Absurd figures are ERROR_INVALID. Any thread. */
#pragma once

#include "model/vm.h"
#include "net/wire.h"

HostFacts *report_facts_decode_host(ProtobufCBinaryData packed, GError **error);
VmSpec *report_facts_decode_guest(const char *uuid, ProtobufCBinaryData packed, GError **error);

bool report_facts_check(const char *name, int64_t value, int64_t least, int64_t most,
                        GError **error);
