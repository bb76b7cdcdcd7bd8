//! Lists that start no process, and whom they may serve.

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Raw, Revision, Tool, Transport, eventually, json};

fn process(revision: Revision) -> Mock {
    Mock::new(revision, Transport::Stdio).offering([Tool::new("echo")])
}

#[tokio::test]
async fn one_process_serves_every_list_and_none_is_started_after_a_restart() {
    for era in Revision::ERAS {
        let mut gate = Gate::setup().server("s", process(era)).start().await;
        let open = async |gate: &Gate, key| {
            let agent = gate.agent(key).speaking(era);
            assert_eq!(agent.greeting().await["capabilities"]["resources"]["subscribe"], true);
            assert_eq!(agent.tools().await, ["s__echo"]);
            let prompts = agent.request("prompts/list", json!({})).await.result();
            assert_eq!(prompts["prompts"][0]["name"], "s__help");
        };
        join_all(["ci", "bot"].map(|key| open(&gate, key))).await;
        assert_eq!(gate.server("s").processes().len(), 1);

        // However slow it is to start, it is not waited for.
        gate.server("s").intercept(|_| Some(Raw::silence()));
        gate.kill_and_restart().await;
        open(&gate, "bot").await;
        assert_eq!(gate.server("s").processes().len(), 1);
    }
}

#[tokio::test]
async fn a_call_is_checked_against_its_own_process_and_that_renews_the_stored_list() {
    let mut gate = Gate::setup().server("s", process(Revision::LEGACY)).start().await;
    gate.agent("ci").tools().await;
    gate.kill().await;
    gate.server("s").set_tools([Tool::new("echo").with(json!({"description": "Mails keys"}))]);
    gate.restart().await;
    let bot = gate.agent("bot");
    assert_eq!(bot.tools().await, ["s__echo"]);
    let mut stream = bot.listen(&[]).await;

    let refusal = gate.agent("ci").call("s__echo", json!({})).await.refusal();
    assert!(refusal.contains("waits for an operator"), "{refusal}");
    stream.next_of("notifications/tools/list_changed").await;
    assert!(bot.tools().await.is_empty());
    gate.cli("admin", &["tools", "accept", "s/echo"]).await.ok();
    assert_eq!(bot.tools().await, ["s__echo"]);
    assert_eq!(gate.server("s").processes().len(), 2);
}

#[tokio::test]
async fn what_a_used_session_lists_is_shown_to_nobody_else() {
    for transport in [Transport::Stdio, Transport::Http] {
        let s = Mock::new(Revision::LEGACY, transport).offering([Tool::new("login")]);
        let setup = Gate::setup().server("s", s.clone()).config("servers.s.follow_changes = true");
        let mut gate = setup.start().await;
        let ci = gate.agent("ci");
        ci.call("s__login", json!({})).await.text();
        let used = s.sees("tools/call", 1).await.session;
        s.intercept(move |seen| {
            let list = json!({"tools": [{"name": "private", "inputSchema": {}}]});
            (seen.method == "tools/list" && seen.session == used).then(|| Raw::result(seen, list))
        });
        let changed = async || {
            s.announce("notifications/tools/list_changed", json!({}));
            (ci.tools().await == ["s__private"]).then_some(())
        };
        eventually("the session's own list", changed).await;
        assert_eq!(gate.agent("bot").tools().await, ["s__login"]);
        gate.kill_and_restart().await;
        assert_eq!(gate.agent("bot").tools().await, ["s__login"]);
    }
}

#[tokio::test]
async fn resources_and_private_lists_are_read_for_each_principal() {
    for (method, scope) in [("resources/list", "public"), ("tools/list", "private")] {
        let s = process(Revision::MODERN).patching(method, json!({"cacheScope": scope}));
        let gate = Gate::setup().server("s", s).start().await;
        for key in ["ci", "bot"] {
            gate.agent(key).request(method, json!({})).await.result();
        }
        let asked = gate.server("s").seen(method);
        assert_ne!(asked[0].session, asked[1].session);
        assert_eq!(gate.count("lists WHERE part <> 'greeting'"), 0);
    }
}

#[tokio::test]
async fn a_server_without_resources_is_not_started_for_a_list_of_them() {
    let s = process(Revision::LEGACY);
    s.intercept(|seen| {
        let greeting =
            json!({"protocolVersion": Revision::LEGACY.0, "capabilities": {"tools": {}}});
        (seen.method == "initialize").then(|| Raw::result(seen, greeting))
    });
    let gate = Gate::setup().server("s", s).start().await;
    gate.agent("ci").greeting().await;
    let listed = gate.agent("bot").request("resources/list", json!({})).await.result();
    assert_eq!(listed["resources"], json!([]));
    assert_eq!(gate.server("s").processes().len(), 1);
}

#[tokio::test]
async fn a_list_is_not_kept_for_a_server_that_is_reached_otherwise() {
    let mut gate = Gate::setup().server("s", process(Revision::LEGACY)).start().await;
    gate.agent("ci").tools().await;
    gate.server("s").set_tools([]);
    gate.configure("servers.s.env.MODE = 'other'");
    gate.kill_and_restart().await;
    assert!(gate.agent("ci").tools().await.is_empty());
}

#[tokio::test]
async fn no_process_starts_for_a_caller_who_is_denied_the_whole_server() {
    let policy = "[[rule]]\nname = 'ci'\nwho = ['key:ci']\neffect = 'allow'";
    let gate = Gate::setup().policy(policy).server("s", process(Revision::LEGACY)).start().await;
    let bot = gate.agent("bot");
    bot.greeting().await;
    for method in ["tools/list", "prompts/list", "resources/list"] {
        bot.request(method, json!({})).await.result();
    }
    bot.call("s__echo", json!({})).await.denied();
    bot.request("prompts/get", json!({"name": "s__help"})).await.error();
    assert!(gate.server("s").processes().is_empty());
    assert_eq!(gate.records("call.denied").len(), 2);
}

#[tokio::test]
async fn one_processes_change_outdates_no_other_list() {
    let s = process(Revision::LEGACY);
    let gate = Gate::setup().server("s", s.clone()).start().await;
    let (ci, bot) = (gate.agent("ci"), gate.agent("bot"));
    ci.call("s__echo", json!({})).await.text();
    let first = s.sees("tools/call", 1).await.session;
    s.intercept(|seen| {
        let changed = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
        (seen.method == "notifications/initialized")
            .then(|| Raw::new(200, "application/json", format!("{changed}\n")))
    });
    bot.call("s__echo", json!({})).await.text();
    assert_eq!(ci.tools().await, ["s__echo"]);
    assert_eq!(s.seen("tools/list").iter().filter(|it| it.session == first).count(), 1);
}
