//! What a search shows, and to whom.

use lockgate_tests::{Mock, Revision, Tool, eventually, json};

use super::{CALL, FIND, SET, described, names, search, setup};

#[tokio::test]
async fn two_small_tools_find_the_definitions_that_a_list_would_have() {
    let owned = json!({"type": "object", "properties": {"owner": {}, "title": {}}});
    let mut tools = vec![
        described("create_issue", "Opens a ticket.").with(json!({"inputSchema": owned})),
        described("refund", "Returns a payment.").with(json!({"inputSchema": {}})),
        described("forecast", "查询城市的天气预报"),
    ];
    tools.extend((0..60).map(|n| Tool::new(&format!("filler_{n}"))));
    let renamed = "[servers.pay.tools.create_issue]
        name = 'file_bug'
        description = 'Reports a defect.'
        fixed = { owner = 'example' }";
    let gate = setup(Mock::modern().offering(tools)).config(renamed).start().await;
    for revision in Revision::ERAS {
        let agent = gate.agent("ci").speaking(revision).on(SET);
        assert_eq!(agent.tools().await, [FIND, CALL]);
        // JSON takes over three bytes a token, so this is under 600.
        let offered = agent.request("tools/list", json!({})).await.result()["tools"].to_string();
        assert!(offered.len() < 1800, "{offered}");

        let listing = gate.agent("ci").speaking(revision).on("/mcp/listed");
        let listed = listing.request("tools/list", json!({})).await.result();
        for (place, query) in ["defects", "refunding", "明天的天气"].into_iter().enumerate() {
            let answer = agent.call(FIND, json!({"query": query})).await;
            let expected = json!({"tools": [listed["tools"][place]]});
            assert_eq!(answer.result()["structuredContent"], expected);
            assert_eq!(answer.text().parse::<serde_json::Value>().unwrap(), expected);
        }
        let replaced = agent.call(FIND, json!({"query": "create issue ticket"})).await;
        assert!(names(&replaced.result()).is_empty());
        assert!(replaced.text().contains("Try other words"));
    }

    let agent = gate.agent("ci").on(SET);
    for (limit, count) in [(json!(null), 5), (json!(2.0), 2), (json!(1000), 50)] {
        let found = agent.call(FIND, json!({"query": "filler", "limit": limit})).await;
        assert_eq!(names(&found.result()).len(), count);
    }
    for (arguments, cause) in [
        (json!({}), "Give a `query`"),
        (json!({"query": " "}), "Give a `query`"),
        (json!({"query": ["refund"]}), "Give a `query`"),
        (json!({"query": "é".repeat(2049)}), "at most 4096 bytes"),
        (json!({"query": "refund", "limit": 0}), "from 1 to 50"),
        (json!({"query": "refund", "limit": "5"}), "from 1 to 50"),
    ] {
        let refusal = agent.call(FIND, arguments).await.refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
    for elsewhere in ["/mcp", "/mcp/listed", "/mcp/pay"] {
        for tool in [FIND, CALL] {
            let arguments = json!({"query": "refund", "name": "pay__refund"});
            assert_eq!(gate.agent("ci").on(elsewhere).call(tool, arguments).await.code(), -32602);
        }
    }
}

#[tokio::test]
async fn what_a_caller_may_not_use_is_not_found_and_has_no_bearing_on_the_order() {
    let policy = r#"
        default = "allow"

        [[rule]]
        name = "secrets"
        who = ["key:bot"]
        tools = ["pay/secret_*"]
        effect = "deny"
    "#;
    let tools = |pears: &str| {
        let secrets = (0..3).map(|n| described(&format!("secret_{n}"), "apples"));
        [described("one", "apples"), described("two", pears)].into_iter().chain(secrets)
    };
    let pay = Mock::modern().offering(tools("pears"));
    let outside = Mock::modern().offering([described("three", "apples pears")]);
    let gate = setup(pay.clone()).server("shop", outside).policy(policy).start().await;
    let (ci, bot) = (gate.agent("ci").on(SET), gate.agent("bot").on(SET));

    // To one who sees the secrets, apples are common, and so count for less.
    let seen = ["pay__two", "pay__one", "pay__secret_0", "pay__secret_1", "pay__secret_2"];
    assert_eq!(names(&search(&ci, "apples pears").await), seen);
    assert_eq!(names(&search(&bot, "apples pears").await), ["pay__one", "pay__two"]);
    assert!(!search(&bot, "pay__secret_0").await.to_string().contains("secret"));

    // A changed definition is pending, in its old words as in its new.
    pay.set_tools(tools("pears plums"));
    pay.announce("notifications/tools/list_changed", json!({}));
    let finds =
        async |query, count| (names(&search(&bot, query).await).len() == count).then_some(());
    eventually("the change", async || finds("pears", 0).await).await;
    assert!(finds("plums", 0).await.is_some());
    gate.cli("admin", &["tools", "accept", "pay/two"]).await.ok();
    assert_eq!(names(&search(&bot, "plums").await), ["pay__two"]);

    gate.write("policy.toml", "default = 'deny'");
    eventually("the new policy", async || finds("apples plums", 0).await).await;
}

#[tokio::test]
async fn the_index_is_made_once_for_all_who_see_the_same_even_while_a_server_is_away() {
    let away = Mock::modern();
    away.go_down().await;
    let setup = setup(Mock::modern()).server("away", away).env("LOCKGATE_LOG", "debug");
    let gate = setup.config("toolsets.found.tools = ['*/*']").start().await;
    for key in ["ci", "ci", "bot", "bot"] {
        assert_eq!(names(&search(&gate.agent(key).on(SET), "refund").await), ["pay__refund"]);
    }
    let count = |words| gate.log().matches(words).count();
    assert_eq!([count("making a search index"), count("deciding what a search may show")], [1, 2]);
}
