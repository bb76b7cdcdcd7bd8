//! Merged capabilities and instructions.

use lockgate_tests::{Gate, Mock, TASKS, json, string};

#[tokio::test]
async fn an_extension_is_advertised_only_if_it_works() {
    let [ui, skills, events] =
        ["ui", "skills", "events"].map(|name| format!("io.modelcontextprotocol/{name}"));
    let declared = json!({"events": {}, "extensions": {&ui: {}, &skills: {}, &events: {}}});
    for (allowed, expected) in [
        ("[]", json!({&ui: {}, TASKS: {}})),
        ("['skills/list']", json!({&ui: {}, &skills: {}, TASKS: {}})),
    ] {
        let s = Mock::modern().patching("greeting", json!({"capabilities": declared}));
        let setup = Gate::setup().server("s", s);
        let gate = setup.config(&format!("servers.s.allow_methods = {allowed}")).start().await;
        for route in ["/mcp", "/mcp/s"] {
            let capabilities = gate.agent("ci").on(route).greeting().await["capabilities"].take();
            assert_eq!(capabilities["extensions"], expected);
            assert_eq!(capabilities.get("events"), None);
        }
    }
}

#[tokio::test]
async fn every_servers_instructions_get_through_a_client_that_cuts_them() {
    let texts = [("a", "Ask 🙂 ".repeat(900)), ("b", "Bow. ".repeat(700)), ("c", "Count.".into())];
    let mut setup = Gate::setup();
    for (name, text) in &texts {
        setup =
            setup.server(name, Mock::modern().patching("greeting", json!({"instructions": text})));
    }
    let gate = setup.start().await;
    let agent = gate.agent("ci");
    let merged = string(&agent.greeting().await["instructions"]);
    let kept = String::from_utf16_lossy(&merged.encode_utf16().take(4096).collect::<Vec<_>>());
    assert!(kept.contains("lockgate__instructions"));
    assert!(agent.tools().await.contains(&"lockgate__instructions".to_owned()));
    let whole = agent.call("lockgate__instructions", json!({})).await.text();
    for (name, text) in &texts {
        assert!(kept.contains(&text.chars().take(1500).collect::<String>()), "{name}");
        assert!(merged.contains(text) && whole.contains(text), "{name}");
    }
}
