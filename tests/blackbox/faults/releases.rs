//! The stores and bundles of each release, in `tests/releases`, which every later one must open.
//!
//! A kept folder never changes, and holds all that its store depends on. Whatever lapses in it does
//! so after 100 years. `tests/releases/keep` adds this release's.

use std::fs;
use std::path::{Path, PathBuf};

use lockgate_tests::{Agent, Answer, Gate, Mock, Output, Setup, Tool, Value};
use lockgate_tests::{each, json, repository, string, suite_database};
use tokio::process::Command;

const POLICY: &str = r#"default = "allow"

[[rule]]
name = "refunds"
tools = ["pay/refund"]
effect = "ask"
expires = "100years"
grants = ["100years"]

[[rule]]
name = "big refunds"
tools = ["pay/refund"]
when = "args.cents > 1000"
effect = "ask"
expires = "100years"
quorum = 2

[[rule]]
name = "the web is untrusted"
tools = ["pay/fetch"]
label = ["untrusted"]
once = "100years"

[[rule]]
name = "no mail after the web"
tools = ["pay/send"]
when = "'untrusted' in run.labels"
effect = "deny"

[[budget]]
name = "one order"
tools = ["pay/order"]
limit = 1
window = "100years"
"#;
const TOOLS: [&str; 7] = ["echo", "refund", "fetch", "send", "order", "block", "changing"];
/// What is kept of a gateway's folder, besides its store.
const FILES: [&str; 6] = [
    "policy.toml",
    "facts.json",
    "bundle/records.jsonl",
    "bundle/payloads.jsonl",
    "bundle/checkpoint",
    "bundle/key",
];
const DUMP: &str = "store.sql";
/// Kept dumps are sealed under this secret.
const SECRET: &str = "secret = 'the-secret-of-every-kept-dump-0123456789'";

/// A form in which a store is kept. A release has a folder for each.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Sqlite,
    Postgres,
    Backup,
}

impl Form {
    fn folder(self) -> PathBuf {
        let suffix = match self {
            Self::Sqlite => "",
            Self::Postgres => "-postgres",
            Self::Backup => "-backup",
        };
        kept().join(format!("{}{suffix}", env!("CARGO_PKG_VERSION")))
    }

    fn files(self) -> &'static [&'static str] {
        match self {
            Self::Sqlite => &["data/lockgate.db", "data/secret"],
            Self::Postgres => &[DUMP],
            Self::Backup => &["backup/store.backup", "backup/secret"],
        }
    }

    fn releases(self) -> Vec<PathBuf> {
        let entries = fs::read_dir(kept()).unwrap().map(|entry| entry.unwrap().path());
        let releases: Vec<_> = entries.filter(|path| path.join(self.files()[0]).exists()).collect();
        assert!(!releases.is_empty(), "run tests/releases/keep");
        releases
    }

    fn copy(self, from: &Path, to: &Path) {
        for file in FILES.iter().chain(self.files()) {
            fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
            fs::write(to.join(file), fs::read(from.join(file)).unwrap()).unwrap();
        }
    }
}

#[tokio::test]
async fn the_store_and_the_bundle_of_every_release_open() {
    let form = if suite_database().is_some() { Form::Postgres } else { Form::Sqlite };
    for release in form.releases() {
        open(form, &release).await;
    }
}

#[tokio::test]
async fn the_backup_of_every_release_is_restored() {
    for release in Form::Backup.releases() {
        open(Form::Backup, &release).await;
    }
}

#[tokio::test]
async fn this_release_makes_a_store_to_keep() {
    let Some(database) = suite_database() else {
        return keep(Form::Sqlite, &make().await).await;
    };
    let gate = fill(Gate::setup().postgres(&database).config(SECRET)).await;
    let dump = postgres("pg_dump", &database, &["--no-owner", "--no-privileges"]).await;
    // Older versions of psql do not know the commands that fence a dump.
    let is_fence = |line: &str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
    let dump: String = dump.split_inclusive('\n').filter(|line| !is_fence(line)).collect();
    gate.write(DUMP, &dump);
    keep(Form::Postgres, &gate).await;
}

#[tokio::test]
async fn this_release_makes_a_backup_to_keep() {
    let gate = make().await;
    run(&gate, "backup backup").await;
    keep(Form::Backup, &gate).await;
}

