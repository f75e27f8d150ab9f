//! Finds the module that the binary carries: the file that `A2A_DEFEND_WASM` names, as the
//! Makefile gives it, or else a fresh build.

use std::path::PathBuf;
use std::{env, process::Command};

fn main() {
    println!("cargo::rerun-if-env-changed=A2A_DEFEND_WASM");
    let module = env::var_os("A2A_DEFEND_WASM").map_or_else(build_module, PathBuf::from);
    println!("cargo::rustc-env=MODULE_PATH={}", module.display());
}

fn build_module() -> PathBuf {
    let workspace =
        PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("../..");
    for input in ["src", "crates/filter", "build.rs", "Cargo.toml", "Cargo.lock", ".cargo"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    // The outer build locks only its own profile's directory, so a shared target directory is safe.
    let own = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("module");
    let shared = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from);
    let target = shared.filter(|path| path.is_absolute()).unwrap_or(own);
    let status = Command::new(env!("CARGO"))
        .args([
            "build",
            "--locked",
            "--profile=wasm",
            "--target=wasm32-wasip1",
            "--package=a2a-defend-filter",
        ])
        .arg("--target-dir")
        .arg(&target)
        .current_dir(&workspace)
        // These are meant for the native build.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo runs");
    assert!(
        status.success(),
        "the module did not build; it needs `rustup target add wasm32-wasip1`"
    );
    target.join("wasm32-wasip1/wasm/a2a_defend_filter.wasm")
}
