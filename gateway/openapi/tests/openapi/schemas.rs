use serde_json::{Map, Value, json};

use crate::{api_with, body_of, tool};

fn to(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// A tool that takes and gives the schema `0`.
fn tool_of(schemas: Value) -> Value {
    let body = body_of("application/json", to(0));
    let post = json!({"operationId": "it", "requestBody": body, "responses": {"201": body}});
    tool(&api_with(json!({"/": {"post": post}}), json!({"schemas": schemas})))
}

#[test]
fn the_words_of_3_0_become_json_schema_and_each_direction_has_its_own_members() {
    let tool = tool_of(json!({
        "id": {"type": "integer", "readOnly": true},
        "base": {"required": ["id", "size"], "properties": {"id": to("id"), "size": {"minimum": 0}}},
        "0": {"allOf": [to("base"), {"type": "object", "properties": {
            "size": {"type": "number", "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false},
            "colour": {"type": "string", "nullable": true, "enum": ["red"], "example": "red"},
            "either": {"nullable": true, "oneOf": [{"type": "string"}, {"type": "integer"}]},
            "password": {"type": "string", "writeOnly": true, "required": true, "x-mcp-header": "A"},
        }}]},
    }));
    let either = json!({"anyOf": [{"type": "string"}, {"type": "integer"}, {"type": "null"}]});
    let input = json!({"type": "object", "additionalProperties": false, "required": ["size"], "properties": {
        "size": {"type": "number", "exclusiveMinimum": 0, "maximum": 9},
        "colour": {"type": ["string", "null"], "enum": ["red", null]},
        "either": either,
        "password": {"type": "string"},
    }});
    assert_eq!(tool["inputSchema"], input);
    let output = json!({"type": "object", "properties": {
        "id": {"type": "integer"},
        "size": {"type": "number"},
        "colour": {"type": ["string", "null"]},
        "either": either,
    }});
    assert_eq!(tool["outputSchema"], output);
}

#[test]
fn a_schema_that_holds_itself_is_written_once() {
    let children = json!({"type": "array", "items": to(0)});
    let tool = tool_of(
        json!({"0": {"type": "object", "allOf": [to(0)], "properties": {"children": children}}}),
    );
    let again = json!({"type": "object", "description": "Of the same form as a value around it"});
    assert_eq!(tool["inputSchema"]["properties"]["children"]["items"], again);
}

#[test]
fn a_long_chain_of_references_is_followed_to_its_end() {
    let mut schemas = Map::from_iter((0..5000).map(|n| (n.to_string(), to(n + 1))));
    schemas.insert("5000".into(), json!({"properties": {"last": {"type": "string"}}}));
    let tool = tool_of(schemas.into());
    assert_eq!(tool["inputSchema"]["properties"], json!({"last": {"type": "string"}}));
}

#[test]
fn schemas_that_double_at_each_level_are_cut_off_evenly() {
    let level = |n| json!({"type": "object", "properties": {"a": to(n + 1), "b": to(n + 1)}});
    let mut schemas = Map::from_iter((0..200).map(|n: u32| (n.to_string(), level(n))));
    schemas.insert("200".into(), json!({}));
    let tool = tool_of(schemas.into());
    assert!(tool.to_string().len() < 64 << 10);
    for name in ["a", "b"] {
        let deepest = tool["inputSchema"].pointer(&format!("/properties/{name}").repeat(8));
        assert_eq!(deepest, Some(&json!({"type": "object"})));
    }
}
