use serde_json::{Map, Value, json};

use crate::{api_with, body_of, read, tool, tools};

#[test]
fn yaml_is_read_as_version_1_2_with_its_anchors() {
    let api = read(
        "openapi: 3.1
paths:
  /a:
    get:
      operationId: it
      parameters:
        - {name: land, in: query, schema: &land {enum: [no, on, 007, 1_0, 2024-01-01, true, 7, ~, -1e0, -9223372036854776000]}}
        - {name: other, in: query, schema: {<<: *land, type: string}}
      responses:
        200: {content: {application/json: {schema: {type: integer}}}}",
    );
    let tool = tool(&api.unwrap());
    let values =
        json!(["no", "on", "007", "1_0", "2024-01-01", true, 7, null, -1.0, -9.223372036854776e18]);
    let other = json!({"type": "string", "enum": values});
    assert_eq!(tool["inputSchema"]["properties"]["other"], other);
    assert_eq!(tool["outputSchema"]["properties"]["result"], json!({"type": "integer"}));
}

#[test]
fn a_fault_of_the_whole_names_its_cause() {
    let mut laughs = "a0: &a0 [x, x]\n".to_owned();
    laughs.extend((1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    for (text, cause) in [
        ("", "does not say `openapi: 3.0.x`"),
        ("<html></html>", "does not say `openapi: 3.0.x`"),
        ("openapi: 3.10.0\npaths: {}", "does not say `openapi: 3.0.x`"),
        ("swagger: '2.0'", "Swagger 2.0"),
        ("openapi: 3.1.0", "no `paths`"),
        ("{\n\"openapi\": }", "not JSON: expected value at line 2"),
        ("openapi: 3.1.0\npaths: [}", "line 2"),
        (&"[".repeat(10_000), "not YAML"),
        (&laughs, "not YAML"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_tool_is_named_by_its_id_or_else_by_its_method_and_path() {
    let paths = json!({
        "/a": {"get": {}, "put": {"operationId": "repos/set one"}},
        "/a/{id}": {"parameters": [{"name": "id", "in": "path"}], "delete": {}},
        "/b": {"post": {"operationId": "get_a", "summary": "Adds", "deprecated": true}},
        "/c": {"get": {"operationId": "get_a"}},
    });
    let api = api_with(paths, json!({}));
    let tools = tools(&api);
    let hints = |read: bool, same: bool| json!({"readOnlyHint": read, "destructiveHint": !read, "idempotentHint": same});
    let told = |it: &Value| json!([it["name"], it["description"], it["annotations"]]);
    let expected = [
        json!(["delete_a_by_id", "DELETE /a/{id}", hints(false, true)]),
        json!(["get_a", "Deprecated.\n\nAdds\n\nPOST /b", hints(false, false)]),
        json!(["repos_set_one", "PUT /a", hints(false, true)]),
    ];
    assert_eq!(Vec::from_iter(tools.iter().map(told)), expected);
    let clash = "is left out: POST /b has the same name; give it its own `operationId`";
    assert_eq!(api.problems(), ["/c", "/a"].map(|path| format!("`get_a` (GET {path}) {clash}")));
}

#[test]
fn an_operation_that_cannot_be_offered_is_reported_and_stops_no_other() {
    let with = |parameter: Value| json!({"post": {"parameters": [parameter]}});
    let taking = |body: Value| json!({"post": {"requestBody": body}});
    let required = |name, place| with(json!({"name": name, "in": place, "required": true}));
    let circle = json!({"$ref": "#/components/parameters/a"});
    for (path, item, cause) in [
        ("/a", with(json!({"$ref": "other.yaml#/a"})), "leaves the document"),
        ("/a", with(json!({"$ref": "#/nowhere"})), "leads nowhere"),
        ("/a", with(circle.clone()), "circle"),
        ("/a", json!({"$ref": "a.yaml"}), "leaves the document"),
        ("/a", json!({"get": {"$ref": "a.yaml"}}), "not an Operation Object"),
        ("/a", with(json!(7)), "lacks its `name`"),
        ("/a", required("a", "formData"), "no `in: formData`"),
        ("/a", required("session", "cookie"), "put it in `headers`"),
        ("/a", required("X-Forwarded-For", "header"), "put it in `headers`"),
        ("/a", with(json!({"name": "a", "in": "query", "style": "label"})), "style `label`"),
        ("/a", taking(body_of("text/xml", json!({"properties": {"a": {}}}))), "`text/xml`"),
        ("/a", json!({"trace": {}}), "credentials"),
        ("/a", json!({"get": {"servers": [{"url": "https://uploads.example.com"}]}}), "`servers`"),
        ("/{id}", json!({"get": {}}), "the `id` in its path"),
        ("/{id", json!({"get": {}}), "braces"),
        ("/%2e./admin", json!({"get": {}}), "dots"),
        ("@other.example.com/", json!({"get": {}}), "begin with `/`"),
    ] {
        let unwanted = json!({"trace": {"operationId": "hidden"}});
        let paths = json!({path: item, "/sound": {"get": {}}, "/unwanted": unwanted});
        let api = api_with(paths, json!({"parameters": {"a": circle}}));
        assert_eq!(api.tools().len(), 1, "{cause}");
        let [problem] = api.problems() else { panic!("{cause}: {:?}", api.problems()) };
        assert!(problem.contains(cause) && problem.contains(path), "{problem}");
    }
}

#[test]
fn too_many_operations_are_refused_with_the_remedy() {
    let paths = Map::from_iter((0..10_001).map(|n| (format!("/{n}"), json!({"get": {}}))));
    let error = read(&json!({"openapi": "3.1.0", "paths": paths}).to_string()).unwrap_err();
    assert!(error.contains("more than 10000 operations") && error.contains("include_tools"));
}
