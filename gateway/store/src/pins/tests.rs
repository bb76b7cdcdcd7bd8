//! What a list costs the writer, for whom all calls wait.

use super::*;
use crate::Store;
use crate::sql::STATEMENTS;
use crate::tests::open;

/// The writer's statements for a list of the first `tools` tools, and for taking this count.
async fn statements_of_a_list(store: &Store, tools: usize) -> u64 {
    let count = async || store.write(|_| Ok(STATEMENTS.get())).await.unwrap();
    let sighting = |n| {
        let definition = Json::from(serde_json::json!({ "name": format!("tool_{n}") }));
        let digest = Digest::of(definition.canonical().as_bytes());
        Sighting { tool: format!("tool_{n}"), digest, definition }
    };
    let before = count().await;
    let sightings = (0..tools).map(sighting).collect();
    let pins = store.pins.sight("shop".into(), "tools", sightings, false).await.unwrap();
    assert_eq!(pins.len(), tools);
    count().await - before
}

#[tokio::test]
async fn a_list_that_brings_no_news_costs_the_writer_nothing() {
    let (store, _, _folder) = open("");
    statements_of_a_list(&store, 50).await;
    assert_eq!(statements_of_a_list(&store, 50).await, statements_of_a_list(&store, 0).await);
}

#[tokio::test]
async fn a_new_tool_costs_the_writer_as_much_in_a_long_list_as_in_a_short_one() {
    let mut costs = Vec::new();
    for tools in [2, 50] {
        let (store, _, _folder) = open("");
        statements_of_a_list(&store, tools).await;
        costs.push(statements_of_a_list(&store, tools + 1).await);
    }
    assert_eq!(costs[0], costs[1]);
}
