/*
 * Wraps each reader of outside input as a function of bytes. libFuzzer drives them in `make fuzz`,
 * and a unit test replays the files under inputs/. Each returns whether the input was accepted, and
 * aborts if the reader broke an invariant.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name; /* also of its folder under inputs/ */
    bool (*read)(const char *bytes, size_t length, GError **error);
} FuzzTarget;

/* Ends with a target whose name is NULL. */
extern const FuzzTarget fuzz_targets[];

/* Also checks that a refusal is a usage error, with a printable message. */
bool fuzz_run(const FuzzTarget *target, const void *bytes, size_t length, GError **error);

/* A folder from site_new(), which is removed when the process exits. */
const char *fuzz_site(void);

bool fuzz_frame(const char *bytes, size_t length, GError **error);
bool fuzz_report(const char *bytes, size_t length, GError **error);
