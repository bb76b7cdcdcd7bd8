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
