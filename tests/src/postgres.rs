//! PostgreSQL behind a gateway.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

use crate::{Port, repository};

/// Set to a server's URL, without a database, it puts every gateway on a new database there.
const VARIABLE: &str = "LOCKGATE_TEST_POSTGRES";

/// A server of a test's own. Dropping it stops it.
#[derive(Debug)]
pub struct Postgres {
    folder: TempDir,
    port: Port,
}

impl Postgres {
    /// Starts a server. With a certificate and its key, in PEM, it takes nothing but TLS.
    pub fn start(tls: Option<(&str, &str)>) -> Self {
        let server = Self { folder: TempDir::new().unwrap(), port: Port::reserve() };
        if let Some((certificate, key)) = tls {
            std::fs::write(server.folder.path().join("server.crt"), certificate).unwrap();
            std::fs::write(server.folder.path().join("server.key"), key).unwrap();
        }
        server.resume();
        server
    }

    /// The URL of a new, empty database.
    pub fn database(&self) -> String {
        new_database(&format!("postgres://lockgate@{}", self.port.address()))
    }

    /// The file of its log.
    pub fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    /// From now on a client must show a certificate from this authority, in PEM.
    pub fn require_certificates_of(&self, authority: &str) {
        self.crash();
        std::fs::write(self.folder.path().join("clients.crt"), authority).unwrap();
        self.resume();
    }

    /// Stops the server without warning.
    pub fn crash(&self) {
        assert!(control("stop", self.folder.path(), 0), "PostgreSQL did not stop");
    }

    /// Ends the server's sessions, and stops it in good order.
    pub fn shut_down(&self) {
        assert!(control("shut-down", self.folder.path(), 0), "PostgreSQL did not stop");
    }

    /// Starts it again, on the same data and port.
    pub fn resume(&self) {
        let started = control("start", self.folder.path(), self.port.address().port());
        assert!(started, "{}", std::fs::read_to_string(self.log()).unwrap_or_default());
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        control("stop", self.folder.path(), 0);
    }
}

/// The URL of a new database, if the whole suite is being run on PostgreSQL.
pub fn suite_database() -> Option<String> {
    std::env::var(VARIABLE).ok().map(|server| new_database(&server))
}

/// Runs SQL, and returns the rows of its answer, a line each.
pub fn psql(database: &str, sql: &str) -> String {
    let mut psql = Command::new(repository().join(".tools/postgres-bin/psql"));
    let output = psql.args(["-XAt", "--dbname", database, "--command", sql]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn new_database(server: &str) -> String {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
    psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
    format!("{server}/{name}")
}

fn control(action: &str, folder: &Path, port: u16) -> bool {
    let mut script = Command::new(repository().join("tests/tools/postgres"));
    script.arg(action).arg(folder).arg(port.to_string()).status().is_ok_and(|it| it.success())
}
