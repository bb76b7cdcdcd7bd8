//! Schemas of other drafts and of none: what can be checked binds, and the rest admits.

use lockgate_policy::InputSchema;
use serde_json::{Value, json};

/// Holds the schema of one argument, beside a sound one, to what it must admit and refuse.
#[track_caller]
fn holds(x: &Value, admitted: &Value, refused: &Value) -> Vec<String> {
    let schema = json!({
        "$id": "https://example.com/tool",
        "type": "object",
        "properties": {"x": x, "note": {"type": "string"}},
        "$defs": {"int": {"type": "integer"}},
        "components": {"schemas": {"a b": {"type": "integer"}}},
    });
    let schema = InputSchema::new(schema, true);
    for value in admitted.as_array().unwrap() {
        assert_eq!(schema.check(&json!({"x": value})), Ok(()), "{x}: {value}");
        let Err(fault) = schema.check(&json!({"x": value, "note": 5})) else { panic!("{x}") };
        assert!(fault.contains("arguments/note"), "{x}: {fault}");
    }
    for value in refused.as_array().unwrap() {
        let Err(fault) = schema.check(&json!({"x": value})) else { panic!("{x}: {value}") };
        assert!(fault.contains("arguments/x"), "{x}: {fault}");
    }
    schema.flaws()
}

fn rows(table: &Value) -> impl Iterator<Item = (&Value, &Value, &Value)> {
    table.as_array().unwrap().iter().map(|row| (&row[0], &row[1], &row[2]))
}

#[test]
fn a_flaw_is_named_and_costs_only_its_own_check() {
    let table = json!([
        [{"minimum": 0, "exclusiveMinimum": true}, [60], [0, -1]],
        [{"maximum": 9, "exclusiveMaximum": false}, [9], [10]],
        [{"type": "int", "maximum": 9}, [3], [10]],
        [{"type": ["string", "None"]}, [null, "a"], []],
        [{"type": "string", "required": true}, ["a"], [1]],
        [{"required": null, "properties": {"a": {"type": "string"}}}, [{}], [{"a": 1}]],
        [{"required": ["a", "a", 1]}, [{"a": 1}], [{}]],
        [{"minLength": "3", "maxLength": 4.0}, ["a"], ["abcde"]],
        [{"enum": [], "anyOf": [], "multipleOf": 0, "uniqueItems": 1}, [1], []],
        [{"items": [{"type": "string"}], "additionalItems": false}, [["a"]], [[1], ["a", 1]]],
        [{"properties": {"a": "string"}, "additionalProperties": false}, [{"a": 1}], [{"b": 1}]],
        [{"$ref": "#/$defs/gone", "type": "object"}, [{}], [1]],
        [{"$ref": "https://example.com/a.json"}, [1], []],
        [{"$ref": 7}, [1], []],
        [{"pattern": "(", "maxLength": 1}, ["a"], ["ab"]],
        [null, [1], []],
    ]);
    for (x, admitted, refused) in rows(&table) {
        let flaws = holds(x, admitted, refused);
        assert!(!flaws.is_empty(), "{x}");
        assert!(flaws.iter().all(|it| it.starts_with("#/properties/x")), "{flaws:?}");
    }
}

#[test]
fn what_is_left_out_never_makes_a_schema_stricter() {
    let flawed = json!({"type": "int"});
    let table = json!([
        [{"not": flawed}, ["a"], []],
        [{"oneOf": [flawed, {"type": "string"}]}, [1, "a"], []],
        [{"oneOf": [{"$ref": "#/properties/x/a"}, {"type": "string"}], "a": flawed}, ["a"], []],
        [{"if": flawed, "then": {"const": 1}, "else": {"const": "a"}}, [1, "a"], [2]],
        [{"contains": flawed, "maxContains": 1}, [[1, "a"]], [[]]],
        [{"allOf": [{"$ref": "#/gone"}], "unevaluatedProperties": false}, [{"a": 1}], []],
        [{"patternProperties": {"(": {}}, "additionalProperties": false}, [{"a": 1}], []],
        [{"prefixItems": {}, "items": false}, [[1]], []],
    ]);
    for (x, admitted, refused) in rows(&table) {
        assert!(!holds(x, admitted, refused).is_empty(), "{x}");
    }
}

