use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

use crate::{body_of, one};

/// The result of an operation that promises `schema`.
fn result(schema: Value, status: u16, media_type: &str, body: &[u8]) -> Value {
    let api = one("/", json!({"responses": {"2XX": body_of("application/json", schema)}}));
    let response = Response::builder().status(status).header("content-type", media_type);
    let response = response.header("set-cookie", "a=b").body(Bytes::copy_from_slice(body)).unwrap();
    let result =
        api.operation("it").unwrap().result(&response, &|text| text.replace("secret", "***"));
    result.to_json().read().unwrap()
}

#[test]
fn a_success_fits_the_output_schema_whatever_its_body_and_loses_nothing() {
    let order = json!({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
        "id": {"type": "integer", "minimum": 5},
        "lines": {"type": "array", "items": {"properties": {"name": {"type": "string"}}}},
    }});
    let orders = json!({"type": "array", "items": order});
    for (schema, body, expected) in [
        (&order, r#"{"id":1.0,"more":1}"#, json!({"id": 1.0, "more": 1})),
        (
            &order,
            r#"{"id":1,"lines":[{"name":null}]}"#,
            json!({"id": 1, "_unexpected": {"lines": [{"name": null}]}}),
        ),
        (
            &order,
            r#"{"id":1.5,"_unexpected":2}"#,
            json!({"_unexpected": {"id": 1.5, "_unexpected": 2}}),
        ),
        (&order, r#"{"id":1,"id":"x"}"#, json!({"result": r#"{"id":1,"id":"x"}"#})),
        (&order, "[1]", json!({"result": [1]})),
        (&order, "Done", json!({"result": "Done"})),
        (&orders, r#"[{"id":1}]"#, json!({"result": [{"id": 1}]})),
        (&orders, r#"{"id":1}"#, json!({"_unexpected": {"result": {"id": 1}}})),
        (&json!({}), r#"{"id":1}"#, json!({"id": 1})),
    ] {
        let content = json!([{"type": "text", "text": body}]);
        let whole = json!({"content": content, "structuredContent": expected});
        assert_eq!(result(schema.clone(), 200, "application/json", body.as_bytes()), whole);
    }
    let empty = result(order, 204, "", b"");
    assert_eq!(empty["content"][0]["text"], "The API answered with HTTP 204 No Content.");
    assert_eq!(empty["structuredContent"], json!({}));
}

#[test]
fn text_is_decoded_and_only_what_is_no_text_is_base64() {
    let block =
        |media_type, body: &[u8]| result(json!({}), 200, media_type, body)["content"][0].take();
    assert_eq!(block("text/csv; Charset=\"ISO-8859-1\"", b"caf\xe9")["text"], "café");
    assert_eq!(block("application/json", b"\xef\xbb\xbf{}")["text"], "{}");
    assert_eq!(block("application/octet-stream", b"plain")["text"], "plain");
    assert_eq!(
        block("image/png", b"\x89PN"),
        json!({"type": "image", "mimeType": "image/png", "data": "iVBO"})
    );
    assert_eq!(block("application/zip", b"PK\0")["resource"]["blob"], "UEsA");
}

#[test]
fn a_failure_has_its_status_and_its_body_without_secrets() {
    let text = "The API answered with HTTP 403 Forbidden.\n{\"bad key\":\"***\"}";
    let failure =
        result(json!({"type": "object"}), 403, "application/json", br#"{"bad key":"secret"}"#);
    assert_eq!(failure, json!({"content": [{"type": "text", "text": text}], "isError": true}));
}
