//! The build script of each crate with a NEON kernel. Those are in C, because Rust's intrinsics
//! are unstable on 32-bit ARM.

fn main() {
    const SOURCE: &str = "src/kernel/neon.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    let mut build = cc::Build::new();
    match std::env::var("CARGO_CFG_TARGET_ARCH").as_deref() {
        Ok("arm") => build.flag("-mfpu=neon"),
        Ok("aarch64") => &mut build,
        _ => return,
    };
    build.file(SOURCE).compile(concat!(env!("CARGO_PKG_NAME"), "-neon"));
}
