/*
 * Queries on a snapshot, answered in JSON. The daemon runs them on the live cluster and placerctl
 * on a cluster file, so the two cannot disagree. Any thread may call them.
 *
 * `params` are those of the route of the same name (docs/api.md). The snapshot must not be shared,
 * because what-if parameters modify it.
 */
#pragma once

#include "base/error.h"
#include "base/sink.h"
#include "codec/json.h"
#include "planner/planner.h"

#define CONTAINER_HOST_TAG "container-host"

typedef json_t *(*QueryFunc)(Snapshot *snapshot, const json_t *params, GError **error);

json_t *query_vms(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_plan(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_explain(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_place(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_drain(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_maintenance(Snapshot *snapshot, const json_t *params, GError **error);
json_t *query_queue_model(Snapshot *snapshot, const json_t *params, GError **error);

/*
 * query_vms() in two steps, for a caller that streams the text. `uris` has that of each host. It
 * and `sink` may be NULL.
 */
bool query_vms_check(const Snapshot *snapshot, const json_t *params, GError **error);
void query_vms_write(const Snapshot *snapshot, const json_t *params, const char *const *uris,
                     GString *out, Sink *sink);

/* Chooses among the VMs that have CONTAINER_HOST_TAG. */
json_t *query_container(Snapshot *snapshot, const json_t *params, GError **error);

/* Applies `set`, `policy`, `fail` and `drain`. Returns the policy to plan with, or NULL. */
const Policy *what_if_apply(Snapshot *snapshot, const json_t *params, GError **error);

void what_if_drain(Snapshot *snapshot, int host);

/* Fails with ERROR_NOT_FOUND, suggesting the nearest name, if there is no such template. */
const Template *query_find_template(const Settings *settings, const char *name, GError **error);
