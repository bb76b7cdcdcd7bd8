//! The real binary, in a folder of its own.

mod setup;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
pub use setup::{Setup, secret};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{Agent, Mock, Output, Person, built, eventually, soon, string};

/// Names a `lockgate` to test in place of the one that was built with the tests.
const BINARY: &str = "LOCKGATE_TEST_BINARY";
const LOG: &str = "stderr.log";
const UNTIL_FOLDED: &str = "SET statement_timeout = '60s'; DO $$
    DECLARE latest bigint := (SELECT max(id) FROM pending);
    BEGIN WHILE EXISTS (SELECT FROM pending WHERE id <= latest) LOOP PERFORM pg_sleep(0.01); END LOOP;
    END $$";
const RECORDS: &str = "SELECT line FROM records ORDER BY seq";

/// A gateway. Dropping it kills it, and shows its log if the test is failing.
#[derive(Debug)]
pub struct Gate {
    process: Option<Child>,
    setup: Setup,
}

impl Gate {
    /// Starts a gateway with `policy`, before a [`Mock::modern`] named `pay`.
    pub async fn start(policy: &str) -> Self {
        Self::setup().policy(policy).server("pay", Mock::modern()).start().await
    }

    /// The same on SQLite, whichever database the suite runs on, for a test of the store's files.
    pub async fn on_sqlite(policy: &str) -> Self {
        Self::setup().sqlite().policy(policy).server("pay", Mock::modern()).start().await
    }

    /// Begins to describe a gateway.
    pub fn setup() -> Setup {
        Setup::new()
    }

    /// A modern client on `/mcp`, with that key.
    pub fn agent(&self, key: &str) -> Agent {
        Agent::new(&self.url("/mcp")).bearer(&secret(key))
    }

    /// A caller of the admin API, with that key.
    pub fn person(&self, key: &str) -> Person {
        Person { url: self.admin_url(""), secret: secret(key) }
    }

    /// The mock with that name.
    pub fn server(&self, name: &str) -> &Mock {
        &self.setup.servers[name]
    }

    /// Runs a command of `lockgate` with that key.
    pub async fn cli(&self, key: &str, args: &[&str]) -> Output {
        Output::of(self.command(key).args(args), "").await
    }

    /// `lockgate` in the gateway's folder, with that key as an agent's and as a person's.
    pub fn command(&self, key: &str) -> Command {
        with_key(self.lockgate(&[]), key)
    }

    /// The same, started as the gateway is, for a command that opens the store.
    pub fn command_under_wrapper(&self, key: &str) -> Command {
        with_key(self.lockgate(&self.setup.wrapper), key)
    }

