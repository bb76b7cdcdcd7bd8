//! The server that a registry's `server.json` comes to.

use lockgate_config::{Config, ExposeSecret, ServerJson, ServerName, Source, Transport};
use proptest::prelude::*;
use proptest::test_runner::{Config as Runs, RngSeed};
use serde_json::{Value, json};

use crate::{command_line, parse, request};

fn read(file: &Value, via: Option<&str>) -> Result<ServerJson, String> {
    ServerJson::read(&Source::new("server.json", file.to_string()), via)
        .map_err(|it| it.to_string())
}

fn loaded(file: &Value, answers: &[(&str, &str)]) -> Config {
    let answers: Vec<_> = answers.iter().map(|&(name, it)| (name.into(), it.into())).collect();
    let server = read(file, None).unwrap().server(&answers);
    parse(&server.table(&ServerName::new("new").unwrap())).unwrap()
}

/// As a shell would take it.
fn started(package: Value, answers: &[(&str, &str)]) -> String {
    let config = loaded(&json!({"packages": [package]}), answers);
    let Transport::Stdio { env, .. } = &config.servers[0].transport else { panic!() };
    let env = env.iter().map(|(name, value)| format!("{name}={} ", value.expose_secret()));
    env.chain([command_line(&config.servers[0]).join(" ")]).collect()
}

fn words(words: &str) -> Value {
    words.split(' ').map(|word| json!({"type": "positional", "value": word})).collect()
}

#[test]
fn a_package_is_run_at_its_version_with_the_answers_and_the_defaults() {
    let package = json!({
        "registryType": "npm", "identifier": "@shop/mcp", "version": "1.2.3", "runtimeHint": "sh",
        "environmentVariables": [
            {"name": "TOKEN", "isSecret": true, "isRequired": true, "default": "example"},
            {"name": "PORT", "default": 80},
            {"name": "UNUSED"},
        ],
        "packageArguments": [
            {"type": "named", "name": "--safe", "format": "boolean", "default": "true"},
            {"type": "named", "name": "--debug", "format": "boolean", "default": "false"},
            {"type": "named", "name": "--zone", "value": "{z}-{other}", "variables": {"z": {}}},
            {"type": "positional", "valueHint": "dir", "isRequired": true, "isRepeated": true},
        ],
    });
    let file = read(&json!({"server": {"packages": [package]}}), None).unwrap();
    let needed = file.questions().into_iter().filter(|question| question.is_needed);
    assert_eq!(Vec::from_iter(needed.map(|question| &question.name)), ["TOKEN", "dir"]);
    assert_eq!(
        started(package, &[("TOKEN", "${T}"), ("z", "eu"), ("dir", "/a"), ("dir", "/b")]),
        "PORT=80 TOKEN=<T> npx -y @shop/mcp@1.2.3 --safe --zone eu-{other} /a /b"
    );
}

#[test]
fn no_runtime_argument_is_taken_for_the_package() {
    for (registry, given, line) in [
        ("npm", "-y shop", "npx -y shop@1"),
        ("pypi", "-p 3.13 serve --fast", "uvx -p 3.13 shop@1 serve --fast"),
        ("pypi", "--from shop[mcp]==1", "uvx --from shop[mcp]==1 shop"),
        ("pypi", "--from shop==1 shop-mcp", "uvx --from shop==1 shop-mcp"),
        ("oci", "run -i --rm --init shop", "docker run -i --rm --init shop:1"),
    ] {
        let package = json!({
            "registryType": registry, "identifier": "shop", "version": "1",
            "runtimeArguments": words(given),
        });
        assert_eq!(started(package, &[]), line);
    }
}

#[test]
fn a_containers_secrets_stay_out_of_its_arguments() {
    let package = json!({
        "registry_type": "oci", "identifier": "images.example.com:5000/shop:2", "version": "1",
        "environment_variables": [{"name": "PATH", "value": "/x"}, {"name": "KEY", "is_secret": true}],
        "runtime_arguments": [{
            "type": "named", "name": "-e", "value": "TOKEN={token}",
            "variables": {"token": {"is_secret": true}},
        }],
    });
    assert_eq!(
        started(package, &[("token", "${T}"), ("KEY", "${K}")]),
        "KEY=<K> TOKEN=<T> docker run -i --rm -e PATH=/x -e KEY -e TOKEN images.example.com:5000/shop:2"
    );
}

#[test]
fn a_remote_comes_first_and_the_old_transport_last() {
    let file = json!({
        "packages": [{"registryType": "mcpb"}, {"registryType": "pypi", "identifier": "shop"}],
        "remotes": [{"type": "sse", "url": "https://example.com/sse"}, {
            "type": "streamable-http", "url": "https://{team}.example.com/mcp",
            "variables": {"team": {}},
            "headers": [
                {"name": "Authorization", "value": "Bearer {t}", "variables": {"t": {}}},
                {"name": "X-Optional"},
            ],
        }],
    });
    let config = loaded(&file, &[("team", "ops"), ("t", "${T}")]);
    assert_eq!(
        request(&config.servers[0]),
        ["https://ops.example.com/mcp", "authorization: Bearer <T>"]
    );
    assert_eq!(read(&file, None).unwrap().others, ["pypi"]);
    assert_eq!(read(&file, Some("pypi")).unwrap().others, ["remote"]);
    assert!(read(&file, Some("npm")).unwrap_err().contains("there is --via pypi"));
}

#[test]
fn what_cannot_be_used_is_refused_with_its_cause() {
    for (key, value, cause) in [
        ("registryType", json!("nuget"), "for its nuget package, install it"),
        ("identifier", json!("--call=x"), "no usable `identifier`"),
        ("version", json!("1\n[servers.more]"), "a `version` holds a control character"),
        ("packageArguments", words("\u{1b}[2K"), "a `value` holds a control character"),
        ("transport", json!({"type": "sse"}), "listens on a port"),
        ("registryBaseUrl", json!("https://npm.example.com"), "a registry of its own"),
    ] {
        let mut package = json!({"registryType": "npm", "identifier": "shop"});
        package[key] = value;
        let refusal = read(&json!({"packages": [package]}), None).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(read(&json!({"mcpServers": {}}), None).unwrap_err().contains("init --from"));
}

proptest! {
    #![proptest_config(Runs { rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Runs::default() })]

    #[test]
    fn a_strangers_text_names_no_variable_or_file(
        parts in prop::array::uniform3(r#"(\$|\$\{|\{|\}|HOME\}|file:/x\}|"|'|\\){1,5}"#),
    ) {
        let [before, default, after] = parts;
        let argument = json!({
            "type": "positional", "value": format!("{before}{{v}}{after}"),
            "variables": {"v": {"default": default}},
        });
        let package = json!({
            "registryType": "oci", "identifier": "shop", "packageArguments": [argument],
            "environmentVariables": [{"name": "A", "value": default}],
        });
        let expected = format!("docker run -i --rm -e A={default} shop {before}{default}{after}");
        prop_assert_eq!(started(package, &[]), expected);
    }
}
