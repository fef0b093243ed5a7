/* Drives a unit by a script of any bytes, and aborts if it breaks a promise. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include <stddef.h>
#include <stdint.h>

/* It has the name that libFuzzer calls. */
int LLVMFuzzerTestOneInput(const uint8_t *script, size_t length);

#endif
