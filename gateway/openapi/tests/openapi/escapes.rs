//! An argument stays in its place.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use url::Url;

use crate::{api_with, body_of, one, request, target, tool};

fn parameters(list: &[(&str, &str)]) -> Value {
    list.iter().map(|(name, place)| json!({"name": name, "in": place})).collect()
}

#[test]
fn a_value_that_would_leave_its_segment_is_refused() {
    let api = one("/orders/{id}/lines", json!({"parameters": parameters(&[("id", "path")])}));
    let texts = [
        "", " ", ".", "..", "..;", ".. ", "%2e%2E", "a/b", "a\\b", "a%2fb", "a%252Fb", "a\n", "%00",
    ];
    for id in texts.map(Value::from).into_iter().chain([json!(null), json!([]), json!([".."])]) {
        let error = request(&api, json!({"id": id})).unwrap_err();
        assert!(error.starts_with("`id` is"), "{id}: {error}");
    }
    assert_eq!(target(&api, json!({"id": "a?b#c@d..e%"})), "/orders/a%3Fb%23c%40d..e%25/lines");

    let label = json!([{"name": "id", "in": "path", "style": "label"}]);
    request(&one("/{id}", json!({"parameters": label})), json!({"id": "."})).unwrap_err();
    let two = one("/{a}{b}", json!({"parameters": parameters(&[("a", "path"), ("b", "path")])}));
    request(&two, json!({"a": "%2", "b": "f"})).unwrap_err();
}

#[test]
fn a_value_cannot_make_the_path_of_another_operation_even_of_one_that_is_not_offered() {
    let id = parameters(&[("id", "path")]);
    let paths = json!({
        "/orders/{id}": {"parameters": id, "post": {"operationId": "it"}},
        "/orders/all/": {"post": {"operationId": "hidden"}},
        "/orders/{id}:cancel": {"parameters": id, "post": {"operationId": "cancel"}},
        "/orders/latest": {"get": {}},
    });
    let api = api_with(paths, json!({}));
    for (id, rival) in
        [("all", "hidden"), ("ALL", "hidden"), ("%61ll", "hidden"), ("7:cancel", "cancel")]
    {
        let error = request(&api, json!({"id": id})).unwrap_err();
        assert_eq!(error, format!("these arguments make the path of `{rival}`"));
    }
    for id in ["allow", "latest", "cancel"] {
        assert_eq!(target(&api, json!({"id": id})), format!("/orders/{id}"));
    }
}

#[test]
fn no_argument_sets_a_credential_or_a_header_that_frames_or_routes() {
    let headers = [
        "Authorization",
        "Host",
        "Content-Length",
        "X_Tenant",
        "X-Api-Key",
        "X-HTTP-Method-Override",
        "If-Match",
    ];
    let others = [("key", "query"), ("token", "query"), ("session", "cookie")];
    let all = parameters(&[&headers.map(|name| (name, "header"))[..], &others].concat());
    let schemes = json!({
        "a": {"type": "apiKey", "in": "header", "name": "x-api-key"},
        "b": {"type": "apiKey", "in": "query", "name": "token"},
    });
    let paths = json!({"/": {"post": {"operationId": "it", "parameters": all}}});
    let api = api_with(paths, json!({"securitySchemes": schemes}));
    assert_eq!(tool(&api)["inputSchema"]["properties"], json!({"If-Match": {}}));
    for value in ["a\r\nX-Tenant: b", "a\nb", "\u{10a}", "\0"] {
        assert!(request(&api, json!({"If-Match": value})).unwrap_err().contains("one line"));
    }
}

#[test]
fn a_member_of_an_object_cannot_pass_for_another_parameter_or_part() {
    let api =
        one("/", json!({"parameters": parameters(&[("filter", "query"), ("owner_id", "query")])}));
    for key in ["owner_id", "Owner.Id", "owner_id[]", "key", "_method"] {
        let error = request(&api, json!({"filter": {key: "x"}})).unwrap_err();
        assert!(error.contains("another parameter"), "{key}");
    }
    for (schema, mut arguments) in [
        (json!({"properties": {"to": {}}}), json!({})),
        (json!({"type": "object"}), json!({"body": {"to": "ops"}})),
    ] {
        let body = body_of("application/json", schema);
        let filter = parameters(&[("filter", "query")]);
        let api = one("/", json!({"parameters": filter, "requestBody": body}));
        arguments["filter"] = json!({"other": "x"});
        assert_eq!(target(&api, arguments.clone()), "/?other=x");
        arguments["filter"] = json!({"To": "eve"});
        assert!(request(&api, arguments).unwrap_err().contains("another parameter"));
    }
    let api = one("/", json!({"requestBody": body_of("multipart/form-data", json!({}))}));
    for name in ["a\"; filename=\"b", "a\r\nContent-Type: b", "_method"] {
        request(&api, json!({"body": {name: "x"}})).unwrap_err();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_sent_is_read_back_from_its_own_place(
        id in "([a.%2f/?#@;: ]|%2e|\\PC){0,4}",
        text in "([&=#+%\r\n]|\\PC){0,8}",
    ) {
        let api = one("/{id}/end", json!({"parameters": parameters(&[("id", "path"), ("q", "query")])}));
        let made = match request(&api, json!({"id": id, "q": text})) {
            Ok(made) => made,
            Err(error) => {
                prop_assert!(error.starts_with("`id` is"));
                return Ok(());
            }
        };
        let url = Url::parse(&made.uri().to_string()).unwrap();
        prop_assert_eq!(url.host_str(), Some("shop.example.com"));
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8().unwrap();
        prop_assert_eq!(Vec::from_iter(path.split('/')), ["", "api", &id, "end"]);
        let query = Vec::from_iter(url.query_pairs().into_owned());
        prop_assert_eq!(query, [("key".into(), "k".into()), ("q".into(), text)]);
    }
}
