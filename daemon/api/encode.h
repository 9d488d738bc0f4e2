/* Encodes operations and start requests as JSON. docs/api.md describes the fields. */
#pragma once

#include "codec/json.h"
#include "control/interface/recovery_status.h"
#include "control/interface/status.h"

json_t *encode_operation(const OperationInfo *operation);
json_t *encode_request(const StartRequestInfo *request);

/* In seconds; null if it is negative or INT64_MAX. */
json_t *encode_duration(int64_t ms);
json_t *encode_recovery_vms(const GArray *vms); /* of VmRecovery */
