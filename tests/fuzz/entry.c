/* What libFuzzer calls. FUZZ_TARGET in the environment names the target. */
#include "tests/fuzz/targets.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        if (g_strcmp0(target->name, g_getenv("FUZZ_TARGET")) == 0) {
            fuzz_run(target, bytes, length, NULL);
            return 0;
        }
    }
    g_error("FUZZ_TARGET names no target");
}
