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
fn of_very_many_faults_the_first_are_named() {
    let schema = json!({"additionalProperties": {"items": {"type": "string"}}});
    let named = |arguments| check(&schema, &arguments).unwrap_err().matches("arguments/").count();
    assert_eq!(named(json!({"l": vec![0; 100]})), 5);
    assert_eq!(named(json!({"l": vec![0; 300_000]})), 5);
    assert_eq!(named(json!({"k".repeat(1 << 20): vec![0; 1_000]})), 4);

    let optional =
        json!({"anyOf": [{"items": {"type": "string"}, "type": "array"}, {"type": "null"}]});
    let fault = check(&optional, &json!(vec![0; 300_000])).unwrap_err();
    assert!(fault.contains(r#"arguments/0: value is not of type "string""#), "{fault}");
}

#[test]
fn a_refusal_is_short_however_many_or_long_the_keys_are() {
    let closed = json!({"properties": {"a": {}}, "additionalProperties": false});
    let many: Value = (0..50_000).map(|n| (format!("k{n}"), 0)).collect();
    let long = json!({"k".repeat(1 << 20): 0});
    for (schema, arguments, cause) in [
        (&closed, &many, "not allowed ('k0', 'k1',"),
        (&closed, &long, "not allowed"),
        (&json!({"additionalProperties": {"type": "string"}}), &long, "not of type"),
        (&json!({"propertyNames": {"maxLength": 1}}), &many, r#""k0" is longer than 1"#),
    ] {
        let fault = check(schema, arguments).unwrap_err();
        assert!(fault.len() < 2_000 && fault.contains(cause), "{fault:.2000}");
    }
}

/// Puts a node around a filter, and gives the path down to that.
type Wrap = fn(usize, Value) -> (Value, String);

/// The ways in which servers describe a filter of `and`, `or` and `not`.
fn filters() -> Vec<(Value, Wrap)> {
    const OPERATORS: [&str; 3] = ["and", "or", "not"];
    let keyed: Wrap = |level: usize, inner| {
        let operator = OPERATORS[level % 3];
        (json!({operator: [{"field": "a", "is": 1}, inner]}), format!("/{operator}/1"))
    };
    // The tag sorts before the one list and after the other, and the library goes in that order.
    let args: Wrap = |level: usize, inner| {
        (json!({"op": OPERATORS[level % 3], "args": [inner]}), "/args/0".to_owned())
    };
    let terms: Wrap = |level: usize, inner| {
        (json!({"op": OPERATORS[level % 3], "terms": [inner]}), "/terms/0".to_owned())
    };
    let list = json!({"type": "array", "items": {"$ref": "#"}});
    let mut filters = Vec::new();
    for (union, is_open) in [("anyOf", false), ("anyOf", true), ("oneOf", false), ("oneOf", true)] {
        for (key, node) in [("", keyed), ("args", args), ("terms", terms)] {
            let members = OPERATORS.map(|operator| match key {
                "" => json!({operator: list}),
                _ => json!({"op": {"const": operator}, key: list}),
            });
            let leaf = json!({"field": {"type": "string"}, "is": {}});
            let object = |members: Value| {
                let required: Vec<_> = members.as_object().unwrap().keys().collect();
                json!({"type": "object", "properties": members, "required": required, "additionalProperties": is_open})
            };
            let branches: Vec<_> = members.into_iter().chain([leaf]).map(object).collect();
            filters.push((json!({union: branches}), node));
        }
    }
    filters
}

#[test]
fn a_deep_filter_passes_and_its_one_bad_leaf_is_named() {
    for (schema, node) in filters() {
        for depth in [0, 1, 3, 12, 45] {
            let around = |leaf: Value| {
                (0..depth).fold((leaf, String::new()), |(inner, path), level| {
                    let (outer, step) = node(level, inner);
                    (outer, format!("{step}{path}"))
                })
            };
            assert_eq!(check(&schema, &around(json!({"field": "a", "is": 1})).0), Ok(()));
            for (leaf, cause) in [
                (json!({"feild": "a", "is": 1}), r#""field" is a required property"#),
                (json!({"field": 7, "is": 1}), r#"/field: value is not of type "string""#),
            ] {
                let (arguments, path) = around(leaf);
                let fault = check(&schema, &arguments).unwrap_err();
                let is_named = fault.contains(&format!("arguments{path}")) && fault.contains(cause);
                assert!(is_named && !fault.contains("was expected"), "{schema} {depth}: {fault}");
            }
        }
    }
}

#[test]
fn of_several_branches_the_one_that_was_meant_is_explained() {
    let shape = |kind: &str, size: &str| json!({"properties": {"kind": {"const": kind}, size: {"type": "number"}}, "required": [size]});
    let schema =
        json!({"anyOf": [{"type": "null"}, shape("circle", "radius"), shape("square", "side")]});
    for (arguments, expected) in [
        (json!({"kind": "square"}), r#"arguments: "side" is a required property."#),
        (
            json!({"kind": "square", "side": "1"}),
            r#"arguments/side: value is not of type "number"."#,
        ),
        (
            json!({"kind": "oval", "side": 1, "radius": 1}),
            r#"arguments/kind: "circle" was expected, or "square" was expected."#,
        ),
    ] {
        let fault = check(&schema, &arguments).unwrap_err();
        assert!(fault.ends_with(&format!("schema: {expected}")), "{fault}");
    }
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
