# The appliance's images. Each target does its own set-up; see docs/appliance.md.

PYTHON ?= python3
OUT ?= build
KEYS ?= $(or $(XDG_CONFIG_HOME),$(HOME)/.config)/archistar
MACHINE ?= zedboard
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/archistar
DEPLOYED := $(CACHE)/yocto/build/tmp/deploy/images/$(MACHINE)
export BITSTREAM

.PHONY: image reference-image image-test format-test crates stages notices tools

image: $(CACHE)/kas/bin/kas notices ## The Yocto image and its update, in build/MACHINE
	scripts/make-keys $(KEYS)
	mkdir -p $(CACHE)/yocto $(OUT)/$(MACHINE)
	KAS_WORK_DIR=$(CACHE)/yocto KAS_MACHINE=$(MACHINE) ARCHISTAR_KEYS=$(abspath $(KEYS)) \
		ARCHISTAR_BITSTREAM=$(abspath $(BITSTREAM)) ARCHISTAR_FIRMWARE=$(abspath $(FIRMWARE)) \
		$< build kas.yml
	cp $(DEPLOYED)/archistar-image-$(MACHINE).rootfs.wic $(OUT)/$(MACHINE)/archistar.img
	cp $(DEPLOYED)/archistar-image-$(MACHINE).rootfs.spdx.json $(OUT)/$(MACHINE)/archistar.spdx.json
	cp $(DEPLOYED)/archistar-update-$(MACHINE).raucb $(OUT)/$(MACHINE)/archistar.raucb
	$(call sign,$(OUT)/$(MACHINE))

reference-image: stages ## The same appliance from Debian's packages, in build/reference
	scripts/make-keys $(KEYS)
	reference/slot $(OUT)/reference $(KEYS)
	reference/card $(OUT)/reference
	$(call sign,$(OUT)/reference)

image-test: stages ## Boot the reference image on QEMU, with keys made for the test
	$(PYTHON) -m pytest -m slow --verbose --capture=no tests

format-test: tools ## Test the stored formats on the board's processor, with the image's libraries
	reference/packages
	reference/cargo test $(addprefix --package archistar-,tags shares index audit)

crates: ## Bring the recipe's list of crates up to date with Cargo.lock
	$(PYTHON) scripts/list_crates.py

# Each stage keeps its result in the cache, and returns at once if that is up to date.
stages: tools notices
	reference/packages
	reference/u-boot
	reference/kernel
	reference/cargo build --package archistar-qkd --package archistar-proxy

notices:
	$(MAKE) -C .. NOTICE-crates.yaml

tools:
	reference/tools

$(CACHE)/kas/bin/kas:
	$(PYTHON) -m venv $(CACHE)/kas
	$(CACHE)/kas/bin/pip install --quiet kas

sign = archistar sign $(1)/archistar.img --key $(KEYS)/image-key \
	$$(test -e $(KEYS)/image-key || echo --new-key)
