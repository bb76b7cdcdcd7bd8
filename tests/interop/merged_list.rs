//! One server's flawed entries, and the official SDKs as they read the list of all servers.

use lockgate_tests::{Gate, Mock, Tool, Value, json};

use crate::sdk::Sdk;

/// Members of a tool that one SDK or both reject.
fn flawed_tools() -> Value {
    json!([
        {"inputSchema": {"type": "object", "required": null, "properties": null, "$schema": 7}},
        {"inputSchema": {"type": "object", "properties": {"a": true, "b": false, "c": "string"}}},
        {"inputSchema": {"type": ["object", "null"], "required": ["a", 1]}},
        {"inputSchema": null, "outputSchema": null, "description": null, "title": 7, "_meta": []},
        {"outputSchema": {"type": "object", "required": null, "properties": {"a": true}}},
        {"annotations": {"readOnlyHint": "yes", "title": null}, "icons": [{}]},
        {"annotations": null, "execution": {"taskSupport": "never"}},
    ])
}

/// Parts of an output schema that the TypeScript SDK cannot compile.
fn flawed_outputs() -> Value {
    json!([
        {"$ref": "#/$defs/Page"}, {"$ref": "#gone"}, {"$ref": "https://example.com/a.json"},
        {"$ref": "#/properties/x"}, {"$ref": "#/%"}, {"$ref": 7},
        {"type": "int"}, {"nullable": true}, {"type": "null", "nullable": false},
        {"type": "number", "exclusiveMinimum": true}, {"type": "string", "minLength": "1"},
        {"type": "object", "required": true}, {"enum": []}, {"id": "a"}, {"anyOf": {}},
        {"items": null}, {"properties": {"a": null}}, {"$anchor": "1"}, {"format": 7},
        {"$async": true, "type": "string"}, {"formatMinimum": "a"},
        {"allOf": [{"$id": "a", "type": "string"}, {"$id": "a", "type": "number"}]},
        {"pattern": r"^[\w-.]+$"}, {"pattern": r"a\_b"}, {"pattern": "(?i)a"}, {"pattern": "(?i:a)"},
        {"pattern": "(?P<a>b)"}, {"pattern": "(?<a>b)|(?<a>c)"}, {"pattern": r"\p{Alnum}"},
        {"pattern": r"a\Z"}, {"pattern": "a{"}, {"patternProperties": {"(": {"type": "string"}}},
    ])
}

fn sound_outputs() -> Value {
    json!([
        {"$ref": "#"}, {"$ref": "#/properties/x/$defs/a%20b", "$defs": {"a b": {"type": "null"}}},
        {"$ref": "#here", "$defs": {"a": {"$anchor": "here"}}},
        {"$id": "https://example.com/x", "items": {"$ref": "#/$defs/a"}, "$defs": {"a": {}}},
        {"type": "string", "nullable": true, "format": "mine", "default": {"$ref": 7}},
        {"properties": {"id": true, "type": {"const": {"type": "int"}}}, "x-mine": {"type": 7}},
        {"pattern": r"^(?<a>[\w\-.\]]+)\/(?!\d)\p{L}\p{Script=Greek}\k<a>$"},
    ])
}

fn with_output(parts: &Value) -> Vec<Value> {
    let output = |x| json!({"outputSchema": {"type": "object", "properties": {"x": x}}});
    parts.as_array().unwrap().iter().map(output).collect()
}

fn server(members: &[Value]) -> Mock {
    let tool = |(n, members): (usize, &Value)| {
        let mut tool = json!({"name": format!("t{n}"), "inputSchema": {"type": "object"}});
        tool.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        tool
    };
    let tools = Vec::from_iter(members.iter().enumerate().map(tool));
    Mock::legacy().patching("tools/list", json!({"tools": tools}))
}

#[tokio::test]
async fn a_flawed_entry_costs_no_server_its_tools_and_sound_schemas_are_unchanged() {
    let mut flawed = with_output(&flawed_outputs());
    flawed.extend(flawed_tools().as_array().unwrap().clone());
    let sound = with_output(&sound_outputs());
    let prompts = json!([{"name": "p", "description": null, "arguments": [{"name": "a", "required": null}, 7]}]);
    let resources = json!([{"uri": "a://b", "mimeType": null, "annotations": {"priority": 9}}]);
    let sloppy = server(&flawed)
        .patching("prompts/list", json!({"prompts": prompts}))
        .patching("resources/list", json!({"resources": resources}));
    let setup = Gate::setup().server("a", server(&sound)).server("b", sloppy);
    let gate = setup.server("c", Mock::modern().offering([Tool::new("echo")])).start().await;

    for sdk in [Sdk::TypeScript, Sdk::Python] {
        let mut client = sdk.connect(&gate, &[&gate.url("/mcp")]).await;
        let reply = client.request("tools/list", json!({})).await;
        let tools = reply["result"]["tools"].as_array().unwrap_or_else(|| panic!("{reply}"));
        assert_eq!(tools.len(), sound.len() + flawed.len() + 1, "{sdk:?}");
        for (listed, written) in tools.iter().zip(&sound) {
            assert_eq!(listed["outputSchema"], written["outputSchema"], "{sdk:?}");
        }
        client.call("c__echo", json!({})).await.text();
        for method in ["prompts/list", "resources/list"] {
            assert_eq!(client.request(method, json!({})).await.get("error"), None, "{sdk:?}");
        }
    }
}

#[tokio::test]
async fn the_typescript_sdk_rejects_each_of_those_flaws_directly() {
    let mut flawed = with_output(&flawed_outputs());
    flawed.extend(flawed_tools().as_array().unwrap().clone());
    let gate = Gate::setup().server("s", Mock::legacy()).start().await;
    let mut client = Sdk::TypeScript.connect(&gate, &[&gate.server("s").url()]).await;
    let mut accepted = Vec::new();
    for members in flawed {
        gate.server("s").set_tools([Tool::new("t").with(members.clone())]);
        if client.request("tools/list", json!({})).await.get("error").is_none() {
            accepted.push(members.to_string());
        }
    }
    assert_eq!(accepted, [""; 0]);
}
