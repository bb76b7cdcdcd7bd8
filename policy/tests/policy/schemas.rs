//! Arguments against a tool's input schema.

use lockgate_policy::InputSchema;
use serde_json::{Value, json};

fn check(schema: &Value, arguments: &Value) -> Result<(), String> {
    InputSchema::new(schema.clone(), true).check(arguments)
}

#[test]
fn a_key_in_the_wrong_case_is_refused_wherever_the_schema_names_it() {
    let named = json!({"properties": {"path": {}}});
    let defs = json!({
        "a b": named,
        "anchored": {"$anchor": "here", "allOf": [named]},
        "dynamic": {"$dynamicAnchor": "there", "allOf": [named]},
        "own": {"$id": "https://example.com/own.json", "$ref": "#/$defs/in", "$defs": {"in": named}},
        "chain": {"properties": {"path": {}, "next": {"$ref": "#/$defs/chain"}}},
    });
    let object = json!({"Path": 1});
    for (inner, value) in [
        (named.clone(), &object),
        (json!({"required": ["path"]}), &object),
        (json!({"not": {"not": named}}), &object),
        (json!({"dependentSchemas": {"x": named}}), &object),
        (json!({"$ref": "#/$defs/a%20b"}), &object),
        (json!({"$ref": "#here"}), &object),
        (json!({"$dynamicRef": "#there"}), &object),
        (json!({"$ref": "https://example.com/own.json"}), &object),
        (json!({"$ref": "#/$defs/chain"}), &json!({"next": {"next": object}})),
        (json!({"unevaluatedProperties": named}), &json!({"any": object})),
        (json!({"patternProperties": {"^a": named}}), &json!({"any": object})),
        (json!({"items": {"anyOf": [named]}}), &json!([{}, object])),
        (json!({"prefixItems": [named]}), &json!([object])),
        (json!({"contains": named}), &json!([object])),
    ] {
        let schema = json!({"properties": {"x": inner}, "$defs": defs});
        let fault = check(&schema, &json!({"x": value})).unwrap_err();
        assert!(fault.contains("`Path` differs from `path`"), "{inner}: {fault}");
    }
    let schema = json!({"properties": {"path": {}, "env": {"type": "object"}}});
    assert_eq!(check(&schema, &json!({"path": "a", "env": {"PATH": "/bin"}})), Ok(()));
}

#[test]
fn a_fault_names_its_place_and_not_its_value() {
    let schema = json!({"properties": {"path": {"type": "string"}}});
    let fault = check(&schema, &json!({"path": 4_242_424})).unwrap_err();
    assert!(fault.contains("arguments/path") && !fault.contains("4242424"), "{fault}");
}

#[test]
fn of_very_many_faults_the_first_is_named() {
    let schema = json!({"additionalProperties": {"items": {"type": "string"}}});
    let named = |arguments| check(&schema, &arguments).unwrap_err().matches("arguments/").count();
    assert_eq!(named(json!({"l": vec![0; 100]})), 5);
    assert_eq!(named(json!({"l": vec![0; 300_000]})), 1);
    assert_eq!(named(json!({"k".repeat(1 << 20): vec![0; 1_000]})), 1);
}

#[test]
fn items_that_look_alike_to_a_careless_hash_are_told_apart() {
    let schema = json!({"uniqueItems": true});
    let nesting = |n: u32| -> Value {
        (0..15).map(|bit| if n >> bit & 1 == 0 { json!([]) } else { json!([[]]) }).collect()
    };
    assert_eq!(check(&schema, &(0..30_000).map(nesting).collect()), Ok(()));
    assert_eq!(check(&schema, &json!([u64::MAX, u64::MAX - 1])), Ok(()));
    for twins in [json!([1, 1.0]), json!([0, -0.0]), json!([{"a": [2.0]}, "b", {"a": [2]}])] {
        assert!(check(&schema, &twins).is_err(), "{twins}");
    }
}

#[test]
fn a_check_that_would_run_long_is_given_up_and_refuses() {
    let branches: Vec<_> = (0..400).map(|n| json!({"pattern": format!("^{n}[a-c]x")})).collect();
    for (schema, arguments) in [
        (json!({"not": {"oneOf": branches}}), json!("a".repeat(1 << 20))),
        (json!({"items": {"pattern": "^(?!b)a+$"}}), json!(vec!["a"; 20_000])),
    ] {
        let fault = check(&schema, &arguments).unwrap_err();
        assert!(fault.contains("cost budget"), "{fault}");
    }
}

#[test]
fn large_arguments_that_fit_pass() {
    let item = json!({
        "properties": {"id": {"type": "integer"}, "path": {"pattern": "^/", "maxLength": 99}},
        "required": ["id"],
        "additionalProperties": false,
    });
    let schema = json!({"items": {"oneOf": [item, {"type": "null"}]}, "uniqueItems": true});
    let items = (0..50_000).map(|n| json!({"id": n, "path": "/srv/docs/a"})).collect();
    assert_eq!(check(&schema, &items), Ok(()));
}
