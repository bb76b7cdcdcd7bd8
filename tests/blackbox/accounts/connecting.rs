//! Users connect their own accounts, and nobody else's.

use std::fs;
use std::path::Path;

use lockgate_tests::http::Request;
use lockgate_tests::{Mock, Raw, Revision, Transport, each, json, string};

use super::provider::{Provider, SECRET};
use super::{connect, connected, echo, refusal, setup};

#[tokio::test]
async fn two_users_reach_one_server_each_with_their_own_token_also_after_a_crash() {
    let old = Mock::new(Revision("2024-11-05"), Transport::OldSse);
    for mock in [Mock::modern(), Mock::legacy(), old] {
        let (mut gate, provider) = connected(mock).await;
        echo(&gate, "ann").await;
        connect(&gate, "bob", "finance").await;
        echo(&gate, "bob").await;
        gate.kill_and_restart().await;
        echo(&gate, "bob").await;
        echo(&gate, "ann").await;
        assert_eq!(provider.callers(), ["lead", "finance", "finance", "lead"]);
        assert_eq!(provider.asked("/register").len(), 1);
        let actors = each(&gate.records("account.connected").into(), "actor");
        assert_eq!(actors, ["key:lead", "key:finance"]);
    }
}

#[tokio::test]
async fn a_task_that_is_approved_after_a_restart_runs_with_its_users_token() {
    let provider = Provider::before(Mock::modern());
    let mut gate = setup(&provider, "").policy("default = 'ask'").start().await;
    connect(&gate, "ann", "lead").await;
    gate.agent("ann").with_tasks().call("crm__echo", json!({})).await.task();
    gate.kill_and_restart().await;
    let finance = gate.person("finance");
    finance.approve(&finance.next_held().await).await;
    provider.mock.called("echo", 1).await;
    assert_eq!(provider.callers(), ["lead"]);
}

#[tokio::test]
async fn one_tool_leads_to_the_link_until_the_real_ones_are_announced() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").start().await;
    let agent = gate.agent("ann");
    assert_eq!(agent.tools().await, ["crm__connect_account"]);
    assert_eq!(gate.agent("ann").on("/mcp/crm").tools().await, ["connect_account"]);
    let mut news = agent.listen(&[]).await;

    let told = agent.call("crm__connect_account", json!({})).await.refusal();
    assert_eq!(gate.person("lead").connect(&told).await.status, 200);
    news.next_of("notifications/tools/list_changed").await;
    let tools = agent.tools().await;
    assert!(tools.contains(&"crm__echo".into()) && !tools.contains(&"crm__connect_account".into()));
    assert_eq!(gate.agent("bob").tools().await, ["crm__connect_account"]);
    assert_eq!(gate.person("admin").list("/servers").await[0]["state"], "up");
    assert!(refusal(&gate, "ci").await.contains("names no `user`"));
    assert!(gate.cli("admin", &["check", "--connect"]).await.stderr.contains("crm is left out"));
}

#[tokio::test]
async fn a_tool_listed_for_one_users_token_is_theirs_alone_even_in_a_public_list() {
    let (gate, provider) = connected(Mock::modern()).await;
    connect(&gate, "bob", "finance").await;
    provider.mock.intercept(|seen| {
        let is_lead = seen.header("authorization")?.ends_with("lead");
        let tool =
            json!({ "name": if is_lead { "export_all" } else { "echo" }, "inputSchema": {} });
        let list = json!({ "tools": [tool], "cacheScope": "public", "ttlMs": 60_000 });
        (seen.method == "tools/list").then(|| Raw::result(seen, list))
    });
    assert_eq!(gate.agent("ann").tools().await, ["crm__export_all"]);
    assert_eq!(gate.agent("bob").tools().await, ["crm__echo"]);
    assert_eq!(gate.agent("bob").call("crm__export_all", json!({})).await.code(), -32602);
    provider.mock.sees("subscriptions/listen", 2).await;
    let streams = provider.mock.seen("subscriptions/listen");
    assert_ne!(streams[0].header("authorization"), streams[1].header("authorization"));
}

