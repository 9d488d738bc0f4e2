/* Sizes, rates, durations and shares as text. A parse error is ERROR_INVALID, never a guess. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KIB (INT64_C(1) << 10)
#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define TIB (INT64_C(1) << 40)
#define PIB (INT64_C(1) << 50)

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* Times after and before every real one. A real time minus LONG_AGO does not overflow. */
#define NEVER INT64_MAX
#define LONG_AGO (INT64_MIN / 2)

bool units_parse_size(const char *text, int64_t *bytes, GError **error);       /* 8GiB, 8 GB */
bool units_parse_rate(const char *text, int64_t *bytes_per_s, GError **error); /* 125MiB/s */
bool units_parse_duration(const char *text, int64_t *ms, GError **error);      /* 10s, 1h30m */
bool units_parse_share(const char *text, double *share, GError **error);       /* 0.8, 80% */
bool units_parse_ratio(const char *text, double *ratio, GError **error);       /* 1.5, 150% */
bool units_parse_number(const char *text, double *number, GError **error);     /* -2.5, 1e-3 */

/* Returned by value, so that `units_size(n).text` can be passed as an argument. */
typedef struct {
    char text[32];
} UnitText;

/* Rounded for display: "1.5 GiB", "125 MiB/s", "2m 5s", "83%". */
UnitText units_size(int64_t bytes);
UnitText units_rate(int64_t bytes_per_s);
UnitText units_duration(int64_t ms);
UnitText units_share(double share);

/* The shortest forms that parse back to exactly the same value: "1536MiB", "90s", "0.1". */
UnitText units_exact_size(int64_t bytes);
UnitText units_exact_rate(int64_t bytes_per_s);
UnitText units_exact_duration(int64_t ms);
UnitText units_exact_number(double number);
