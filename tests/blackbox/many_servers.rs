//! Many servers behind `/mcp`: names, routing, and those that are down.

use lockgate_tests::{Agent, Gate, Mock, Raw, Revision, Tool, each, eventually, json};

async fn source_of(agent: &Agent, uri: &str) -> lockgate_tests::Value {
    let read = agent.request("resources/read", json!({"uri": uri})).await.result();
    assert!(uri.ends_with(read["contents"][0]["uri"].as_str().unwrap()));
    read["contents"][0]["text"].clone()
}

#[tokio::test]
async fn no_name_changes_when_a_server_with_the_same_names_is_added() {
    let finder =
        |says: &'static str| Mock::modern().offering([Tool::new("find").saying(|_| says.into())]);
    let mut gate = Gate::setup().server("b", finder("from b")).start().await;
    assert_eq!(gate.agent("ci").tools().await, ["b__find"]);
    let a = finder("from a");
    gate.configure(&format!("servers.a.url = '{}'", a.url()));
    gate.kill_and_restart().await;

    let agent = gate.agent("ci");
    assert_eq!(agent.tools().await, ["a__find", "b__find"]);
    for (name, mock) in [("a", &a), ("b", gate.server("b"))] {
        assert_eq!(
            agent.call(&format!("{name}__find"), json!({})).await.text(),
            format!("from {name}")
        );
        let help = agent.request("prompts/get", json!({"name": format!("{name}__help")})).await;
        assert_eq!(help.result()["messages"][0]["content"]["text"], mock.url());
    }
}

#[tokio::test]
async fn long_and_odd_names_become_stable_plain_ones_and_policy_sees_the_real_name() {
    let (server, stem) = ("s".repeat(25), "t".repeat(34));
    let real = [
        format!("{stem}1"),
        format!("{stem}2"),
        "a.b".into(),
        "a/b".into(),
        "a_b".into(),
        "é__".into(),
    ];
    let tools = real.clone().map(|name| Tool::new(&name).saying(move |_| name.clone()));
    let rule = format!(
        "{{name = 'r', tools = ['{server}/{stem}2'], when = 'has(args.no)', effect = 'deny'}}"
    );
    let setup = Gate::setup().policy(&format!("default = 'allow'\nrule = [{rule}]"));
    let mut gate = setup.server(&server, Mock::modern().offering(tools)).start().await;
    let names = gate.agent("ci").tools().await;
    gate.kill_and_restart().await;

    assert_eq!(names.len(), real.len());
    for (name, real) in names.iter().zip(&real) {
        let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        assert!(is_plain && name.len() <= 48, "{name}");
        assert_eq!(gate.agent("ci").call(name, json!({})).await.text(), *real);
    }
    gate.agent("ci").call(&names[1], json!({"no": 1})).await.denied();
}

#[tokio::test]
async fn a_uri_that_two_servers_list_can_be_read_from_each() {
    let gate = Gate::setup().server("a", Mock::modern()).server("b", Mock::legacy()).start().await;
    let agent = gate.agent("ci");
    let uris = each(&agent.request("resources/list", json!({})).await.result()["resources"], "uri");
    assert_eq!(uris, ["mock://readme", "lockgate://b/mock://readme"]);
    assert_eq!(source_of(&agent, &uris[0]).await, gate.server("a").url());
    assert_eq!(source_of(&agent, &uris[1]).await, gate.server("b").url());
    assert_eq!(gate.server("b").sees("resources/read", 1).await.params()["uri"], "mock://readme");

    let (mut stream, updated) =
        (agent.listen(&[&uris[1]]).await, "notifications/resources/updated");
    gate.server("b").announce(updated, json!({"uri": "mock://readme"}));
    assert_eq!(stream.next_of(updated).await["params"]["uri"], uris[1]);
}

#[tokio::test]
async fn a_uri_is_routed_by_the_template_that_it_fits() {
    let template =
        json!({"resourceTemplates": [{"uriTemplate": "db://{table}/rows{?n}", "name": "t"}]});
    let b = Mock::legacy().patching("resources/templates/list", template);
    let gate = Gate::setup().server("a", Mock::modern()).server("b", b).start().await;
    let agent = gate.agent("ci");
    assert_eq!(source_of(&agent, "db://users/rows?n=1").await, gate.server("b").url());
    assert_eq!(source_of(&agent, "mock://notes/x").await, gate.server("a").url());
    let about = json!({"type": "ref/resource", "uri": "db://{table}/rows{?n}"});
    let completing = json!({"ref": about, "argument": {"name": "table", "value": ""}});
    let completed = agent.request("completion/complete", completing).await.result();
    assert_eq!(completed["completion"]["values"][0], gate.server("b").url());
}