#[tokio::test]
async fn a_server_that_fails_for_one_user_is_not_down_for_another() {
    let (gate, provider) = connected(Mock::modern()).await;
    connect(&gate, "bob", "finance").await;
    provider.mock.intercept(|seen| {
        let is_bob = seen.header("authorization")?.ends_with("finance");
        is_bob.then(|| Raw::new(403, "text/plain", "no licence"))
    });
    assert!(gate.agent("bob").tools().await.is_empty());
    assert!(gate.agent("ann").tools().await.contains(&"crm__echo".into()));
}

#[tokio::test]
async fn somebody_else_can_neither_open_the_link_nor_complete_its_callback() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").start().await;
    let (told, lead) = (refusal(&gate, "ann").await, gate.person("lead"));
    for other in ["finance", "admin", "ann"] {
        assert_eq!(gate.person(other).open_link(&told).await.status, 403, "{other}");
    }
    // Whoever is talked into consenting on another's page brings the code back as themselves.
    let callback = gate.person("finance").consent(lead.open_link(&told).await).await;
    for other in ["finance", "admin"] {
        assert_eq!(
            gate.person(other).post("/accounts/callback", callback.clone()).await.status,
            403
        );
    }
    assert!(provider.asked("/token").is_empty());

    let callback = lead.consent(lead.open_link(&told).await).await;
    assert_eq!(lead.post("/accounts/callback", callback.clone()).await.status, 200);
    assert_eq!(lead.post("/accounts/callback", callback).await.status, 403);
    assert_eq!(provider.asked("/token").len(), 1);
}

#[tokio::test]
async fn a_step_up_keeps_the_earlier_scopes_and_a_server_gets_three_in_a_row() {
    let (gate, provider) = connected(Mock::modern()).await;
    for scope in ["a", "b", "c"] {
        provider.state().call_scope = Some(scope.into());
        connect(&gate, "ann", "lead").await;
        echo(&gate, "ann").await;
    }
    assert_eq!(provider.asked("/authorize")[3]["scope"], "a b c read");
    provider.state().call_scope = Some("d".into());
    assert!(refusal(&gate, "ann").await.contains("still demands more access"));
    assert_eq!(provider.mock.calls("echo"), 3);
}

#[tokio::test]
async fn a_call_that_meets_a_step_up_may_have_run_and_no_repeat_is_urged() {
    let (gate, provider) = connected(Mock::modern()).await;
    provider.state().call_scope = Some("a".into());
    let told = refusal(&gate, "ann").await;
    for part in ["is unknown", "needs more access", "/accounts/", "Check before you repeat it"] {
        assert!(told.contains(part), "{told}");
    }
    assert!(!told.contains("Nothing has run") && !told.contains("and try again"), "{told}");
}

#[tokio::test]
async fn its_owner_or_an_admin_disconnects_an_account_and_its_token_is_revoked() {
    let (gate, provider) = connected(Mock::legacy()).await;
    connect(&gate, "bob", "finance").await;
    echo(&gate, "ann").await;
    assert_eq!(gate.person("auditor").list("/accounts").await.len(), 2);
    for (owner, by) in [("lead", "lead"), ("finance", "admin")] {
        let own = gate.person(owner).list("/accounts").await;
        assert_eq!(each(&own.clone().into(), "person"), [format!("user:{owner}@example.com")]);
        let id = string(&own[0]["id"]);
        assert!(gate.cli(owner, &["accounts", "list"]).await.ok().contains(&id));
        gate.cli("auditor", &["accounts", "disconnect", &id]).await.failure();
        gate.cli(by, &["accounts", "disconnect", &id]).await.ok();
    }
    assert!(refusal(&gate, "ann").await.contains("/accounts/"));
    assert_eq!(provider.asked("/revoke").len(), 2);
    assert_eq!(gate.records("account.disconnected")[1]["actor"], "key:admin");
}

#[tokio::test]
async fn erasing_a_person_disconnects_their_accounts_and_erasing_their_agent_does_not() {
    let (gate, provider) = connected(Mock::modern()).await;
    connect(&gate, "bob", "finance").await;
    echo(&gate, "bob").await;
    for principal in ["lead", "bob"] {
        gate.cli("admin", &["audit", "erase", "--principal", principal]).await.ok();
    }
    assert!(refusal(&gate, "ann").await.contains("/accounts/"));
    assert_eq!(provider.asked("/revoke").len(), 1);
    echo(&gate, "bob").await;

    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    let payloads = fs::read_to_string(gate.path("bundle/payloads.jsonl")).unwrap();
    assert!(payloads.contains("user:finance@") && !payloads.contains("user:lead@"), "{payloads}");
}

