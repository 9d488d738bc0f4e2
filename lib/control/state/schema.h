/*
 * The members of each kind of record. Keys and the names of enum values are a stored format: add to
 * them, but change none.
 */
#pragma once

#include "control/state/record.h"
#include "control/state/state.h"

/* A record's key is its kind and, for all but the first kind, a slash and its subject. */
#define KIND_CONTROL "control"
#define KIND_HOST "host"
#define KIND_VM "guest"
#define KIND_FORECAST "forecast"
#define KIND_REQUEST "request"
#define KIND_OPERATION "task"
#define KIND_PROTECTION RECORD_SECRET_KIND
#define KIND_DISK_COPY "disk"
#define SUFFIX_SNAPSHOTS "/snapshots" /* after the key of a VM's protection, so secret too */

/* These two are local records, which a standby does not share; see inventory/last_seen.h. */
#define KEY_REPORT_TIMES KIND_CONTROL "/reports"
#define SUFFIX_VMS "/guests" /* after a host's key */

/*
 * Every record has the wall time at which it was made, so that a clock set back lengthens no wait.
 */
#define KEY_MADE "made"

/* In the record of an operation: the name of its kind, and the spec of the VM that it moves. */
#define KEY_TYPE "type"
#define KEY_MOVING_VM "guest"

extern const Field schema_control[];     /* Controller */
extern const Field schema_host[];        /* InventoryHost; also "facts", "off_times", "rates" */
extern const Field schema_vm[];          /* InventoryVm; also "backoffs" */
extern const Field schema_observation[]; /* Observation; also "vm" */
extern const Field schema_backoff[];     /* Backoff */
extern const Field schema_request[];     /* StartRequest; also "vm" */
extern const Field schema_operation[];   /* Operation; also its info and its driver's fields */
extern const Field schema_protection[];  /* Protection; also "vm" */
