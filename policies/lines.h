/* For the Policy hooks that explain: appends a formatted sentence to `lines`. */
#pragma once

#include <glib.h>

#define lines_add(lines, ...) g_ptr_array_add(lines, g_strdup_printf(__VA_ARGS__))
