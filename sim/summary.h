/* Formats a comparison's JSON as text, for both the terminal and the HTML page. */
#pragma once

#include "codec/json.h"

/* Returns one sentence that describes the run. */
char *summary_caption(const json_t *comparison);

/* Returns the answer in a few words, as in "Choose auto". */
char *summary_headline(const json_t *comparison);

typedef struct {
    char *title;
    const char *meaning;
    GStrv cells; /* one for each policy */
    bool *best;  /* likewise; all false if the policies are equal, or neither direction is better */
} SummaryRow;

/* Returns an array of SummaryRow, with one for each figure that applies. */
GArray *summary_rows(const json_t *comparison);
