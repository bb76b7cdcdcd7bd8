use serde_json::{Value, json};

use crate::{api_with, body_of, one, request, target, tool};

fn sent(body: Value, arguments: impl ToString) -> (String, String) {
    let request = request(&one("/", json!({"requestBody": body})), arguments).unwrap();
    let media_type = request.headers()["content-type"].to_str().unwrap().to_owned();
    (media_type, String::from_utf8(request.body().to_vec()).unwrap())
}

#[test]
fn each_style_spells_a_text_a_list_and_an_object() {
    let values = [json!("a b"), json!(["a", 2]), json!({"x": 1, "y": "é"})];
    for (place, style, explode, expected) in [
        ("path", "simple", false, ["a%20b", "a,2", "x,1,y,%C3%A9"]),
        ("path", "simple", true, ["a%20b", "a,2", "x=1,y=%C3%A9"]),
        ("path", "label", false, [".a%20b", ".a,2", ".x,1,y,%C3%A9"]),
        ("path", "label", true, [".a%20b", ".a.2", ".x=1.y=%C3%A9"]),
        ("path", "matrix", false, [";p=a%20b", ";p=a,2", ";p=x,1,y,%C3%A9"]),
        ("path", "matrix", true, [";p=a%20b", ";p=a;p=2", ";x=1;y=%C3%A9"]),
        ("query", "form", false, ["?p=a%20b", "?p=a,2", "?p=x,1,y,%C3%A9"]),
        ("query", "form", true, ["?p=a%20b", "?p=a&p=2", "?x=1&y=%C3%A9"]),
        ("query", "spaceDelimited", false, ["?p=a%20b", "?p=a%202", "?p=x%201%20y%20%C3%A9"]),
        ("query", "pipeDelimited", false, ["?p=a%20b", "?p=a%7C2", "?p=x%7C1%7Cy%7C%C3%A9"]),
        (
            "query",
            "deepObject",
            true,
            ["?p=a%20b", "?p%5B0%5D=a&p%5B1%5D=2", "?p%5Bx%5D=1&p%5By%5D=%C3%A9"],
        ),
    ] {
        let parameter = json!({"name": "p", "in": place, "style": style, "explode": explode});
        let api =
            one(if place == "path" { "/{p}" } else { "/" }, json!({"parameters": [parameter]}));
        for (value, expected) in values.iter().zip(expected) {
            assert_eq!(target(&api, json!({"p": value})), format!("/{expected}"), "{style}");
        }
    }
}

