#include "control/state/schema.h"

static const char *const power_states[] = {"on", "stopping", "off", "waking", NULL};
static const char *const request_states[] = {"waiting", "starting",  "started",
                                             "failed",  "cancelled", NULL};
static const char *const action_types[] = {"migrate", "start", "power_on", "power_off", NULL};
static const char *const causes[] = {"drain",   "rule",   "overload", "placement", "failover",
                                     "balance", "energy", "operator", NULL};

/* A task that has ended has no record. */
static const char *const stages[] = {"proposed", "queued",  "checking",  "running",
                                     "aborting", "unknown", "finishing", NULL};
static const char *const domain_states[] = {"unreachable", "absent",  "stopped",
                                            "paused",      "running", NULL};

const Field schema_control[] = {
    {"paused", FIELD_BOOL, offsetof(Controller, paused), NULL},
    {"pause_reason", FIELD_STRING, offsetof(Controller, pause_reason), NULL},
    {"last_id", FIELD_INT64, offsetof(Controller, last_id), NULL},
    {"last_plan_id", FIELD_INT64, offsetof(Controller, last_plan_id), NULL},
    {"used_joules", FIELD_DOUBLE, offsetof(Controller, energy.used_joules), NULL},
    {"saved_joules", FIELD_DOUBLE, offsetof(Controller, energy.saved_joules), NULL},
    {0},
};

const Field schema_host[] = {
    {"drained", FIELD_BOOL, offsetof(InventoryHost, drained), NULL},
    {"expected", FIELD_BOOL, offsetof(InventoryHost, expected), NULL},
    {"silence_accepted", FIELD_BOOL, offsetof(InventoryHost, silence_accepted), NULL},
    {"drain_stopped", FIELD_BOOL, offsetof(InventoryHost, drain_stopped), NULL},
    {"power", FIELD_ENUM, offsetof(InventoryHost, power.state), power_states},
    {"since", FIELD_TIME, offsetof(InventoryHost, power.since_ms), NULL},
    {"slept", FIELD_TIME, offsetof(InventoryHost, power.off_requested_ms), NULL},
    {"timeout", FIELD_TIME, offsetof(InventoryHost, power.timeout_ms), NULL},
    {"barred", FIELD_TIME, offsetof(InventoryHost, power.backoff_ms), NULL},
    {"barred_because", FIELD_STRING, offsetof(InventoryHost, power.backoff_reason), NULL},
    {"proved_path", FIELD_STRING, offsetof(InventoryHost, power.proved_path), NULL},
    {"proved_host", FIELD_STRING, offsetof(InventoryHost, power.proved_host), NULL},
    {"boot_id", FIELD_STRING, offsetof(InventoryHost, power.boot_id), NULL},
    {"off_path", FIELD_STRING, offsetof(InventoryHost, power.off_path), NULL},
    {"late_guests", FIELD_STRINGS, offsetof(InventoryHost, power.late_vms), NULL},
    {"false_offs", FIELD_INT, offsetof(InventoryHost, power.false_offs), NULL},
    {"timeout_alarm", FIELD_STRING, offsetof(InventoryHost, power.timeout_alarm), NULL},
    {"alarm_until", FIELD_TIME, offsetof(InventoryHost, power.alarm_until_ms), NULL},
    {0},
};

const Field schema_vm[] = {
    {"cooldown", FIELD_TIME, offsetof(InventoryVm, cooldown_ms), NULL},
    {"paused_by", FIELD_INT64, offsetof(InventoryVm, paused_by_id), NULL},
    {"duplicate", FIELD_BOOL, offsetof(InventoryVm, duplicate_confirmed), NULL},
    {0},
};

const Field schema_observation[] = {
    {"state", FIELD_ENUM, offsetof(Observation, state), vm_state_names},
    {"incoming", FIELD_BOOL, offsetof(Observation, incoming), NULL},
    {"autostart", FIELD_BOOL, offsetof(Observation, autostart), NULL},
    {0},
};

