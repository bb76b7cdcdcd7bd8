//! The sample policies, the manual's examples and the schema.

use std::path::{Path, PathBuf};
use std::{env, fs};

use lockgate_source::Source;

use crate::harness::{passes, policy};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[test]
fn every_sample_policy_passes_its_cases_without_a_warning() {
    let files =
        fs::read_dir(in_repository("config/policies")).unwrap().map(|file| file.unwrap().path());
    let samples: Vec<_> =
        files.filter(|path| !path.to_string_lossy().ends_with(".test.toml")).collect();
    assert!(samples.len() >= 5);
    for path in samples {
        let policy = policy(&fs::read_to_string(&path).unwrap());
        assert_eq!(policy.warnings(), []);
        passes(&policy, &Source::read(&path.with_extension("test.toml")).unwrap());
    }
}

/// A block of cases tests the policy in the block before it.
#[test]
fn the_manuals_examples_work() {
    examples_work("docs/reference/policy.md");
    examples_work("docs/reference/conditions.md");
    examples_work("docs/guides/write-a-policy.md");
    examples_work("docs/guides/contain-prompt-injection.md");
}

fn examples_work(page: &str) {
    let guide = fs::read_to_string(in_repository(page)).unwrap();
    let blocks = guide.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let (mut latest, mut tested) = (None, 0);
    for block in blocks {
        if block.contains("[[case]]") {
            passes(&latest.take().unwrap(), &Source::new(page, block));
            tested += 1;
        } else {
            assert_eq!(latest.insert(policy(block)).warnings(), []);
        }
    }
    assert!(tested > 0);
}

#[test]
fn the_schema_is_current() {
    let (path, schema) = (in_repository("config/policy.schema.json"), lockgate_policy::schema());
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&path, format!("{schema:#}\n")).unwrap();
    }
    let published: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(published == schema, "run this test with UPDATE_SCHEMA=1");
}
