//! Gives the shared benchmark code the scratch folder that Cargo sets only for benchmarks and tests.

fn main() {
    println!("cargo::rustc-env=CARGO_TARGET_TMPDIR={}", std::env::var("OUT_DIR").unwrap());
    println!("cargo::rerun-if-changed=build.rs");
}
