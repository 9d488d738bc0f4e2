#include "control/state/schema.h"

static const char *const domain_states[] = {"unreachable", "absent",  "stopped",
                                            "paused",      "running", NULL};

const Field schema_control[] = {
    {FIELD("paused", FIELD_BOOL, Controller, paused)},
    {FIELD("pause_reason", FIELD_STRING, Controller, pause_reason)},
    {FIELD("last_id", FIELD_INT64, Controller, last_id)},
    {FIELD("last_plan_id", FIELD_INT64, Controller, last_plan_id)},
    {FIELD("used_joules", FIELD_DOUBLE, Controller, energy.used_joules)},
    {FIELD("saved_joules", FIELD_DOUBLE, Controller, energy.saved_joules)},
    {0},
};

const Field schema_host[] = {
    {FIELD("uuid", FIELD_STRING, InventoryHost, uuid)},
    {FIELD("former_names", FIELD_STRINGS, InventoryHost, former_names)},
    {FIELD("drained", FIELD_BOOL, InventoryHost, drained)},
    {FIELD("expected", FIELD_BOOL, InventoryHost, expected)},
    {FIELD("silence_accepted", FIELD_BOOL, InventoryHost, silence_accepted)},
    {FIELD("drain_stopped", FIELD_BOOL, InventoryHost, drain_stopped)},
    {FIELD("power", FIELD_ENUM, InventoryHost, power.state), .names = power_state_names},
    {FIELD("since", FIELD_TIME, InventoryHost, power.since_ms)},
    {FIELD("slept", FIELD_TIME, InventoryHost, power.off_requested_ms)},
    {FIELD("timeout", FIELD_TIME, InventoryHost, power.timeout_ms)},
    {FIELD("barred", FIELD_TIME, InventoryHost, power.backoff_ms)},
    {FIELD("barred_because", FIELD_STRING, InventoryHost, power.backoff_reason)},
    {FIELD("proved_path", FIELD_STRING, InventoryHost, power.proved_path)},
    {FIELD("proved_host", FIELD_STRING, InventoryHost, power.proved_host)},
    {FIELD("boot_id", FIELD_STRING, InventoryHost, power.boot_id)},
    {FIELD("off_path", FIELD_STRING, InventoryHost, power.off_path)},
    {FIELD("late_guests", FIELD_STRINGS, InventoryHost, power.late_vms)},
    {FIELD("false_offs", FIELD_INT, InventoryHost, power.false_offs)},
    {FIELD("timeout_alarm", FIELD_STRING, InventoryHost, power.timeout_alarm)},
    {FIELD("alarm_until", FIELD_TIME, InventoryHost, power.alarm_until_ms)},
    {FIELD("report_interval_ms", FIELD_INT64, InventoryHost, report_interval_ms)},
    {FIELD("last_boot_id", FIELD_STRING, InventoryHost, recovery.boot_id)},
    {FIELD("hook_proved", FIELD_BOOL, InventoryHost, recovery.hook_proved)},
    {FIELD("fence_armed", FIELD_STRINGS, InventoryHost, recovery.armed)},
    {FIELD("fenced", FIELD_BOOL, InventoryHost, recovery.fenced)},
    {FIELD("unguarded", FIELD_BOOL, InventoryHost, recovery.unguarded)},
    {FIELD("cut_by", FIELD_STRING, InventoryHost, recovery.cut_by)},
    {FIELD("fence_tested", FIELD_STRINGS, InventoryHost, recovery.tested)},
    {FIELD("fence_tested_host", FIELD_STRING, InventoryHost, recovery.tested_host)},
    {FIELD("fence_testing", FIELD_STRING, InventoryHost, recovery.testing)},
    {FIELD("fenced_at", FIELD_TIME, InventoryHost, recovery.fenced_ms)},
    {FIELD("fence_alarm", FIELD_STRING, InventoryHost, recovery.alarm)},
    {FIELD("fence_failure", FIELD_STRING, InventoryHost, recovery.failure)},
    {0},
};

