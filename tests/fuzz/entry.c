/* libFuzzer's entry points. FUZZ_TARGET in the environment names the target. */
#include "tests/fuzz/targets.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);

/* Weak, because the unit tests link this file without libFuzzer. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

/* GLib's fatal errors end in SIGTRAP, on which libFuzzer would not save the input. */
static void on_trap(int number G_GNUC_UNUSED)
{
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    signal(SIGTRAP, on_trap);
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        if (g_strcmp0(target->name, g_getenv("FUZZ_TARGET")) == 0) {
            fuzz_run(target, bytes, length, NULL);
            return 0;
        }
    }
    g_error("FUZZ_TARGET names no target");
}

/* Random bytes seldom form valid syntax, so half of the mutations make a number extreme. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    g_auto(GStrv) extremes =
        g_strsplit("0 1 -1 0.000001 1e-300 1e300 100 65536 8000000 2147483647 4294967296 "
                   "9007199254740993 9223372036854775807",
                   " ", 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const char *extreme = extremes[g_rand_int(random) % g_strv_length(extremes)];
    size_t start = length ? g_rand_int(random) % length : 0;
    while (start < length && !g_ascii_isdigit(bytes[start]))
        start++;
    size_t end = start, size = strlen(extreme);
    while (end < length && (g_ascii_isdigit(bytes[end]) || bytes[end] == '.'))
        end++;
    if (start == end || length + size > room || g_rand_boolean(random))
        return LLVMFuzzerMutate(bytes, length, room);
    memmove(bytes + start + size, bytes + end, length - end);
    for (size_t i = 0; i < size; i++)
        bytes[start + i] = extreme[i];
    return length - (end - start) + size;
}