const Field schema_backoff[] = {
    {"host", FIELD_STRING, offsetof(Backoff, host), NULL},
    {"reason", FIELD_STRING, offsetof(Backoff, reason), NULL},
    {"until", FIELD_TIME, offsetof(Backoff, until_ms), NULL},
    {"failures", FIELD_INT, offsetof(Backoff, failures), NULL},
    {0},
};

const Field schema_request[] = {
    {"id", FIELD_INT64, offsetof(StartRequest, info.id), NULL},
    {"state", FIELD_ENUM, offsetof(StartRequest, info.state), request_states},
    {"host", FIELD_STRING, offsetof(StartRequest, info.host), NULL},
    {"detail", FIELD_STRING, offsetof(StartRequest, info.detail), NULL},
    {"submitted", FIELD_INT64, offsetof(StartRequest, info.submitted_wall_ms), NULL},
    {"ended", FIELD_INT64, offsetof(StartRequest, info.ended_wall_ms), NULL},
    {"max_wait_ms", FIELD_INT64, offsetof(StartRequest, info.max_wait_ms), NULL},
    {"xml", FIELD_STRING, offsetof(StartRequest, xml), NULL},
    {"token", FIELD_STRING, offsetof(StartRequest, token), NULL},
    {"own_uuid", FIELD_BOOL, offsetof(StartRequest, own_uuid), NULL},
    {"expected_cpu", FIELD_DOUBLE, offsetof(StartRequest, expected_cpu), NULL},
    {"expires", FIELD_TIME, offsetof(StartRequest, expires_ms), NULL},
    {"failures", FIELD_INT, offsetof(StartRequest, failures), NULL},
    {0},
};

const Field schema_operation[] = {
    {"id", FIELD_INT64, offsetof(Operation, info.id), NULL},
    {"batch", FIELD_INT64, offsetof(Operation, info.batch_id), NULL},
    {"plan", FIELD_INT64, offsetof(Operation, info.plan_id), NULL},
    {"type", FIELD_ENUM, offsetof(Operation, info.type), action_types},
    {"cause", FIELD_ENUM, offsetof(Operation, info.cause), causes},
    {"stage", FIELD_ENUM, offsetof(Operation, info.stage), stages},
    {"vm", FIELD_STRING, offsetof(Operation, info.vm), NULL},
    {"vm_key", FIELD_STRING, offsetof(Operation, info.vm_key), NULL},
    {"from", FIELD_STRING, offsetof(Operation, info.from), NULL},
    {"to", FIELD_STRING, offsetof(Operation, info.to), NULL},
    {"from_uri", FIELD_STRING, offsetof(Operation, from_uri), NULL},
    {"to_uri", FIELD_STRING, offsetof(Operation, to_uri), NULL},
    {"reason", FIELD_STRING, offsetof(Operation, info.reason), NULL},
    {"detail", FIELD_STRING, offsetof(Operation, info.detail), NULL},
    {"created", FIELD_INT64, offsetof(Operation, info.created_wall_ms), NULL},
    {"started", FIELD_INT64, offsetof(Operation, info.started_wall_ms), NULL},
    {"offline", FIELD_BOOL, offsetof(Operation, offline), NULL},
    {"test", FIELD_BOOL, offsetof(Operation, test), NULL},
    {"was", FIELD_ENUM, offsetof(Operation, before.state), domain_states},
    {"persistent", FIELD_BOOL, offsetof(Operation, before.persistent), NULL},
    {"autostart", FIELD_BOOL, offsetof(Operation, before.autostart), NULL},
    {"deadline", FIELD_TIME, offsetof(Operation, deadline_ms), NULL},
    {"cancelled", FIELD_BOOL, offsetof(Operation, cancelled), NULL},
    {"overdue", FIELD_BOOL, offsetof(Operation, overdue), NULL},
    {"error", FIELD_STRING, offsetof(Operation, error), NULL},
    {0},
};
