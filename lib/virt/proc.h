/* Reads figures from the kernel's text files. Any thread may call. */
#pragma once

#include <stdint.h>

/* The number after the first `label` in a file under `proc`, or -1. */
int64_t proc_number(const char *proc, const char *file, const char *label);