    /// A URL on the agents' listener.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.setup.agents.address())
    }

    /// A URL on the admin listener.
    pub fn admin_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.setup.admin.address())
    }

    /// A path in the gateway's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.setup.path(name)
    }

    /// Writes a file in the gateway's folder, such as `policy.toml` for the next start.
    pub fn write(&self, name: &str, text: &str) {
        self.setup.write(name, text);
    }

    /// Puts a copy of a file or a folder in the place of another.
    pub fn copy(&self, from: &str, to: &str) {
        fs::remove_dir_all(self.path(to)).ok();
        let mut copy = std::process::Command::new("cp");
        assert!(
            copy.arg("-a").args([from, to].map(|it| self.path(it))).status().unwrap().success()
        );
    }

    /// Merges TOML into the config, for the next start.
    pub fn configure(&mut self, toml: &str) {
        self.setup.configure(toml);
    }

    /// Crashes the gateway, and starts it again on the same ports.
    pub async fn kill_and_restart(&mut self) {
        self.kill().await;
        self.end_leases();
        self.restart().await;
    }

    /// Starts a gateway that is not running, and crashes it after that long, ready or not.
    pub async fn kill_while_starting(&mut self, after: Duration) {
        self.spawn();
        tokio::time::sleep(after).await;
        self.kill().await;
    }

    /// Ends the gateway with SIGKILL.
    pub async fn kill(&mut self) {
        self.process.take().expect("the gateway is not running").kill().await.unwrap();
    }

    /// Ends the gateway with SIGTERM, which it must take well.
    pub async fn stop(&mut self) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), Signal::TERM).unwrap();
        let status = soon("the gateway's end", self.process.take().unwrap().wait()).await.unwrap();
        assert!(status.success(), "the gateway ended with {status}");
    }

    /// Starts a gateway that is not running.
    pub async fn restart(&mut self) {
        assert!(self.try_restart().await, "the gateway did not start");
    }

    /// The same, and returns whether it has started.
    pub async fn try_restart(&mut self) -> bool {
        let mut lines = BufReader::new(self.spawn().stdout.as_mut().unwrap()).lines();
        for listener in ["agents: ", "admin: "] {
            let line = soon("the gateway's start", lines.next_line()).await.unwrap();
            if !line.is_some_and(|it| it.starts_with(listener)) {
                self.kill().await;
                return false;
            }
        }
        true
    }

    /// Starts a gateway that must refuse to serve, and gives what it said.
    pub async fn refusal_to_start(&self) -> String {
        Output::of(self.lockgate(&self.setup.wrapper).arg("serve"), "").await.failure()
    }

    /// The gateway's process id.
    pub fn pid(&self) -> u32 {
        self.process.as_ref().and_then(Child::id).expect("the gateway is not running")
    }

    /// All that the gateway has logged, over all its starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path(LOG)).unwrap_or_default()).into()
    }

    /// Waits until the log holds `text`.
    pub async fn logged(&self, text: &str) {
        let what = format!("{text:?} in the log");
        eventually(&what, async || self.log().contains(text).then_some(())).await;
    }

    /// The file of the store.
    pub fn store(&self) -> PathBuf {
        self.path("data/lockgate.db")
    }

    /// Changes the store behind the gateway's back.
    pub fn sql(&self, statements: &str) {
        match self.folded_database() {
            Some(database) => drop(crate::psql(database, statements)),
            None => Connection::open(self.store()).unwrap().execute_batch(statements).unwrap(),
        }
    }

    /// How many of `rows` the store has, such as `votes WHERE actor = 'key:lead'`.
    pub fn count(&self, rows: &str) -> i64 {
        let sql = format!("SELECT count(*) FROM {rows}");
        match self.folded_database() {
            Some(database) => crate::psql(database, &sql).trim().parse().unwrap(),
            None => {
                Connection::open(self.store()).unwrap().query_row(&sql, [], |it| it.get(0)).unwrap()
            }
        }
    }

    /// The committed audit records whose event begins with `event`, such as `call.`.
    pub fn records(&self, event: &str) -> Vec<Value> {
        let Some(database) = self.folded_database() else {
            return Self::records_in(&self.store(), event);
        };
        matching(crate::psql(database, RECORDS).lines().map(str::to_owned), event)
    }

    /// The same, for a hook that cannot borrow the gate.
    pub fn records_in(store: &Path, event: &str) -> Vec<Value> {
        let store = Connection::open_with_flags(store, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let mut query = store.prepare(RECORDS).unwrap();
        let lines = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
        matching(lines.map(Result::unwrap), event)
    }

    /// Waits for the `nth` such record, counting from 1. An answer may overtake `call.ended`.
    pub async fn recorded(&self, event: &str, nth: usize) -> Value {
        let what = format!("record {nth} of {event}");
        eventually(&what, async || self.records(event).into_iter().nth(nth - 1)).await
    }

    /// The events of one call, in order.
    pub fn events(&self, call: &str) -> Vec<String> {
        let records = self.records("call.").into_iter().filter(|record| record["call"] == call);
        records.map(|record| string(&record["event"])).collect()
    }

    fn spawn(&mut self) -> &mut Child {
        assert!(self.process.is_none(), "the gateway is running");
        let log = File::options().create(true).append(true).open(self.path(LOG)).unwrap();
        let mut command = self.lockgate(&self.setup.wrapper);
        command.arg("serve").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        self.process.insert(command.spawn().unwrap())
    }

    /// The PostgreSQL database, once a gateway that runs has given all that was pending its place.
    fn folded_database(&self) -> Option<&str> {
        let database = self.setup.database()?;
        if self.process.is_some() {
            crate::psql(database, UNTIL_FOLDED);
        }
        Some(database)
    }

    /// Spares the wait for a dead replica's lease to lapse.
    fn end_leases(&self) {
        if self.setup.database().is_some() {
            self.sql("DELETE FROM leases");
        }
    }

    fn lockgate(&self, wrapper: &[String]) -> Command {
        let binary = std::env::var_os(BINARY).map_or_else(|| built("lockgate"), PathBuf::from);
        let mut words = wrapper.iter().map(PathBuf::from).chain([binary]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.current_dir(self.path("")).kill_on_drop(true).env_clear();
        command.env("HOME", self.path("")).envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        command.envs(&self.setup.environment);
        command
    }
}

fn with_key(mut command: Command, key: &str) -> Command {
    command.env("LOCKGATE_KEY", secret(key)).env("LOCKGATE_ADMIN_KEY", secret(key));
    command
}

fn matching(lines: impl Iterator<Item = String>, event: &str) -> Vec<Value> {
    let records = lines.map(|line| crate::http::parse(&line));
    records.filter(|record| string(&record["event"]).starts_with(event)).collect()
}

impl Drop for Gate {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The gateway's log:\n{}", self.log());
        }
    }
}