const Field schema_vm[] = {
    {FIELD("cooldown", FIELD_TIME, InventoryVm, cooldown_until_ms)},
    {FIELD("paused_by", FIELD_INT64, InventoryVm, paused_by_id)},
    {FIELD("duplicate", FIELD_BOOL, InventoryVm, duplicate_confirmed)},
    {0},
};

const Field schema_observation[] = {
    {FIELD("state", FIELD_ENUM, Observation, state), .names = vm_state_names},
    {FIELD("incoming", FIELD_BOOL, Observation, incoming)},
    {FIELD("autostart", FIELD_BOOL, Observation, autostart)},
    {0},
};

const Field schema_backoff[] = {
    {FIELD("host", FIELD_STRING, Backoff, host)},
    {FIELD("reason", FIELD_STRING, Backoff, reason)},
    {FIELD("until", FIELD_TIME, Backoff, until_ms)},
    {FIELD("failures", FIELD_INT, Backoff, failures)},
    {0},
};

const Field schema_request[] = {
    {FIELD("id", FIELD_INT64, StartRequest, info.id)},
    {FIELD("state", FIELD_ENUM, StartRequest, info.state), .names = request_state_names},
    {FIELD("host", FIELD_STRING, StartRequest, info.host)},
    {FIELD("detail", FIELD_STRING, StartRequest, info.detail)},
    {FIELD("submitted", FIELD_INT64, StartRequest, info.submitted_wall_ms)},
    {FIELD("ended", FIELD_INT64, StartRequest, info.ended_wall_ms)},
    {FIELD("max_wait_ms", FIELD_INT64, StartRequest, info.max_wait_ms)},
    {FIELD("xml", FIELD_STRING, StartRequest, xml)},
    {FIELD("token", FIELD_STRING, StartRequest, token)},
    {FIELD("own_uuid", FIELD_BOOL, StartRequest, own_uuid)},
    {FIELD("expected_cpu", FIELD_DOUBLE, StartRequest, expected_cpu)},
    {FIELD("expires", FIELD_TIME, StartRequest, expires_ms)},
    {FIELD("failures", FIELD_INT, StartRequest, failures)},
    {0},
};

const Field schema_operation[] = {
    {FIELD("from_uri", FIELD_STRING, Operation, from_uri)},
    {FIELD("to_uri", FIELD_STRING, Operation, to_uri)},
    {FIELD("to_boot_id", FIELD_STRING, Operation, to_boot_id)},
    {FIELD("offline", FIELD_BOOL, Operation, offline)},
    {FIELD("was", FIELD_ENUM, Operation, before.state), .names = domain_states},
    {FIELD("persistent", FIELD_BOOL, Operation, before.persistent)},
    {FIELD("autostart", FIELD_BOOL, Operation, before.autostart)},
    {FIELD("error", FIELD_STRING, Operation, error)},
    {0},
};

const Field schema_protection[] = {
    {FIELD("owner", FIELD_STRING, Protection, owner)},
    {FIELD("boot_id", FIELD_STRING, Protection, boot_id)},
    {FIELD("running", FIELD_BOOL, Protection, running)},
    {FIELD("autostart", FIELD_BOOL, Protection, autostart)},
    {FIELD("stamped", FIELD_BOOL, Protection, stamped)},
    {FIELD("outdated", FIELD_BOOL, Protection, outdated)},
    {FIELD("xml", FIELD_STRING, Protection, xml)},
    {FIELD("problem", FIELD_STRING, Protection, problem)},
    {FIELD("service", FIELD_BOOL, Protection, service)},
    {FIELD("lost", FIELD_BOOL, Protection, lost)},
    {FIELD("due", FIELD_BOOL, Protection, due)},
    {FIELD("lost_from", FIELD_STRING, Protection, lost_from)},
    {FIELD("stale_on", FIELD_STRINGS, Protection, stale_on)},
    {0},
};
