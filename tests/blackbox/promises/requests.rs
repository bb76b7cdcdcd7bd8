//! Requests that are not calls: completion, and the methods of `allow_methods`.

use std::sync::mpsc;

use lockgate_tests::{ALLOW_ALL, Answer, Gate, Mock, Raw, Seen, Setup, Value, json};

use super::{Export, STOPPED, STOPS, WORD, assert_masked, assert_omits, assert_says};
use super::{finding, heard_by_server, in_each, in_run, labels_of, operate, resume, token};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Request {
    CompletePrompt,
    CompleteResource,
    Allowed,
}

const COMPLETIONS: [Request; 2] = [Request::CompletePrompt, Request::CompleteResource];
const ALL: [Request; 3] = [Request::CompletePrompt, Request::CompleteResource, Request::Allowed];

impl Request {
    fn method(self) -> &'static str {
        if self == Self::Allowed { "acme/status" } else { "completion/complete" }
    }

    /// Sends it in the run `job`, with `text` among its parameters.
    async fn send(self, gate: &Gate, text: &str) -> Answer {
        let mut params = json!({"argument": {"name": "name", "value": text}});
        match self {
            Self::CompletePrompt => params["ref"] = json!({"type": "ref/prompt", "name": "help"}),
            Self::CompleteResource => {
                params["ref"] = json!({"type": "ref/resource", "uri": "mock://notes/{name}"});
            }
            Self::Allowed => {}
        }
        gate.agent("ci").in_run("job").on("/mcp/pay").request(self.method(), params).await
    }

    /// Has the server answer it with `text` in its result.
    fn answer_with(self, gate: &Gate, text: &str) {
        let text = text.to_owned();
        gate.server("pay")
            .intercept(move |seen| (seen.method == self.method()).then(|| result(seen, &text)));
    }
}

fn result(request: &Seen, text: &str) -> Raw {
    Raw::result(request, json!({"resultType": "complete", "completion": {"values": [text]}}))
}

fn setup(policy: &str) -> Setup {
    let setup = Gate::setup().policy(policy).server("pay", Mock::modern());
    setup.config("servers.pay.allow_methods = ['acme/status']")
}

/// The policy under which a token in the answer to that request is masked. An allowed method needs no rule.
fn masking(request: Request) -> String {
    if request == Request::Allowed { ALLOW_ALL.into() } else { finding("mask = true") }
}

fn methods_of(records: &[Value]) -> Vec<&Value> {
    records.iter().map(|record| &record["detail"]["method"]).collect()
}

#[tokio::test]
async fn a_request_is_refused_and_recorded_under_each_stop_until_that_is_lifted() {
    let cases = ALL.into_iter().flat_map(|request| STOPS.map(|stop| (request, stop)));
    in_each(cases, async |(request, stop)| {
        let gate = setup(ALLOW_ALL).start().await;
        request.answer_with(&gate, "fine");
        in_run(&gate, "job").await;

        operate(&gate, stop).await;
        assert_says(&request.send(&gate, WORD).await.error()["message"].to_string(), STOPPED);
        assert_omits(&heard_by_server(&gate), WORD);
        assert_eq!(methods_of(&gate.records("request.denied")), [request.method()]);
        assert!(gate.records("request.sent").is_empty());

        resume(&gate, stop).await;
        assert_says(&request.send(&gate, WORD).await.result().to_string(), "fine");
    })
    .await;
}

#[tokio::test]
async fn a_request_and_its_result_are_masked_and_recorded() {
    in_each(ALL, async |request| {
        let gate = setup(&finding("mask = true")).start().await;
        request.answer_with(&gate, &token());
        assert_masked(&request.send(&gate, &token()).await.result().to_string());
        assert_masked(&heard_by_server(&gate));

        gate.recorded("request.answered", 1).await;
        let sent = gate.records("request.sent");
        assert_eq!(methods_of(&sent), [request.method()]);
        assert_eq!([&sent[0]["principal"], &sent[0]["server"]], ["key:ci", "pay"]);
        let log = Export::of(&gate).await;
        assert_masked(&log.payload("request.sent", "arguments"));
        assert_masked(&log.payload("request.answered", "result"));
    })
    .await;
}