async fn keep(form: Form, gate: &Gate) {
    open(form, &gate.path("")).await;
    if std::env::var_os("LOCKGATE_TEST_KEEP").is_some() {
        form.copy(&gate.path(""), &form.folder());
    }
}

/// A stopped gateway with something of everything in its store, which is all in one SQLite file.
pub(super) async fn make() -> Gate {
    let gate = fill(Gate::setup().sqlite()).await;
    gate.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    gate
}

async fn fill(setup: Setup) -> Gate {
    let setup = setup.policy(POLICY).server("pay", pay("As it was"));
    let mut gate = setup.config("waiting.task_ttl = '100years'").start().await;
    let (agent, lead) = (gate.agent("ci").in_run("job"), gate.person("lead"));
    let started = |nth: usize| string(&gate.records("call.started")[nth]["call"]);

    call(&agent, "echo", json!({"say": "kept"})).await.text();
    call(&agent, "echo", json!({"say": "erased"})).await.text();
    let _cut_off = agent.begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    let mut facts = json!({"kept": started(0), "erased": started(1), "unknown": started(2)});
    gate.server("pay").set_tools(tools("As it is now"));
    gate.kill_and_restart().await;
    run(&gate, &format!("audit erase --call {}", string(&facts["erased"]))).await;

    call(&agent, "fetch", json!({})).await.text();
    call(&agent, "order", json!({})).await.text();
    for (name, cents) in [("held", 1), ("approved", 2), ("half approved", 2000)] {
        facts[name] = refund(&agent, cents).await.held().into();
    }
    lead.approve(&string(&facts["approved"])).await;
    lead.approve(&string(&facts["half approved"])).await;
    facts["task"] = refund(&agent.with_tasks(), 3).await.task().into();
    let granted = refund(&gate.agent("bot").in_run("job"), 4).await.held();
    gate.cli("lead", &["approvals", "approve", &granted, "--grant", "100years"]).await.ok();

    for name in ["live", "revoked", "stopped"] {
        facts[name] = run(&gate, &format!("keys create {name} --role agent")).await.trim().into();
    }
    for command in ["keys revoke revoked", "stop --principal stopped", "audit rotate"] {
        run(&gate, command).await;
    }
    run(&gate, "audit export --out bundle").await;
    gate.stop().await;
    gate.write("facts.json", &format!("{facts:#}\n"));
    gate
}