#[test]
fn parameters_of_the_path_and_of_the_operation_stand_beside_the_body_under_names_of_their_own() {
    let limit = |most| json!({"name": "page[size]", "in": "query", "schema": {"maximum": most}});
    let filter = json!({"name": "filter", "in": "query", "content": {"application/json": {}}});
    let post = json!({
        "operationId": "it",
        "parameters": [limit(5), filter, {"name": "id", "in": "header"}, {"name": "none", "in": "query"}],
        "requestBody": body_of("application/json", json!({"properties": {"id": {}}})),
    });
    let item = json!({"parameters": [limit(9), {"name": "id", "in": "path"}], "post": post});
    let api = api_with(json!({"/é/{id}.json": item}), json!({}));
    let schema = &tool(&api)["inputSchema"];
    assert_eq!(schema["properties"]["page_size"], json!({"maximum": 5}));
    assert_eq!(schema["required"], json!(["id_in_path"]));
    assert_eq!(schema["properties"].get("id"), None);

    let arguments = json!({"id_in_body": 1, "id_in_path": 2, "id_in_header": [3, 4], "page_size": 5, "filter": ["a"], "none": null});
    assert_eq!(
        target(&api, arguments.clone()),
        "/%C3%A9/2.json?filter=%5B%22a%22%5D&page%5Bsize%5D=5"
    );
    let made = request(&api, arguments).unwrap();
    assert_eq!(made.headers()["id"], "3,4");
    assert_eq!(made.body(), r#"{"id":1}"#);
    assert_eq!(request(&api, json!({})).unwrap_err(), "`id_in_path` is missing");
    let stray = request(&api, json!({"id_in_path": 2, "admin": true}));
    assert_eq!(stray.unwrap_err(), "the tool has no argument `admin`");
}

#[test]
fn parameters_whose_names_differ_only_in_signs_are_numbered() {
    let parameters = ["at", "at<", "at>"].map(|name| json!({"name": name, "in": "query"}));
    let api = one("/", json!({ "parameters": parameters }));
    let arguments = json!({"at_in_query": 1, "at_in_query_2": 2, "at_in_query_3": 3});
    assert_eq!(target(&api, arguments), "/?at=1&at%3C=2&at%3E=3");
}

#[test]
fn json_keeps_its_digits_and_what_has_no_named_members_is_one_argument() {
    let named = body_of("application/merge-patch+json", json!({"properties": {"n": {}, "o": {}}}));
    let exact = r#"{"n":12345678901234567890123.10,"o":null}"#;
    assert_eq!(sent(named.clone(), exact), ("application/merge-patch+json".into(), exact.into()));
    assert_eq!(sent(named, "{}").1, "{}");
    for schema in [
        json!({"type": "object"}),
        json!({"properties": {"a": {}}, "additionalProperties": true}),
        json!({"properties": {"a": {}}, "oneOf": [{"required": ["a"]}]}),
        json!({"properties": {"@type": {}}}),
    ] {
        assert_eq!(sent(body_of("*/*", schema), json!({"body": {"b": 1}})).1, r#"{"b":1}"#);
    }
    let text = sent(body_of("text/csv", json!({})), json!({"body": "a,\"b\"\n"}));
    assert_eq!(text, ("text/csv".into(), "a,\"b\"\n".into()));

    let optional = json!({"content": {"application/json": {"schema": {"properties": {"a": {}}}}}});
    let bare = request(&one("/", json!({"requestBody": optional})), "{}").unwrap();
    assert_eq!(bare.headers()["content-length"], "0");
    assert!(!bare.headers().contains_key("content-type"));
}

#[test]
fn a_form_follows_its_encodings() {
    let media = json!({
        "schema": {"properties": {"a": {}, "deep": {}, "list": {}, "object": {}}},
        "encoding": {"deep": {"style": "deepObject"}},
    });
    let body = json!({"content": {"application/x-www-form-urlencoded": media}});
    let arguments =
        json!({"a": "1&b=2", "deep": [{"x": true}], "list": [1, 2], "object": {"y": 1}});
    let form = "a=1%26b%3D2&deep%5B0%5D%5Bx%5D=true&list=1&list=2&object=%7B%22y%22%3A1%7D";
    assert_eq!(sent(body, arguments).1, form);
}

#[test]
fn a_file_is_a_part_with_a_name() {
    let schema =
        json!({"properties": {"file": {"type": "string", "format": "binary"}, "note": {}}});
    let (media_type, body) =
        sent(body_of("multipart/form-data", schema), json!({"file": "a\n", "note": 1}));
    let boundary = media_type.strip_prefix("multipart/form-data; boundary=").unwrap();
    let expected = "--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"file\"\r\n\
                    Content-Type: application/octet-stream\r\n\r\na\n\r\n\
                    --B\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\n1\r\n--B--\r\n";
    assert_eq!(body.replace(boundary, "B"), expected);
}

#[test]
fn a_query_in_a_path_is_sent_and_a_fragment_is_not() {
    let api = one("/a?beta=true#second", json!({"parameters": [{"name": "q", "in": "query"}]}));
    assert_eq!(target(&api, json!({"q": 1})), "/a?beta=true&q=1");
    request(&api, json!({"q": {"beta": false}})).unwrap_err();
}