#[tokio::test]
async fn an_unlisted_uri_is_read_from_the_server_that_named_it() {
    let link = json!({"type": "resource_link", "uri": "ui://chart/link.html", "name": "l"});
    let ui = |page: &str| json!({"ui": {"resourceUri": format!("ui://chart/{page}.html")}});
    let chart = Tool::new("chart").with(json!({"_meta": ui("tool")}));
    let chart = chart.answering(move |_| json!({"content": [link], "_meta": ui("main")}));
    let setup = Gate::setup().server("a", Mock::modern()).server("c", Mock::modern());
    let gate = setup.server("b", Mock::modern().offering([chart])).start().await;
    let agent = gate.agent("ci");
    agent.call("b__chart", json!({})).await.result();
    for page in ["main", "link", "tool"] {
        assert_eq!(
            source_of(&agent, &format!("ui://chart/{page}.html")).await,
            gate.server("b").url()
        );
    }
    assert!(gate.server("a").seen("resources/read").is_empty());
}

/// A server whose tool `link` mentions the URI that it is given.
fn linking() -> Mock {
    let link = |args: &lockgate_tests::Value| json!({"content": [{"type": "resource_link", "uri": args["uri"], "name": "l"}]});
    Mock::modern().offering([Tool::new("link").answering(link)])
}

/// A server that lists one resource, has a template, and names a page in a tool.
fn owning() -> Mock {
    let chart = Tool::new("chart").with(json!({"_meta": {"ui": {"resourceUri": "ui://b/chart"}}}));
    let templates = json!({"resourceTemplates": [{"uriTemplate": "b://rows/{id}", "name": "t"}]});
    Mock::modern()
        .offering([chart])
        .patching("resources/list", json!({"resources": [{"uri": "b://doc", "name": "d"}]}))
        .patching("resources/templates/list", templates)
}

async fn doubt_about(agent: &Agent, uri: &str) -> String {
    agent.request("resources/read", json!({"uri": uri})).await.error()["message"].to_string()
}

#[tokio::test]
async fn a_mention_does_not_take_a_uri_from_the_server_that_has_it() {
    let gate = Gate::setup().server("a", linking()).server("b", owning()).start().await;
    let agent = gate.agent("ci");
    for uri in ["b://doc", "b://rows/7", "ui://b/chart", "b://rows/{id}"] {
        agent.call("a__link", json!({"uri": uri})).await.result();
        assert_eq!(source_of(&agent, uri).await, gate.server("b").url(), "{uri}");
    }

    let about = json!({"type": "ref/resource", "uri": "b://rows/{id}"});
    let completing = json!({"ref": about, "argument": {"name": "id", "value": ""}});
    let completed = agent.request("completion/complete", completing).await.result();
    assert_eq!(completed["completion"]["values"][0], gate.server("b").url());

    let mut stream = agent.listen(&["b://doc"]).await;
    let updated = "notifications/resources/updated";
    gate.server("b").announce(updated, json!({"uri": "b://doc"}));
    assert_eq!(stream.next_of(updated).await["params"]["uri"], "b://doc");
}

#[tokio::test]
async fn a_mention_routes_nothing_while_a_server_that_may_have_the_uri_is_away() {
    for stalled in [None, Some("resources/list"), Some("resources/templates/list")] {
        let b = owning();
        match stalled {
            None => b.go_down().await,
            Some(method) => b.intercept(move |seen| (seen.method == method).then(Raw::silence)),
        }
        let setup = Gate::setup().server("a", linking()).server("b", b);
        let gate = setup.config("servers.b.list_wait = '100ms'").start().await;
        let agent = gate.agent("ci");
        agent.call("a__link", json!({"uri": "b://rows/7"})).await.result();
        let doubt = doubt_about(&agent, "b://rows/7").await;
        assert!(doubt.contains("`b` is not available"), "{doubt}");
        assert!(gate.server("a").seen("resources/read").is_empty());
    }
}

#[tokio::test]
async fn a_uri_that_two_servers_mention_is_read_only_by_naming_one() {
    let gate = Gate::setup().server("a", linking()).server("b", linking()).start().await;
    let agent = gate.agent("ci");
    agent.call("b__link", json!({"uri": "b://draft"})).await.result();
    assert_eq!(source_of(&agent, "b://draft").await, gate.server("b").url());

    agent.call("a__link", json!({"uri": "b://draft"})).await.result();
    assert!(doubt_about(&agent, "b://draft").await.contains("lockgate://SERVER/URI"));
    assert_eq!(source_of(&agent, "lockgate://b/b://draft").await, gate.server("b").url());
    assert!(gate.server("a").seen("resources/read").is_empty());
}

