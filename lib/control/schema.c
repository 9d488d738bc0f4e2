#include "control/schema.h"

static const char *const power_states[] = {"on", "stopping", "off", "waking", NULL};
static const char *const request_states[] = {"waiting", "starting",  "started",
                                             "failed",  "cancelled", NULL};
static const char *const action_types[] = {"migrate", "start", "power_on", "power_off", NULL};
static const char *const causes[] = {"drain",   "rule",   "overload", "placement", "failover",
                                     "balance", "energy", "operator", NULL};

/* A task that has ended has no record. */
static const char *const stages[] = {"proposed", "queued",  "checking",  "running",
                                     "aborting", "unknown", "finishing", NULL};
static const char *const presences[] = {"unreachable", "absent",  "stopped",
                                        "paused",      "running", NULL};

const StoredField schema_control[] = {
    {"paused", STORED_BOOL, offsetof(Controller, paused), NULL},
    {"pause_reason", STORED_TEXT, offsetof(Controller, pause_reason), NULL},
    {"last_id", STORED_INT64, offsetof(Controller, last_id), NULL},
    {"last_plan_id", STORED_INT64, offsetof(Controller, last_plan_id), NULL},
    {"used_joules", STORED_DOUBLE, offsetof(Controller, energy.used_joules), NULL},
    {"saved_joules", STORED_DOUBLE, offsetof(Controller, energy.saved_joules), NULL},
    {0},
};

const StoredField schema_host[] = {
    {"drained", STORED_BOOL, offsetof(Node, drained), NULL},
    {"expected", STORED_BOOL, offsetof(Node, expected), NULL},
    {"silence_accepted", STORED_BOOL, offsetof(Node, silence_accepted), NULL},
    {"drain_stopped", STORED_BOOL, offsetof(Node, drain_stopped), NULL},
    {"power", STORED_ENUM, offsetof(Node, power.state), power_states},
    {"since", STORED_TIME, offsetof(Node, power.since_ms), NULL},
    {"slept", STORED_TIME, offsetof(Node, power.slept_ms), NULL},
    {"timeout", STORED_TIME, offsetof(Node, power.timeout_ms), NULL},
    {"barred", STORED_TIME, offsetof(Node, power.barred_ms), NULL},
    {"barred_because", STORED_TEXT, offsetof(Node, power.barred_because), NULL},
    {"proved_path", STORED_TEXT, offsetof(Node, power.proved_path), NULL},
    {"proved_host", STORED_TEXT, offsetof(Node, power.proved_host), NULL},
    {"boot_id", STORED_TEXT, offsetof(Node, power.boot_id), NULL},
    {"off_path", STORED_TEXT, offsetof(Node, power.off_path), NULL},
    {"late_guests", STORED_TEXTS, offsetof(Node, power.late_guests), NULL},
    {"false_offs", STORED_INT, offsetof(Node, power.false_offs), NULL},
    {"timeout_alarm", STORED_TEXT, offsetof(Node, power.timeout_alarm), NULL},
    {"alarm_until", STORED_TIME, offsetof(Node, power.alarm_until_ms), NULL},
    {0},
};

const StoredField schema_guest[] = {
    {"cooldown", STORED_TIME, offsetof(Guest, cooldown_ms), NULL},
    {"paused_by", STORED_INT64, offsetof(Guest, paused_by_id), NULL},
    {"duplicate", STORED_BOOL, offsetof(Guest, twin_confirmed), NULL},
    {0},
};

const StoredField schema_sighting[] = {
    {"state", STORED_ENUM, offsetof(Sighting, state), vm_state_names},
    {"incoming", STORED_BOOL, offsetof(Sighting, incoming), NULL},
    {"autostart", STORED_BOOL, offsetof(Sighting, autostart), NULL},
    {0},
};

const StoredField schema_backoff[] = {
    {"host", STORED_TEXT, offsetof(Backoff, host), NULL},
    {"reason", STORED_TEXT, offsetof(Backoff, reason), NULL},
    {"until", STORED_TIME, offsetof(Backoff, until_ms), NULL},
    {"failures", STORED_INT, offsetof(Backoff, failures), NULL},
    {0},
};

const StoredField schema_request[] = {
    {"id", STORED_INT64, offsetof(Ticket, request.id), NULL},
    {"state", STORED_ENUM, offsetof(Ticket, request.state), request_states},
    {"host", STORED_TEXT, offsetof(Ticket, request.host), NULL},
    {"detail", STORED_TEXT, offsetof(Ticket, request.detail), NULL},
    {"submitted", STORED_INT64, offsetof(Ticket, request.submitted_wall_ms), NULL},
    {"ended", STORED_INT64, offsetof(Ticket, request.ended_wall_ms), NULL},
    {"max_wait_ms", STORED_INT64, offsetof(Ticket, request.max_wait_ms), NULL},
    {"xml", STORED_TEXT, offsetof(Ticket, xml), NULL},
    {"token", STORED_TEXT, offsetof(Ticket, token), NULL},
    {"own_uuid", STORED_BOOL, offsetof(Ticket, own_uuid), NULL},
    {"expected_cpu", STORED_DOUBLE, offsetof(Ticket, expected_cpu), NULL},
    {"expires", STORED_TIME, offsetof(Ticket, expires_ms), NULL},
    {"failures", STORED_INT, offsetof(Ticket, failures), NULL},
    {0},
};

const StoredField schema_task[] = {
    {"id", STORED_INT64, offsetof(Task, op.id), NULL},
    {"batch", STORED_INT64, offsetof(Task, op.batch_id), NULL},
    {"plan", STORED_INT64, offsetof(Task, op.plan_id), NULL},
    {"type", STORED_ENUM, offsetof(Task, op.type), action_types},
    {"cause", STORED_ENUM, offsetof(Task, op.cause), causes},
    {"stage", STORED_ENUM, offsetof(Task, op.stage), stages},
    {"vm", STORED_TEXT, offsetof(Task, op.vm), NULL},
    {"vm_key", STORED_TEXT, offsetof(Task, op.vm_key), NULL},
    {"from", STORED_TEXT, offsetof(Task, op.from), NULL},
    {"to", STORED_TEXT, offsetof(Task, op.to), NULL},
    {"from_uri", STORED_TEXT, offsetof(Task, from_uri), NULL},
    {"to_uri", STORED_TEXT, offsetof(Task, to_uri), NULL},
    {"reason", STORED_TEXT, offsetof(Task, op.reason), NULL},
    {"detail", STORED_TEXT, offsetof(Task, op.detail), NULL},
    {"created", STORED_INT64, offsetof(Task, op.created_wall_ms), NULL},
    {"started", STORED_INT64, offsetof(Task, op.started_wall_ms), NULL},
    {"offline", STORED_BOOL, offsetof(Task, offline), NULL},
    {"test", STORED_BOOL, offsetof(Task, test), NULL},
    {"was", STORED_ENUM, offsetof(Task, before.state), presences},
    {"persistent", STORED_BOOL, offsetof(Task, before.persistent), NULL},
    {"autostart", STORED_BOOL, offsetof(Task, before.autostart), NULL},
    {"deadline", STORED_TIME, offsetof(Task, deadline_ms), NULL},
    {"cancelled", STORED_BOOL, offsetof(Task, cancelled), NULL},
    {"overdue", STORED_BOOL, offsetof(Task, overdue), NULL},
    {"error", STORED_TEXT, offsetof(Task, error), NULL},
    {0},
};
