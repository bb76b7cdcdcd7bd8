//! Documents in, tools out; arguments in, requests out; responses in, results out.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "it fails the test")]

mod documents;
mod escapes;
mod requests;
mod results;
mod schemas;

use bytes::Bytes;
use http::Request;
use lockgate_openapi::{Api, Settings};
use lockgate_wire::{Json, ListKind, Mender};
use serde_json::{Value, json};

/// The operator sets the query's `key`, and the header `X-Tenant`.
fn read(text: &str) -> Result<Api, String> {
    let url = "https://shop.example.com/api/?key=k".parse().unwrap();
    let offers = |name: &str| !name.starts_with("hidden");
    Api::read(text, &Settings { url: &url, headers: vec!["x-tenant"], offers: &offers })
}

fn api_with(paths: Value, components: Value) -> Api {
    read(&json!({"openapi": "3.0.3", "paths": paths, "components": components}).to_string())
        .unwrap()
}

/// An API with one operation, a POST that is named `it`.
fn one(path: &str, mut operation: Value) -> Api {
    operation["operationId"] = json!("it");
    api_with(json!({path: {"post": operation}}), json!({}))
}

fn body_of(media_type: &str, schema: Value) -> Value {
    json!({"required": true, "content": {media_type: {"schema": schema}}})
}

/// The definitions, none of which a client would reject.
fn tools(api: &Api) -> Vec<Value> {
    for tool in api.tools() {
        let flaws = Mender::default().mend(ListKind::Tools, &mut tool.as_object().unwrap());
        assert_eq!(flaws, [""; 0], "{tool}");
    }
    api.tools().map(|tool| tool.read().unwrap()).collect()
}

fn tool(api: &Api) -> Value {
    assert_eq!(api.problems(), [""; 0]);
    tools(api).into_iter().find(|tool| tool["name"] == "it").unwrap()
}

fn request(api: &Api, arguments: impl ToString) -> Result<Request<Bytes>, String> {
    let arguments = Json::parse(arguments.to_string()).unwrap().as_object().unwrap();
    api.request(api.operation("it").unwrap_or_else(|| panic!("{:?}", api.problems())), &arguments)
}

/// The path and query, without what the operator's URL has.
fn target(api: &Api, arguments: Value) -> String {
    let uri = request(api, arguments).unwrap().uri().to_string();
    let own = uri.strip_prefix("https://shop.example.com/api").unwrap();
    assert!(own.contains("?key=k"), "{uri}");
    own.replace("?key=k&", "?").replace("?key=k", "")
}
