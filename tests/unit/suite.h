/*
 * Each test file ends in SUITE(name, first_test, second_test, ...), which adds it to the one test
 * program. Tests run from the project's root, and virt_init() is called before each.
 */
#pragma once

#include <check.h>
#include <glib.h>
#include <string.h>

void suite_register(const char *name, const TTest *const *tests, size_t count);

#define SUITE(name, ...)                                                                           \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        const TTest *const tests[] = {__VA_ARGS__};                                                \
        suite_register(#name, tests, G_N_ELEMENTS(tests));                                         \
    }

void suite_assert_contains(const char *text, const char *part, const char *file, int line);

#define assert_contains(text, part) suite_assert_contains(text, part, __FILE__, __LINE__)
