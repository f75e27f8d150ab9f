//! An Envoy process that cannot outlive us.

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{sleep, timeout};

const HOW_TO_GET: &str = "a2a-defend needs Envoy 1.36 or later. Install it from \
https://www.envoyproxy.io/docs/envoy/latest/start/install, or run `make setup` in the a2a-defend \
checkout, which leaves one in .tools/bin. Then put it on PATH or pass --envoy PATH";

/// Checks that Envoy can be run, before anything else is set up.
pub fn locate(program: Option<PathBuf>) -> Result<PathBuf> {
    let program = program.unwrap_or_else(|| "envoy".into());
    match std::process::Command::new(&program).arg("--version").output() {
        Ok(output) => match version(&String::from_utf8_lossy(&output.stdout)) {
            Some((1, minor @ ..36)) => {
                bail!("{} is Envoy 1.{minor}. {HOW_TO_GET}", program.display())
            }
            _ => Ok(program),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{} was not found. {HOW_TO_GET}", program.display())
        }
        Err(error) => bail!("cannot run {}: {error}. {HOW_TO_GET}", program.display()),
    }
}

/// From `envoy  version: COMMIT/1.40.2/Clean/RELEASE/BoringSSL`.
fn version(output: &str) -> Option<(u32, u32)> {
    let mut numbers = output.split_once("version:")?.1.split('/').nth(1)?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

pub struct Envoy {
    child: Child,
}

impl Envoy {
    /// Call this on the main thread: Linux ties the child to the thread that starts it.
    pub fn start(
        program: &Path,
        bootstrap: &Path,
        workers: Option<u16>,
    ) -> Result<(Self, ChildStdout)> {
        let mut command = Command::new(program);
        command.arg("--config-path").arg(bootstrap);
        // Hot restart would let only one Envoy run on a machine.
        command.args([
            "--disable-hot-restart",
            "--log-level",
            "error",
            "--file-flush-interval-msec",
            "100",
        ]);
        command
            .args(workers.iter().flat_map(|count| ["--concurrency".to_owned(), count.to_string()]));
        // In its own group, Ctrl-C reaches it through us, after we have done our part.
        command.stdin(Stdio::null()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        #[cfg(target_os = "linux")]
        die_with_parent(&mut command);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let access_log = child.stdout.take().context("Envoy has no standard output")?;
        Ok((Self { child }, access_log))
    }

    /// Waits until Envoy takes calls, and returns the address of its first listener.
    pub async fn ready(&mut self, admin_socket: &Path) -> Result<SocketAddr> {
        let listening = async {
            while admin(admin_socket, "/ready")
                .await
                .ok()
                .is_none_or(|state| state.trim() != "LIVE")
            {
                sleep(Duration::from_millis(25)).await;
            }
            let listeners: Value =
                serde_json::from_str(&admin(admin_socket, "/listeners?format=json").await?)?;
            let address = &listeners["listener_statuses"][0]["local_address"]["socket_address"];
            let ip = address["address"].as_str().context("Envoy has no listener")?.parse()?;
            Ok(SocketAddr::new(ip, serde_json::from_value(address["port_value"].clone())?))
        };
        tokio::select! {
            address = timeout(Duration::from_secs(120), listening) => address.context("Envoy did not become ready")?,
            status = self.child.wait() => bail!("Envoy did not start ({}); its reason is above", status?),
        }
    }

    pub async fn exited(&mut self) -> Result<ExitStatus> {
        Ok(self.child.wait().await?)
    }

    /// Lets Envoy flush its log and exit; kills it if it will not.
    pub async fn stop(mut self) -> Result<()> {
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process(pid, Signal::TERM)?;
            if timeout(Duration::from_secs(10), self.child.wait()).await.is_err() {
                self.child.kill().await?;
            }
        }
        Ok(())
    }
}

/// Covers what no handler can: our own SIGKILL or crash.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    use rustix::process::{getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() == Some(parent) { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
        });
    }
}

async fn admin(socket: &Path, path: &str) -> Result<String> {
    let client =
        reqwest::Client::builder().unix_socket(socket).no_proxy().tls_certs_only([]).build()?;
    Ok(client.get(format!("http://admin{path}")).send().await?.text().await?)
}
