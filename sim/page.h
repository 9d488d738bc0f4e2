/* A study's JSON, with its timeline, as one HTML page that has no script and fetches nothing. */
#pragma once

#include "codec/json.h"

GString *page_write(const char *title, const json_t *comparison);
