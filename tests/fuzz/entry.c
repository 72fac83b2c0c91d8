// libFuzzer's entry point. FUZZ_TARGET names the target.
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *target = getenv("FUZZ_TARGET");
    if (!target || !run_fuzz_target(target, (struct bytes){data, size})) abort();
    return 0;
}
