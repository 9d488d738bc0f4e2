/* Collects the findings of one of the doctor's checks, as JSON. */
#pragma once

#include "codec/json.h"

typedef enum {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_WARNING,
    FINDING_PROBLEM,
} FindingLevel;

typedef struct {
    json_t *list;
    const char *check;
    int counts[FINDING_PROBLEM + 1];
} Findings;

/* `subject` is NULL for the whole cluster. Every level but FINDING_OK needs `advice`. */
void findings_add(Findings *findings, FindingLevel level, const char *subject, const char *advice,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Adds a FINDING_OK, unless the check has found a warning or a problem. */
void findings_pass(Findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says how many findings were too many to list. */
void findings_end(Findings *findings);