#[tokio::test]
async fn a_dead_and_a_hanging_server_cost_the_others_nothing() {
    let (dead, hanging) = (Mock::modern(), Mock::legacy());
    dead.go_down().await;
    hanging.intercept(|_| Some(Raw::silence()));
    let setup = Gate::setup().server("dead", dead).server("hanging", hanging);
    // Were the gateway to wait for the handshake, the test would give up first.
    let setup = setup.config("servers.hanging = {start_timeout = '1h', list_wait = '100ms'}");
    let gate = setup.server("pay", Mock::modern().offering([Tool::new("echo")])).start().await;
    for era in Revision::ERAS {
        let agent = gate.agent("ci").speaking(era);
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
        assert_eq!(agent.tools().await, ["pay__echo"]);
        assert_eq!(source_of(&agent, "mock://readme").await, gate.server("pay").url());
        assert!(agent.call("dead__echo", json!({})).await.refusal().contains("dead"));
    }
    let servers = gate.person("admin").list("/servers").await;
    let dead = servers.iter().find(|server| server["name"] == "dead").unwrap();
    assert_eq!(dead["state"], "down");
}

#[tokio::test]
async fn the_return_of_a_server_is_announced() {
    for era in Revision::ERAS {
        let pay = Mock::new(era, lockgate_tests::Transport::Http).offering([Tool::new("echo")]);
        pay.go_down().await;
        let gate = Gate::setup().server("pay", pay).start().await;
        let agent = gate.agent("ci").speaking(era);
        assert!(agent.tools().await.is_empty());
        let mut stream = agent.listen(&[]).await;
        gate.server("pay").come_back();
        stream.next_of("notifications/tools/list_changed").await;
        assert_eq!(agent.tools().await, ["pay__echo"]);
    }
}

#[tokio::test]
async fn a_server_that_misses_a_list_is_announced_when_it_answers() {
    let pay = Mock::legacy().offering([Tool::new("echo")]);
    pay.intercept(|seen| {
        (seen.method == "tools/list").then(|| Raw::new(500, "text/plain", "busy"))
    });
    let gate = Gate::setup().server("pay", pay).start().await;
    let agent = gate.agent("ci");
    let mut stream = agent.listen(&[]).await;
    assert!(agent.tools().await.is_empty());
    gate.server("pay").intercept(|_| None);
    stream.next_of("notifications/tools/list_changed").await;
    eventually("the tool", async || agent.tools().await.pop()).await;
}

#[tokio::test]
async fn a_link_from_a_server_without_resources_is_read_from_the_one_that_has_it() {
    let link = json!({"type": "resource_link", "uri": "mock://readme", "name": "l"});
    let search =
        Mock::modern().offering([Tool::new("find").answering(move |_| json!({"content": [link]}))]);
    search.intercept(|seen| {
        let greeting =
            json!({"supportedVersions": [Revision::MODERN.0], "capabilities": {"tools": {}}});
        (seen.method == "server/discover").then(|| Raw::result(seen, greeting))
    });
    let gate = Gate::setup().server("files", Mock::modern()).server("search", search).start().await;
    gate.agent("ci").call("search__find", json!({})).await.result();
    assert_eq!(source_of(&gate.agent("ci"), "mock://readme").await, gate.server("files").url());
}

#[tokio::test]
async fn a_listed_uri_can_be_read_though_policy_hides_its_twin() {
    let policy = "default = 'allow'\nrule = [{name = 'no', resources = ['a/*'], effect = 'deny'}]";
    let setup = Gate::setup().policy(policy).server("a", Mock::modern());
    let gate = setup.server("b", Mock::modern()).start().await;
    let listed = gate.agent("ci").request("resources/list", json!({})).await.result();
    let uris = each(&listed["resources"], "uri");
    assert_eq!(source_of(&gate.agent("ci"), &uris[0]).await, gate.server("b").url());
}

#[tokio::test]
async fn one_servers_sloppy_tools_do_not_spoil_the_merged_list() {
    let tools =
        json!([{"name": "bare"}, {"name": "empty", "inputSchema": {}}, {"title": "nameless"}, 7]);
    let sloppy = Mock::legacy().patching("tools/list", json!({"tools": tools}));
    let gate = Gate::setup().server("s", sloppy).start().await;
    let listed = gate.agent("ci").request("tools/list", json!({})).await.result();
    let mended = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    assert_eq!(listed["tools"], json!([mended("s__bare"), mended("s__empty")]));
}