#[tokio::test]
async fn a_requests_error_is_masked_and_recorded() {
    let cases = ALL.into_iter().flat_map(|request| [(request, "JSON-RPC"), (request, "HTTP")]);
    in_each(cases, async |(request, layer)| {
        let gate = setup(&masking(request)).start().await;
        gate.server("pay").intercept(move |seen| {
            let error = json!({"code": 1, "message": token()});
            let response = json!({"jsonrpc": "2.0", "id": seen.message["id"], "error": error});
            (seen.method == request.method()).then(|| match layer {
                "HTTP" => Raw::new(500, "text/plain", token()),
                _ => Raw::new(200, "application/json", response.to_string()),
            })
        });
        assert_masked(&request.send(&gate, "a").await.error().to_string());
        gate.recorded("request.answered", 1).await;
        assert_masked(&Export::of(&gate).await.payload("request.answered", "error"));
    })
    .await;
}

#[tokio::test]
async fn a_request_is_on_disk_before_its_server_sees_it() {
    in_each(ALL, async |request| {
        let gate = setup(ALLOW_ALL).sqlite().start().await;
        let store = gate.store();
        let (on_arrival, recorded) = mpsc::channel();
        gate.server("pay").intercept(move |seen| {
            (seen.method == request.method()).then(|| {
                on_arrival.send(Gate::records_in(&store, "request.sent").len()).ok();
                result(seen, "fine")
            })
        });
        request.send(&gate, "a").await.result();
        assert_eq!(recorded.try_recv(), Ok(1));
    })
    .await;
}

#[tokio::test]
async fn a_completion_earns_the_labels_of_the_rules_that_cover_what_it_completes() {
    const ALWAYS: &str = "default = 'allow'
        rule = [{ name = 'all', prompts = ['pay/*'], resources = ['pay/*'], label = ['marked'] }]";
    let rule = finding("label = ['marked']");
    let cases = COMPLETIONS.into_iter().flat_map(|request| {
        ["found in parameters", "found in the result", "whatever it holds"].map(|it| (request, it))
    });
    in_each(cases, async |(request, why)| {
        let (policy, sent, answered) = match why {
            "found in parameters" => (rule.clone(), token(), String::new()),
            "found in the result" => (rule.clone(), String::new(), token()),
            _ => (ALWAYS.to_owned(), String::new(), String::new()),
        };
        let gate = setup(&policy).start().await;
        in_run(&gate, "job").await;
        request.answer_with(&gate, &answered);
        request.send(&gate, &sent).await.result();
        assert_eq!(labels_of(&gate, "job").await, ["marked"]);
    })
    .await;
}

#[tokio::test]
async fn a_rule_that_denies_refuses_a_completion_or_withholds_its_result() {
    in_each(COMPLETIONS, async |request| {
        let gate = setup(&finding("effect = 'deny'")).start().await;
        request.answer_with(&gate, &token());
        assert_omits(&request.send(&gate, &token()).await.error().to_string(), &token());
        assert_omits(&heard_by_server(&gate), &token());
        assert_eq!(gate.records("request.denied").len(), 1);

        assert_omits(&request.send(&gate, "a").await.error().to_string(), &token());
        assert_omits(&Export::of(&gate).await.text(), &token());
    })
    .await;
}

#[tokio::test]
async fn the_auditors_report_does_not_take_a_request_for_an_operators_act() {
    let gate = setup(ALLOW_ALL).start().await;
    Request::Allowed.answer_with(&gate, "fine");
    Request::Allowed.send(&gate, WORD).await.result();
    gate.recorded("request.answered", 1).await;
    operate(&gate, "stop --all").await;

    operate(&gate, "audit report").await;
    let report = std::fs::read_to_string(gate.path("audit-report.html")).unwrap();
    assert_says(&report, "stop.set");
    assert_omits(&report, "request.");
}
