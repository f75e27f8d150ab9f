//! The tarball, the OCI image and `cargo install`, each outside the checkout.

use crate::{stdout, tool};
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::process::{Served, Workdir, envoy_path};
use a2a_defend_e2e::project;
use serde_json::Value;
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn assert_guards_a_call(program: &str) {
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    std::os::unix::fs::symlink(envoy_path(), dir.path("envoy")).unwrap();
    let command = |args: &str| {
        let mut command = Command::new(program);
        command.args(args.split(' ')).current_dir(dir.root()).env_clear().env("PATH", dir.root());
        command
    };
    let proxy = Served::start(command("serve --listen 127.0.0.1:0 --upstream").arg(agent.url()));
    let token = stdout(&mut command("token --sub a --resource a2a://server/* --actions a2a.send"));
    let call = Wire::Rpc1.send("hi").with("x-test", "call");
    assert_eq!(proxy.send(&call).reason(), Some("auth.missing_credentials"));
    assert!(agent.find("call").is_none());
    assert_eq!(proxy.send(&call.bearer(token.trim())).text(), MockAgent::ANSWER);
}

#[test]
fn the_tarball_matches_its_checksum_and_guards_a_call() {
    let dir = Workdir::default();
    let name = format!("a2a-defend-{VERSION}-{}-linux", std::env::consts::ARCH);
    let checked =
        stdout(Command::new("sha256sum").args(["-c", "SHA256SUMS"]).current_dir(project("dist")));
    assert!(checked.contains(&format!("{name}.tar.gz: OK")), "{checked}");
    let tarball = project(&format!("dist/{name}.tar.gz"));
    stdout(Command::new("tar").arg("xf").arg(tarball).current_dir(dir.root()));
    assert_guards_a_call(&dir.path(&format!("{name}/a2a-defend")));
}

#[test]
fn the_module_is_under_two_megabytes() {
    let bytes = std::fs::metadata(project("dist/a2a-defend.wasm")).unwrap().len();
    assert!(bytes < 2_000_000, "{bytes}");
}

/// As `extractOCIStandardImage` in Istio reads it.
#[test]
fn the_image_has_the_module_where_istio_looks() {
    let dir = Workdir::default();
    let image = format!(
        "oci-archive:{}",
        project(&format!("dist/a2a-defend-wasm-{VERSION}.oci.tar")).display()
    );
    // Copying verifies every digest.
    stdout(tool("skopeo").args([
        "--insecure-policy",
        "copy",
        &image,
        &format!("dir:{}", dir.path("image")),
    ]));
    let manifest: Value =
        stdout(tool("skopeo").args(["inspect", "--raw", &image])).parse().unwrap();
    let layer = manifest["layers"].as_array().unwrap().last().unwrap();
    assert_eq!(layer["mediaType"], "application/vnd.oci.image.layer.v1.tar+gzip");
    let blob = layer["digest"].as_str().unwrap().replace("sha256:", "image/");
    stdout(Command::new("tar").args(["xzf", &blob, "plugin.wasm"]).current_dir(dir.root()));
    let [packed, built] =
        [dir.root().join("plugin.wasm"), project("dist/a2a-defend.wasm")].map(std::fs::read);
    assert!(packed.unwrap() == built.unwrap());
}

/// It installs the last commit, and builds the module itself.
#[test]
fn cargo_install_from_git_guards_a_call() {
    let dir = Workdir::default();
    stdout(
        Command::new("git")
            .args(["clone", "--quiet", "--bare"])
            .arg(project(""))
            .arg(dir.path("repo")),
    );
    // A copy saves compiling the dependencies again, and leaves the checkout's own build alone.
    let built = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    std::fs::create_dir(dir.path("target")).unwrap();
    stdout(
        Command::new("cp")
            .args(["-a", "release", "wasm", "wasm32-wasip1", &dir.path("target")])
            .current_dir(built),
    );

    let mut install = Command::new(env!("CARGO"));
    install.args([
        "install",
        "--locked",
        "--git",
        &format!("file://{}", dir.path("repo")),
        "a2a-defend-cli",
    ]);
    // Optimising our own native crates once more would only take time.
    for package in ["a2a-defend-cli", "a2a-defend-egress", "a2a-defend-ledger", "a2a-defend"] {
        install.arg(format!("--config=profile.release.package.{package}.opt-level=0"));
    }
    install.args(["--root", &dir.path("")]).current_dir(dir.root());
    stdout(install.env("CARGO_TARGET_DIR", dir.path("target")).env_remove("A2A_DEFEND_WASM"));
    std::fs::remove_dir_all(dir.path("target")).unwrap();
    assert_guards_a_call(&dir.path("bin/a2a-defend"));
}
