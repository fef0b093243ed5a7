SUMMARY = "Archistar's QKD node, S3 gateway and storage node"
DESCRIPTION = "The programs archistar-qkd and archistar-proxy, from the checkout that holds this layer."
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/Apache-2.0;md5=89aea4e17d99a7cacdbeed46a0096b10"

DEPENDS += "openssl"

# nooelint: oelint.vars.fileextrapaths,oelint.vars.outofcontext
FILESEXTRAPATHS:prepend := "${ARCHISTAR_CHECKOUT}:"

SRC_URI = "\
    file://Cargo.lock;subdir=checkout \
    file://Cargo.toml;subdir=checkout \
    file://fpga/driver;subdir=checkout \
    file://fpga/fleet;subdir=checkout \
    file://postproc;subdir=checkout \
    file://proxy;subdir=checkout \
    file://qkd;subdir=checkout \
    file://testbed/fuzz;subdir=checkout \
"

S = "${UNPACKDIR}/checkout"

require archistar-crates.inc

inherit cargo pkgconfig

CARGO_BUILD_FLAGS += "--package archistar-qkd --package archistar-proxy"

# The system's OpenSSL loads providers from its configuration, and is updated with the image.
export OPENSSL_NO_VENDOR = "1"

# `make image` collects the crates' licence texts first.
NOTICES = "${ARCHISTAR_CHECKOUT}/LICENSE ${ARCHISTAR_CHECKOUT}/NOTICE-crates.yaml"

do_install:append() {
    install -D -m 0644 -t ${D}${datadir}/archistar ${NOTICES}
}

FILES:${PN} += "${datadir}/archistar"