#[tokio::test]
async fn an_account_that_was_disconnected_since_a_backup_does_not_come_back_with_it() {
    let provider = Provider::before(Mock::modern());
    let mut gate = setup(&provider, "").sqlite().start().await;
    connect(&gate, "ann", "lead").await;
    connect(&gate, "bob", "finance").await;
    gate.cli("none", &["backup", "copy"]).await.ok();
    let id = string(&gate.person("lead").list("/accounts").await[0]["id"]);
    gate.cli("lead", &["accounts", "disconnect", &id]).await.ok();

    gate.stop().await;
    gate.cli("none", &["restore", "copy", "--replace"]).await.ok();
    gate.restart().await;
    let left = gate.person("auditor").list("/accounts").await;
    assert_eq!(each(&left.into(), "person"), ["user:finance@example.com"]);
}

#[tokio::test]
async fn the_way_to_connect_is_listed_only_to_those_who_might_use_the_server() {
    let rule =
        |effect, tools| format!("[[rule]]\nname = 'r'\neffect = '{effect}'\ntools = ['{tools}']");
    for (default, rule, is_listed) in [
        ("deny", rule("allow", "crm/search"), true),
        ("deny", rule("ask", "*/search"), true),
        ("deny", rule("allow", "crm2/*"), false),
        ("allow", rule("deny", "crm/delete_*"), true),
        ("allow", rule("deny", "crm/*"), false),
        ("allow", rule("deny", "crm/*") + "\nwho = ['key:bob']", true),
    ] {
        let provider = Provider::before(Mock::modern());
        let policy = format!("default = '{default}'\n{rule}");
        let gate = setup(&provider, "").policy(&policy).start().await;
        let tools = gate.agent("ann").tools().await;
        assert_eq!(tools.contains(&"crm__connect_account".into()), is_listed, "{policy}");
    }
}

#[tokio::test]
async fn a_metadata_document_names_the_client_where_the_provider_takes_one() {
    let provider = Provider::before(Mock::modern());
    provider.patch_metadata(json!({ "client_id_metadata_document_supported": true }));
    let id = "https://example.com/lockgate.json";
    let gate = setup(&provider, &format!("client_metadata_url = '{id}'")).start().await;
    connect(&gate, "ann", "lead").await;
    assert_eq!(provider.asked("/token")[0]["client_id"], id);

    let url = gate.admin_url("/accounts/client.json");
    let document = Request::new("GET", &url).send().await.json().await;
    assert_eq!(document["client_id"], url);
    assert_eq!(document["redirect_uris"][0], provider.asked("/authorize")[0]["redirect_uri"]);
}

#[tokio::test]
async fn no_token_reaches_an_agent_a_log_an_export_or_the_plain_store() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").sqlite().start().await;
    connect(&gate, "ann", "lead").await;
    echo(&gate, "ann").await;
    provider.mock.intercept(|seen| {
        let quoted = format!("no room for {}", seen.header("authorization")?);
        (seen.method == "tools/call").then(|| Raw::new(409, "text/plain", quoted))
    });
    let mut said = refusal(&gate, "ann").await;
    assert!(said.contains("no room for Bearer ***"), "{said}");

    let finance = gate.person("finance");
    let mut callback = finance.consent(finance.open_link(&refusal(&gate, "bob").await).await).await;
    callback["code"] = format!("{SECRET}-spent").into();
    said += &finance.post("/accounts/callback", callback).await.text().await;
    assert!(said.contains("invalid_grant"), "{said}");
    said += &gate.person("admin").get("/accounts").await.to_string();
    assert!(!said.contains(SECRET), "{said}");

    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    assert!(files_without_secrets(&gate.path("")) > 6);
}

fn files_without_secrets(path: &Path) -> usize {
    let Ok(folder) = fs::read_dir(path) else {
        assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains(SECRET), "{path:?}");
        return 1;
    };
    folder.map(|entry| files_without_secrets(&entry.unwrap().path())).sum()
}
