#include <stdio.h>
#include <stdlib.h>

#include "checks.h"
#include "script.h"

static void print(const char *text)
{
    fputs(text, stdout);
}

/* `make fuzz` chooses them better. */
static void run_random_scripts(void)
{
    uint8_t script[200];

    for (int round = 0; round < 100; round++) {
        for (size_t index = 0; index < sizeof script; index++) {
            script[index] = (uint8_t)rand();
        }
        LLVMFuzzerTestOneInput(script, sizeof script);
    }
}

int main(void)
{
    run_random_scripts();
    return run_checks(print) != 0;
}
