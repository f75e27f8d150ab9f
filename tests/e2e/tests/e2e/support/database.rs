//! Both of the ledger's engines, and direct access to them for tampering.

use a2a_defend_e2e::ledger::Ledger;
use a2a_defend_e2e::process::{Process, Workdir, free_address, run};
use a2a_defend_e2e::project;
use rustix::process::{Signal, geteuid};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub struct Postgres {
    process: Process,
    port: u16,
    _dir: Workdir,
}

impl Postgres {
    pub fn start() -> Self {
        let (dir, port) = (Workdir::default(), free_address().port());
        std::fs::set_permissions(dir.root(), std::fs::Permissions::from_mode(0o777)).unwrap();
        let server = project(".tools/bin/postgres")
            .canonicalize()
            .expect("`make test` finds or installs PostgreSQL");
        let command = |name| {
            const NOBODY: u32 = 65534;
            let mut command = Command::new(server.with_file_name(name));
            // It refuses to run as root.
            if geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            command.current_dir(dir.root()).args(["-D", "data"]);
            command
        };
        let created = run(command("initdb").args([
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]));
        assert_eq!(created.status, 0, "{created:?}");
        let mut process = Process::start(command("postgres").args([
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            &port.to_string(),
        ]));
        process.wait_until(|process| {
            process.stderr().contains("ready to accept connections").then_some(())
        });
        Self { process, port, _dir: dir }
    }

    /// A ledger in a new database.
    pub fn ledger(&self) -> Ledger {
        let (url, name) = (
            format!("postgres://postgres@127.0.0.1:{}", self.port),
            format!("ledger_{}", fastrand::u32(..)),
        );
        execute(&format!("{url}/postgres"), &format!("CREATE DATABASE {name}"));
        Ledger { database: format!("{url}/{name}"), ..Ledger::sqlite() }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike SIGTERM, this does not wait for clients.
        self.process.signal(Signal::INT);
        self.process.wait();
    }
}

/// Runs `test` on a new ledger in each engine.
pub fn with_each_engine(test: impl Fn(Ledger)) {
    test(Ledger::sqlite());
    let postgres = Postgres::start();
    test(postgres.ledger());
}

pub fn execute(database: &str, sql: &str) {
    sqlx::any::install_default_drivers();
    let url = if database.contains("://") {
        database.to_owned()
    } else {
        format!("sqlite://{}", database.replace(' ', "%20").replace('?', "%3F"))
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        connection.execute(AssertSqlSafe(sql.to_owned())).await.unwrap();
        connection.close().await.unwrap();
    });
}