/// Serves a copy of a release's store, and goes on with all that was left in it.
async fn open(form: Form, release: &Path) {
    println!("{}", release.display());
    let mut gate = unpack(form, release).await;
    let facts = facts(&gate);
    let fact = |name: &str| string(&facts[name]);
    let old = run(&gate, "audit verify bundle --key bundle/key --json").await;
    assert_eq!(old.parse::<Value>().unwrap()["payloads"]["erased"], 2);
    gate.restart().await;
    if form == Form::Backup {
        run(&gate, "resume --store").await;
    }
    let agent = gate.agent("ci").in_run("job");

    // Calls that are over.
    assert_eq!(agent.wait(&fact("kept")).await.text(), r#"{"say":"kept"}"#);
    assert!(agent.wait(&fact("erased")).await.refusal().contains("no longer kept"));
    agent.wait(&fact("unknown")).await.in_state("unknown");
    let found = gate.person("auditor").list("/audit?tool=echo&event=call.ended").await;
    assert_eq!(each(&found.into(), "call"), [fact("erased"), fact("kept")]);

    // What policy remembers: a label, a result for repeats, a charge, a grant, and pins.
    assert_eq!(
        call(&agent, "send", json!({})).await.call()["rules"],
        json!(["no mail after the web"])
    );
    assert_eq!(call(&agent, "fetch", json!({})).await.text(), "{}");
    call(&agent, "order", json!({})).await.denied();
    assert!(call(&agent, "changing", json!({})).await.refusal().contains("waits for an operator"));
    assert!(gate.server("pay").seen("tools/call").is_empty());
    assert_eq!(refund(&gate.agent("bot"), 5).await.text(), r#"{"cents":5}"#);

    // Keys, and a stop.
    let with_key = |name| agent.clone().bearer(&fact(name));
    assert_eq!(call(&with_key("live"), "echo", json!({})).await.text(), "{}");
    assert_eq!(call(&with_key("revoked"), "echo", json!({})).await.status, 401);
    call(&with_key("stopped"), "echo", json!({})).await.denied();

    if form == Form::Backup {
        for name in ["held", "approved", "half approved", "task"] {
            assert!(agent.wait(&fact(name)).await.refusal().contains("restored from a backup"));
        }
    } else {
        finish_waiting_calls(&gate).await;
    }

    // The log goes on from the old bundle, under the old key.
    run(&gate, "audit verify --key bundle/key --since bundle").await;
    run(&gate, "audit export --out later").await;
    run(&gate, "audit verify later --key bundle/key --since bundle").await;
    run(&gate, &format!("audit prove {} --out receipt", fact("kept"))).await;
    run(&gate, "audit verify receipt --key bundle/key").await;
}

/// A gateway that has yet to start on a copy of a release's store.
async fn unpack(form: Form, release: &Path) -> Gate {
    let mut setup = Gate::setup().sqlite().server("pay", pay("As it is now"));
    form.copy(release, &setup.path(""));
    if form == Form::Postgres {
        let database = suite_database().unwrap();
        let dump = format!("--file={}", setup.path(DUMP).display());
        postgres("psql", &database, &["--no-psqlrc", "--set=ON_ERROR_STOP=1", &dump]).await;
        setup = setup.postgres(&database).config(SECRET);
    }
    let gate = setup.unstarted();
    if form == Form::Backup {
        run(&gate, "restore backup").await;
    }
    gate
}

/// A repeat joins its call, a vote still counts, and a task runs unasked.
async fn finish_waiting_calls(gate: &Gate) {
    let facts = facts(gate);
    let fact = |name: &str| string(&facts[name]);
    let agent = gate.agent("ci").in_run("job");
    let lead = gate.person("lead");
    assert_eq!(refund(&agent, 1).await.held(), fact("held"));
    lead.approve(&fact("held")).await;
    gate.person("finance").approve(&fact("half approved")).await;
    for (name, cents) in [("held", 1), ("approved", 2), ("half approved", 2000)] {
        assert_eq!(agent.wait(&fact(name)).await.text(), json!({ "cents": cents }).to_string());
    }
    let poll = json!({ "taskId": fact("task") });
    assert_eq!(
        agent.clone().with_tasks().request("tasks/get", poll).await.result()["status"],
        "working"
    );
    lead.approve(&fact("task")).await;
    gate.server("pay").called("refund", 5).await;
}

/// Makes the calls that would run if that store forgot a label, a result, a charge, a pin, a
/// missing vote, a revocation or a stop.
pub(super) async fn try_what_is_barred(gate: &Gate) {
    let (agent, facts) = (gate.agent("ci").in_run("job"), facts(gate));
    for tool in ["send", "fetch", "order", "changing"] {
        call(&agent, tool, json!({})).await;
    }
    refund(&agent, 2000).await;
    for key in ["revoked", "stopped"] {
        call(&agent.clone().bearer(&string(&facts[key])), "echo", json!({})).await;
    }
}

fn facts(gate: &Gate) -> Value {
    fs::read_to_string(gate.path("facts.json")).unwrap().parse().unwrap()
}

fn kept() -> PathBuf {
    repository().join("tests/releases")
}

/// Runs one of PostgreSQL's programs on a database, and gives what it prints.
async fn postgres(program: &str, database: &str, options: &[&str]) -> String {
    let mut command = Command::new(repository().join(".tools/postgres-bin").join(program));
    Output::of(command.args(["--dbname", database]).args(options), "").await.ok()
}

fn pay(changing: &str) -> Mock {
    Mock::modern().offering(tools(changing))
}

/// Kept stores have pinned these definitions.
fn tools(changing: &str) -> [Tool; TOOLS.len()] {
    TOOLS.map(|name| {
        let description = if name == "changing" { changing } else { name };
        let tool = Tool::new(name).with(json!({ "description": description }));
        if name == "block" { tool.blocking() } else { tool }
    })
}

async fn call(agent: &Agent, tool: &str, arguments: Value) -> Answer {
    agent.call(&format!("pay__{tool}"), arguments).await
}

async fn refund(agent: &Agent, cents: u64) -> Answer {
    call(agent, "refund", json!({ "cents": cents })).await
}

async fn run(gate: &Gate, command: &str) -> String {
    gate.cli("admin", &command.split(' ').collect::<Vec<_>>()).await.ok()
}
