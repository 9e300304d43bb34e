//! Gives the shared benchmark code the scratch folder that Cargo sets only for benchmarks and tests.

fn main() {
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
    // That is `target/PROFILE/build/PACKAGE/out`, and every folder in a path makes a look-up of it slower.
    println!("cargo::rustc-env=CARGO_TARGET_TMPDIR={}", out.ancestors().nth(4).unwrap().display());
    println!("cargo::rerun-if-changed=build.rs");
}
