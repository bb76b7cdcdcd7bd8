//! `[search]`: what its endpoint is sent, and what happens when that fails.

use lockgate_tests::{Agent, Gate, Mock, Raw, Seen, Setup, Value, eventually, json, string};

use super::{SET, described, names, search};

const KEY: &str = "sk-of-the-embeddings";

/// A model that knows money from all else, and answers in no particular order.
fn model(request: &Seen, dimensions: usize) -> Raw {
    let inputs = request.message["input"].as_array().unwrap().iter().map(string);
    let data = inputs.enumerate().rev().map(|(index, text)| {
        let mut embedding = vec![0.0; dimensions];
        embedding[usize::from(text.contains("payment") || text.contains("money"))] = 0.5;
        json!({"index": index, "embedding": embedding})
    });
    answer(&json!({"data": Vec::from_iter(data)}))
}

fn answer(body: &Value) -> Raw {
    Raw::new(200, "application/json", body.to_string())
}

fn setup(endpoint: &Mock) -> Setup {
    let fillers = (0..40).map(|n| described(&format!("filler_{n}"), &"Wordy é. ".repeat(200)));
    let tools = fillers.chain([described("refund", "Returns a payment.")]);
    super::setup(Mock::modern().offering(tools)).config(&format!(
        "[search]
        embeddings_url = '{}'
        model = 'small'
        headers.authorization = 'Bearer {KEY}'",
        endpoint.url()
    ))
}

fn sent(endpoint: &Mock) -> Vec<String> {
    let inputs = |it: Seen| serde_json::from_value::<Vec<String>>(it.message["input"].clone());
    endpoint.seen("response").into_iter().flat_map(|it| inputs(it).unwrap()).collect()
}

async fn ranks_by_meaning(agent: &Agent) {
    let result = eventually("a search by meaning", async || {
        Some(search(agent, "money back").await)
            .filter(|it| it["_meta"]["lockgate/ranking"] != "words")
    });
    assert_eq!(names(&result.await), ["pay__refund"]);
}

async fn ranks_by_words(gate: &Gate) {
    let result = search(&gate.agent("ci").on(SET), "refund").await;
    assert_eq!(result["_meta"]["lockgate/ranking"], "words");
    assert_eq!(names(&result), ["pay__refund"]);
}

#[tokio::test]
async fn each_tool_is_sent_once_and_a_query_only_when_masked() {
    let policy = r#"
        default = "allow"

        [[pattern]]
        name = "badge"
        regex = 'EMP-\d+'

        [[rule]]
        name = "badges"
        tools = ["mail/*"]
        find = ["badge"]
        in = ["arguments"]
        effect = "ask"

        [[rule]]
        name = "fewer"
        who = ["key:bot"]
        tools = ["pay/filler_1*"]
        effect = "deny"
    "#;
    let endpoint = Mock::modern();
    endpoint.intercept(|request| Some(model(request, 2)));
    let gate = setup(&endpoint).policy(policy).config("search.timeout = '1m'").start().await;
    let agent = gate.agent("ci").on(SET);

    // A list is enough to send for the tools' embeddings.
    agent.tools().await;
    let batch = endpoint.sees("response", 2).await;
    assert_eq!(batch.message["model"], "small");
    assert_eq!(batch.header("authorization"), Some(&*format!("Bearer {KEY}")));
    for key in ["ci", "bot"] {
        assert_eq!(names(&search(&gate.agent(key).on(SET), "money back").await), ["pay__refund"]);
    }
    assert_eq!(sent(&endpoint).iter().filter(|it| *it != "money back").count(), 41);
    assert!(sent(&endpoint).contains(&"refund: Returns a payment.".into()));

    search(&agent, &format!("pay EMP-123 with ghp_{}", "A1b2".repeat(9))).await;
    let query = sent(&endpoint).pop().unwrap();
    assert!(query.starts_with("pay ") && !query.contains("123") && !query.contains("A1b2"));

    gate.cli("admin", &["stop", "--principal", "ci"]).await.ok();
    ranks_by_words(&gate).await;
    assert_eq!(sent(&endpoint).pop(), Some(query));
}

#[tokio::test]
async fn an_endpoint_that_fails_in_any_way_leaves_the_words_until_it_is_back() {
    let endpoint = Mock::modern();
    endpoint.go_down().await;
    let gate = setup(&endpoint).config("search.timeout = '500ms'").start().await;
    let agent = gate.agent("ci").on(SET);
    ranks_by_words(&gate).await;
    gate.logged("search goes by words").await;

    // It comes back as a small model, which refuses long texts.
    endpoint.intercept(|request| {
        let is_long = |it: &Value| string(it).len() > 256;
        let is_refused = request.message["input"].as_array().unwrap().iter().any(is_long);
        Some(if is_refused { Raw::new(413, "text/plain", "") } else { model(request, 2) })
    });
    endpoint.come_back();
    ranks_by_meaning(&agent).await;

    let faults: [fn(&Seen) -> Raw; 6] = [
        |_| Raw::silence(),
        |_| Raw::new(401, "text/plain", format!("{KEY} is wrong")),
        |_| Raw::new(200, "text/html", "<html>"),
        |_| answer(&json!({"data": []})),
        |_| answer(&json!({"data": [{"embedding": [0, 0]}]})),
        |request| model(request, 3),
    ];
    for fault in faults {
        endpoint.intercept(move |request| Some(fault(request)));
        ranks_by_words(&gate).await;
        endpoint.intercept(|request| Some(model(request, 2)));
        ranks_by_meaning(&agent).await;
    }
    assert!(gate.log().contains("HTTP 401") && !gate.log().contains(KEY));
}
