/* The M/M/n figures that `placerctl queue` prints under its requests. */
#pragma once

#include "codec/json.h"

/* `model` is what query_queue_model() gives. */
void queue_model_print(const json_t *model);
