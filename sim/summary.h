/* A study's JSON as words and rows of text, so that the terminal and the report page say the same.
 */
#pragma once

#include "codec/json.h"

/* One sentence on what was run. */
char *summary_caption(const json_t *comparison);

/* An array of GStrv: the policies' names, then each figure that applies, each behind its title. */
GPtrArray *summary_rows(const json_t *comparison);
