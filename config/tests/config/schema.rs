use std::{env, fs};

use serde_json::Value;

#[test]
fn the_committed_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/lockgate.schema.json");
    let schema = lockgate_config::schema();
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(path, format!("{schema:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(committed == schema, "run this test with UPDATE_SCHEMA=1");
}

const MANUAL: &str = include_str!("../../../docs/reference/configuration.md");

/// The keys of each table of the file.
fn tables() -> Vec<Vec<String>> {
    let schema = lockgate_config::schema();
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let tables = tables.filter_map(|table| table["properties"].as_object());
    tables.map(|keys| keys.keys().cloned().collect()).collect()
}

#[test]
fn each_table_has_a_section_of_the_manual_with_all_its_keys() {
    let is_table =
        |key: &str| [format!("{key}]`"), format!("`[{key}.")].iter().any(|it| MANUAL.contains(it));
    for mut keys in tables() {
        keys.retain(|key| !is_table(key));
        let has_all = |section: &str| keys.iter().all(|key| section.contains(&format!("`{key}`")));
        assert!(MANUAL.split("\n## ").any(has_all), "no section has all of {keys:?}");
    }
}

#[test]
fn the_manual_lists_no_key_that_does_not_exist() {
    let keys = tables().concat();
    let key_tables = MANUAL.split("\n\n").filter(|block| block.contains(" | Default | "));
    let first_cells =
        key_tables.flat_map(|table| table.lines().skip(2)).filter_map(|row| row.split('|').nth(1));
    let listed: Vec<_> = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(listed.contains(&"listen"));
    for key in listed {
        assert!(keys.iter().any(|it| it == key), "{key}");
    }
}
