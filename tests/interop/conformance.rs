//! The official conformance suite, against both sides of the gateway.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use lockgate_tests::{Gate, Output, Revision, Value, built, installed, repository, soon};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

/// The suite sends no credential, changes a tool, and tells a task from a plain call.
const SETTINGS: &str = "
auth.anonymous_roles = ['agent']
servers.suite = { follow_changes = true, bridge_tasks = false }
";

/// The suite skips this one itself, whatever the server.
const UNWRITTEN: &str = "tasks-status-notifications";

/// The checks of each scenario that was run.
struct Report(BTreeMap<String, Vec<Value>>);

#[tokio::test]
async fn all_37_modern_scenarios_pass_and_those_of_tasks_too() {
    let report = through_gateway("both", Revision::MODERN).await;
    let scored = required(Revision::MODERN, "server");
    let tasks: Vec<_> =
        report.0.keys().filter(|name| name.starts_with("tasks-")).cloned().collect();
    assert_eq!((scored.len(), tasks.len()), (37, 10));
    report.assert_failing(&[scored, tasks].concat(), &[]);
}

#[tokio::test]
async fn all_30_legacy_scenarios_pass() {
    let scored = required(Revision::LEGACY, "server");
    assert_eq!(scored.len(), 30);
    let report = through_gateway("both", Revision::LEGACY).await;
    report.assert_failing(&scored, &[]);
}

#[tokio::test]
async fn all_legacy_scenarios_pass_before_a_server_that_is_only_legacy() {
    let report = through_gateway("legacy", Revision::LEGACY).await;
    report.assert_failing(&required(Revision::LEGACY, "server"), &[]);
}

#[tokio::test]
async fn all_legacy_scenarios_pass_before_a_server_that_is_only_modern() {
    let report = through_gateway("modern", Revision::LEGACY).await;
    report.assert_failing(&required(Revision::LEGACY, "server"), &[]);
}

#[tokio::test]
async fn all_modern_scenarios_that_a_bridge_can_pass_do_before_a_server_that_is_only_legacy() {
    // It demands a certain key for an input request, and a legacy request carries none.
    let impossible = "input-required-result-basic-elicitation";
    // The server asks for all that it was told of, and the scenario's client has only sampling.
    // Whether the round of sampling or the server's failure comes first is a race.
    let narrow = "input-required-result-capability-check";
    let report = through_gateway("legacy", Revision::MODERN).await;
    let mut scored = required(Revision::MODERN, "server");
    scored.retain(|scenario| scenario != narrow);
    report.assert_failing(&scored, &[impossible]);

    let settings = "servers.suite.client_features = ['sampling']";
    let report = run_suite("legacy", &["--scenario", narrow], settings).await;
    report.assert_failing(&[narrow.into()], &[]);
}

#[tokio::test]
async fn every_client_scenario_but_those_of_oauth_passes_against_the_servers_side() {
    for (revision, count) in [(Revision::MODERN, 7), (Revision::LEGACY, 4)] {
        let mut scenarios = required(revision, "client");
        scenarios.retain(|name| !name.starts_with("auth/"));
        assert_eq!(scenarios.len(), count);
        scenarios.push("json-schema-2020-12-preservation".into());
        assert_client_passes(revision, &scenarios).await;
    }
}

/// Runs the gateway as the client of each scenario.
pub(crate) async fn assert_client_passes(revision: Revision, scenarios: &[String]) {
    let mut failures = Vec::new();
    for scenario in scenarios {
        let folder = tempfile::tempdir().unwrap();
        let mut suite = Command::new(installed("conformance"));
        suite.args(["client", "--force", "--scenario", scenario, "--spec-version", revision.0]);
        suite.arg("--command").arg(built("conformance-client")).current_dir(&folder);
        let output = Output::of(&mut suite, "").await;
        if output.status != Some(0) || !output.stderr.contains("OVERALL: PASSED") {
            failures.push(format!("{scenario}: {}{}", output.stdout, output.stderr));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Runs the scenarios of `revision` through a gateway, before a server of `era`.
async fn through_gateway(era: &str, revision: Revision) -> Report {
    run_suite(era, &["--requirements", revision.0], "").await
}

async fn run_suite(era: &str, selection: &[&str], settings: &str) -> Report {
    let mut server = Command::new(built("conformance-server"));
    let mut server =
        server.args(["--era", era]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = soon("the server's URL", lines.next_line()).await.unwrap().unwrap();
    let setup = Gate::setup().config(SETTINGS).config(&format!("servers.suite.url = '{url}'"));
    let gate = setup.config(settings).start().await;

    let mut suite = Command::new(installed("conformance"));
    suite.args(["server", "--url", &gate.url("/mcp/suite")]).args(selection);
    let output = Output::of(suite.arg("-o").arg(gate.path("results")), "").await;
    let results = fs::read_dir(gate.path("results")).unwrap_or_else(|_| panic!("{output:?}"));
    let read = |folder: fs::DirEntry| {
        // A folder is named `server-SCENARIO-TIME`.
        let name = folder.file_name().into_string().unwrap();
        let scenario = &name["server-".len()..name.len() - "-2026-01-01T00-00-00-000Z".len()];
        let checks = fs::read(folder.path().join("checks.json")).unwrap();
        (scenario.to_owned(), serde_json::from_slice(&checks).unwrap())
    };
    Report(results.map(Result::unwrap).map(read).collect())
}

/// The scenarios that the suite scores for the `server` or the `client` of a revision.
pub(crate) fn required(revision: Revision, side: &str) -> Vec<String> {
    let folder = ".tools/npm/node_modules/@modelcontextprotocol/conformance/requirements";
    let file = repository().join(folder).join(format!("{}.yaml", revision.0));
    let text = fs::read_to_string(file).expect("run tests/tools/install");
    let section = text.lines().skip_while(|line| line.strip_suffix(':') != Some(side)).skip(1);
    let entries = section.take_while(|line| !line.starts_with(char::is_alphabetic));
    entries.filter_map(|line| Some(line.strip_prefix("  - ")?.to_owned())).collect()
}

impl Report {
    #[track_caller]
    fn assert_failing(&self, scenarios: &[String], expected: &[&str]) {
        let mut failing = Vec::new();
        for scenario in scenarios {
            let checks = self.0.get(scenario).unwrap_or_else(|| panic!("{scenario} did not run"));
            for check in
                checks.iter().filter(|it| it["status"] == "FAILURE" || it["status"] == "WARNING")
            {
                println!(
                    "{} in {scenario}: {} {}",
                    check["status"], check["id"], check["errorMessage"]
                );
            }
            if checks.iter().any(|check| check["status"] == "FAILURE") {
                failing.push(scenario.as_str());
            } else if scenario != UNWRITTEN {
                let succeeded = checks.iter().any(|check| check["status"] == "SUCCESS");
                assert!(succeeded, "{scenario} checked nothing: {checks:?}");
            }
        }
        assert_eq!(failing, expected);
    }
}
