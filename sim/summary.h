/* Formats a comparison's JSON as text, for both the terminal and the HTML page. */
#pragma once

#include "codec/json.h"

/* Returns one sentence that describes the run. */
char *summary_caption(const json_t *comparison);

/* Returns rows of GStrv, each led by its title: the policies, then each figure that applies. */
GPtrArray *summary_rows(const json_t *comparison);
