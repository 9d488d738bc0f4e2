/* Renders a comparison's JSON, with its timeline, as a self-contained HTML page with no script. */
#pragma once

#include "codec/json.h"

GString *page_write(const char *title, const json_t *comparison);
