/*
 * Converts a plan to JSON, and that JSON to text, so that a daemon's reply and an offline plan
 * print alike. Thread-safe.
 *
 *     {"policy": "balance",
 *      "actions": [{"type", "vm", "uuid", "from", "to", "host", "cause", "batch", "reason"}],
 *      "unresolved": [{"kind", "subject", "reason"}],
 *      "warnings": ["..."],
 *      "failover": {"wanted": 1, "room": 1},
 *      "hosts": [{"name", "state", "before": {"cpu", "memory", "network", "allocated"}, "after"}]}
 *
 * An action has only the keys of its kind, and a host only the resources that count on it.
 */
#pragma once

#include <jansson.h>

#include "model/plan.h"

/* Loads are rounded to four places. */
json_t *plan_to_json(const Plan *plan);

/* Printable lines, for the caller to free. Missing keys are taken as empty. */
char *plan_json_to_text(const json_t *plan);