#[test]
fn an_unusual_schema_binds_as_it_was_meant_and_has_no_flaw() {
    let text = json!({"type": "string", "nullable": true});
    let table = json!([
        [text, [null, "a"], [1]],
        [{"$ref": "#/$defs/int", "nullable": true}, [null, 1], ["a"]],
        [{"enum": ["a"], "x-nullable": true}, [null, "a"], ["b"]],
        [{"oneOf": [text, {"type": "integer", "nullable": true}]}, [null, 1], [true]],
        [{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}], [{"a": 1, "b": 1}]],
        [{"$ref": "#/components/schemas/a%20b"}, [1], ["a"]],
        [{"$ref": "#/$defs/int", "minimum": 1}, [1], [0, "a"]],
        [{"format": "int32", "description": null, "examples": 1, "$id": "a b"}, ["a"], []],
        [{"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}, [{}], [{"a": 1}, {"c": 1}]],
        [{"not": {"pattern": "^admin$"}}, ["a"], ["admin"]],
        [{"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": false}, [{"a": 1}], [{"b": 1}]],
        [{"not": {"$ref": "#/$defs/int"}}, ["a"], [1]],
        [{"multipleOf": 0.01}, [0.07, 19.99], [0.001]],
    ]);
    for (x, admitted, refused) in rows(&table) {
        assert_eq!(holds(x, admitted, refused), [""; 0], "{x}");
    }
}

#[test]
fn a_pattern_refuses_only_what_every_dialect_refuses() {
    let table = json!([
        [r"^[\w-.]+$", ["a-b.c", "é"], ["a b", "a/b"]],
        [r"^[.-\w]+$", ["a-b.c"], ["a b"]],
        [r"^\w+$", ["naïve", "a\n"], ["a b", "😀"]],
        [r"^\w{1,999}$", ["naïve"], ["a b"]],
        [r"^\d+$", ["٤٢"], ["4a"]],
        [r"^\W$", ["é"], ["a"]],
        [r"^[^\W\d_]+$", ["é"], ["1"]],
        [r"a\b", ["aé"], ["ab"]],
        [r"^.$", ["\r"], ["ab"]],
        [r"\A(?P<n>a)(?P=n)\Z", ["aa"], ["ab"]],
        [r"(?i)^abc\z", ["ABC"], ["abd"]],
        [r"^[[:alpha:]]+$", ["ab"], ["1"]],
        [r"^[a-z-[aeiou]]+$", ["xyz"], ["1"]],
        [r"^[a-z&&[^b]]$", ["a"], ["1"]],
        [r"^[^]*x$", ["\nx"], ["y"]],
        [r"^[]a]$", ["]"], ["b"]],
        [r"^\<a\_\>\/\u00e9{$", ["<a_>/é{"], ["a"]],
        [r"^\p{L}\pN$", ["é1"], ["11"]],
        [r"^(?!\.)[\w.]+$", ["a.b"], [".a"]],
    ]);
    for (pattern, admitted, refused) in rows(&table) {
        assert_eq!(holds(&json!({"pattern": pattern}), admitted, refused), [""; 0], "{pattern}");
    }
    let keyed = json!({"patternProperties": {r"^\w+$": {}}, "additionalProperties": false});
    holds(&keyed, &json!([{"é": 1}]), &json!([{"a b": 1}]));
}

#[test]
fn any_draft_is_read_and_no_top_keeps_a_tool_from_being_called() {
    let properties = json!({"n": {"type": "integer"}});
    for top in [
        json!({"$schema": "http://json-schema.org/draft-03/schema#"}),
        json!({"$schema": "https://json-schema.org/draft-07/schema", "unevaluatedProperties": false}),
        json!({"$schema": "https://spec.openapis.org/oas/3.1/dialect/base"}),
        json!({"$schema": 7, "$id": 7, "$defs": 7}),
        json!({"type": "array"}),
    ] {
        let mut schema = top.clone();
        schema["properties"] = properties.clone();
        let schema = InputSchema::new(schema, true);
        assert_eq!(schema.check(&json!({"n": 1, "more": 1})), Ok(()), "{top}");
        assert!(schema.check(&json!({"n": "1"})).is_err(), "{top}");
    }
    for schema in [json!(null), json!(false), json!("object"), json!([]), json!({"$ref": "#"})] {
        assert_eq!(InputSchema::new(schema.clone(), true).check(&json!({})), Ok(()), "{schema}");
    }
}
