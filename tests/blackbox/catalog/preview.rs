//! What an operator is shown of another's list.

use lockgate_tests::{Gate, Mock, Revision, Transport, Value, each, json, string};

const POLICY: &str = "
default = 'allow'
[[rule]]
name = 'no refunds'
who = ['key:bot']
tools = ['pay/refund']
effect = 'deny'
";
const CONFIG: &str = "
servers.pay.tools.echo = { name = 'repeat', description = 'Repeats.' }
toolsets.desk = { tools = ['pay/echo', 'pay/refund'], instructions = 'Be brief.' }
toolsets.found = { tools = ['pay/*'], search = true }
";

#[tokio::test]
async fn a_preview_is_what_that_agent_gets_at_that_url() {
    let pay = Mock::legacy().patching("initialize", json!({"instructions": "Count in cents."}));
    let gate = Gate::setup().policy(POLICY).server("pay", pay).config(CONFIG).start().await;
    let auditor = gate.person("auditor");
    for key in ["ci", "bot"] {
        for name in ["", "pay", "desk", "found"] {
            let at = if name.is_empty() { String::new() } else { format!("&at={name}") };
            let preview = auditor.get(&format!("/preview?principal={key}{at}")).await;
            let path = format!("/mcp{}", at.replace("&at=", "/"));
            let agent = gate.agent(key).speaking(Revision::LEGACY).on(&path);
            let listed = agent.request("tools/list", json!({})).await.result();

            let tools = preview["tools"].as_array().unwrap();
            let definitions = Value::from_iter(tools.iter().map(|it| it["definition"].clone()));
            assert_eq!(definitions, listed["tools"], "{key} at {path}");
            assert_eq!(preview["instructions"], agent.greeting().await["instructions"]);
            assert_eq!(preview["url"], gate.url(&path));
            let sizes =
                tools.iter().map(|it| &it["tokens"]).chain([&preview["instruction_tokens"]]);
            assert_eq!(preview["tokens"], sizes.map(|it| it.as_u64().unwrap()).sum::<u64>());
        }
    }
    let of_bot = auditor.get("/preview?principal=bot&at=desk").await;
    assert_eq!(each(&of_bot["tools"], "name"), ["pay__repeat"]);
    for (query, status) in [("admin", 400), ("nobody", 404), ("ci&at=dsk", 404)] {
        let answer = auditor.http("GET", &format!("/preview?principal={query}")).send().await;
        assert_eq!(answer.status, status, "{query}");
    }

    let url = gate.url("/mcp/desk");
    assert!(auditor.list("/clients?server=desk").await[0].to_string().contains(&url));
    assert!(gate.cli("ci", &["connect", "cursor", "--toolset", "desk"]).await.ok().contains(&url));
}

#[tokio::test]
async fn a_preview_starts_no_command_and_uses_nobodys_credential() {
    let gate = Gate::setup()
        .key("leads", "user = 'lead@example.com'")
        .server("files", Mock::new(Revision::LEGACY, Transport::Stdio))
        .server("crm", Mock::legacy())
        .config("servers.crm.user_key.header = 'X-Key'")
        .start()
        .await;
    let lead = gate.person("lead");
    let account = string(&lead.list("/accounts/mine").await[0]["id"]);
    let key =
        lead.post(&format!("/accounts/{account}/key"), json!({"key": "the-leads-own-key"})).await;
    assert!(key.status < 300, "{}", key.text().await);
    let agent = gate.agent("leads").speaking(Revision::LEGACY);
    let at_crm = agent.clone().on("/mcp/crm");
    at_crm.call("echo", json!({})).await.text();
    let asked = || ["initialize", "tools/list"].map(|it| gate.server("crm").seen(it).len());
    let before = asked();

    let auditor = gate.person("auditor");
    let preview = auditor.get("/preview?principal=leads").await;
    assert_eq!(preview["tools"], json!([]));
    assert_eq!(each(&preview["missing"], "server"), ["crm", "files"]);
    assert_eq!(each(&preview["missing"], "cause"), ["personal", "not_started"]);
    assert!(gate.server("files").processes().is_empty());
    at_crm.call("echo", json!({})).await.text();
    assert_eq!(asked(), before);

    // What a process lists before any use is the same for all, and is stored.
    let listed = gate.agent("ci").speaking(Revision::LEGACY).on("/mcp/files").tools().await;
    let preview = auditor.get("/preview?principal=leads&at=files").await;
    assert_eq!(each(&preview["tools"], "name"), listed);
    assert_eq!(gate.server("files").processes().len(), 1);
}
