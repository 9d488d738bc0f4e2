/*
 * The readers of outside input, as functions of some bytes. libFuzzer drives them in `make fuzz`,
 * and a unit test replays the files under inputs/. Each returns whether the input was accepted, and
 * aborts if the reader broke a promise.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name; /* also of its folder under inputs/ */
    bool (*read)(const char *bytes, size_t length, GError **error);
} FuzzTarget;

/* Ends with one that has no name. */
extern const FuzzTarget fuzz_targets[];

/* Also sees that a refusal blames the input, in words that can be shown. */
bool fuzz_run(const FuzzTarget *target, const void *bytes, size_t length, GError **error);

/* A folder from site_new(), which is removed when the process exits. */
const char *fuzz_site(void);

bool fuzz_frame(const char *bytes, size_t length, GError **error);
bool fuzz_report(const char *bytes, size_t length, GError **error);
