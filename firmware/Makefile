# The detector unit's firmware. See docs/firmware.md.

BUILD ?= build
BOARD ?= nucleo_h743zi
CROSS ?= arm-none-eabi-

LOGIC := $(wildcard logic/*.c)
HEADERS := $(wildcard include/detector/*.h tests/*.h) Makefile
CHECKS := $(LOGIC) tests/checks.c tests/fake_board.c tests/fake_tagger.c
FLAGS := -std=c11 -g -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla -Werror
HOST_FLAGS := $(FLAGS) -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
# Without a C library there is no heap, and no function may need much stack.
CORTEX_FLAGS := $(FLAGS) -O2 -mcpu=cortex-m7 -mthumb -ffreestanding -nostdlib -Wstack-usage=256

.PHONY: help test test-host test-cortex-m zephyr twister clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

test: test-host test-cortex-m ## Both of the next two

test-host: $(BUILD)/checks ## Test the logic here, with sanitizers
	$<

test-cortex-m: $(BUILD)/checks.elf ## Test it on QEMU's Cortex-M7
	qemu-system-arm -M mps2-an500 -nic none -display none -serial none -monitor none \
		-semihosting -kernel $<

zephyr: ## Build the application in a west workspace (never yet run)
	west build --board $(BOARD) --build-dir $(BUILD)/$(BOARD) .

twister: ## Build it and test the logic under Zephyr (never yet run)
	west twister --integration --testsuite-root . --outdir $(BUILD)/twister

clean: ## Remove all that was built
	rm -rf $(BUILD)

$(BUILD)/checks: $(CHECKS) tests/script.c tests/on_host.c $(HEADERS) | $(BUILD)
	$(CC) $(HOST_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/fuzz: $(LOGIC) tests/script.c tests/fake_board.c tests/fake_tagger.c $(HEADERS) | $(BUILD)
	clang $(HOST_FLAGS) -fsanitize=fuzzer -o $@ $(filter %.c,$^)

$(BUILD)/emulated_unit: $(LOGIC) tests/emulated_unit.c tests/fake_tagger.c $(HEADERS) | $(BUILD)
	$(CC) $(HOST_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/checks.elf: $(CHECKS) tests/on_cortex_m.c tests/cortex_m.ld $(HEADERS) | $(BUILD)
	$(CROSS)gcc $(CORTEX_FLAGS) -T tests/cortex_m.ld -o $@ $(filter %.c,$^) -lgcc

$(BUILD):
	mkdir -p $@
