//! Nothing crosses principals.

use lockgate_tests::{Gate, Mock, Raw, Revision, Tool, Transport, json};

#[tokio::test]
async fn each_principal_has_its_own_session_and_list() {
    let pay = Mock::legacy();
    pay.intercept(|seen| {
        let name = seen.session.as_ref().filter(|_| seen.method == "tools/list")?;
        Some(Raw::result(seen, json!({"tools": [{"name": name, "inputSchema": {}}]})))
    });
    let setup = Gate::setup().server("pay", pay).config("servers.pay.follow_changes = true");
    let gate = setup.start().await;
    let [ci, bot] = ["ci", "bot"].map(|key| gate.agent(key).on("/mcp/pay"));
    let own = ci.tools().await;
    // A call opens a session, and is checked against that one's list.
    bot.call(&own[0], json!({})).await.error();
    assert_ne!(bot.tools().await, own);
    assert_eq!(ci.tools().await, own);
    assert!(gate.server("pay").seen("tools/call").is_empty());
}

#[tokio::test]
async fn a_session_id_is_worthless_to_another_principal() {
    let gate = Gate::start("default = 'allow'").await;
    let ci = gate.agent("ci").speaking(Revision::LEGACY);
    ci.greeting().await;
    let thief = ci.clone().bearer(&lockgate_tests::secret("bot"));
    assert_eq!(thief.call("pay__echo", json!({})).await.status, 404);
    for method in ["GET", "DELETE"] {
        assert_eq!(thief.http(method).await.send().await.status, 404);
    }
    assert_eq!(ci.call("pay__echo", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn another_principals_call_is_like_one_that_does_not_exist() {
    let gate = Gate::start("default = 'ask'").await;
    let held = gate.agent("ci").call("pay__echo", json!({})).await.held();
    let bot = gate.agent("bot").hold(0);
    let unknown = held.chars().rev().collect::<String>();
    let words = async |id: &str| bot.wait(id).await.refusal().replace(id, "ID");
    assert_eq!(words(&held).await, words(&unknown).await);
    assert_ne!(bot.call("pay__echo", json!({})).await.held(), held);
}

#[tokio::test]
async fn a_client_cannot_cancel_the_call_of_another_by_its_id() {
    let gate = Gate::start("default = 'allow'").await;
    let [ci, bot] = ["ci", "bot"].map(|key| gate.agent(key).speaking(Revision::LEGACY));
    let message = ci.message("tools/call", json!({"name": "pay__block"}));
    let call = lockgate_tests::Pending::send(ci.post(&message).await);
    gate.server("pay").called("block", 1).await;
    bot.notify("notifications/cancelled", json!({"requestId": message["id"]})).await;
    gate.server("pay").release("block");
    assert_eq!(call.answer().await.text(), "{}");
}

#[tokio::test]
async fn a_request_that_could_belong_to_two_calls_reaches_no_client() {
    let tools = [Tool::new("block").blocking(), Tool::new("ask").eliciting()];
    let shared = Mock::new(Revision::LEGACY, Transport::Stdio).offering(tools);
    let gate = Gate::setup().server("s", shared).config("servers.s.share = 'all'").start().await;
    let [ci, bot] = ["ci", "bot"].map(|key| gate.agent(key).declaring(json!({"elicitation": {}})));
    let bystander = bot.begin_call("s__block", json!({})).await;
    gate.server("s").called("block", 1).await;
    assert!(ci.call("s__ask", json!({})).await.text().contains("exactly one call"));
    gate.server("s").release("block");
    assert_eq!(bystander.answer().await.text(), "{}");
}

#[tokio::test]
async fn a_resource_update_reaches_only_those_who_subscribed() {
    for era in Revision::ERAS {
        let gate = Gate::setup().server("pay", Mock::new(era, Transport::Http)).start().await;
        let mut subscriber = gate.agent("ci").speaking(era).listen(&["mock://readme"]).await;
        let bot = gate.agent("bot").speaking(era);
        bot.tools().await;
        let mut other = bot.listen(&[]).await;
        let updated = "notifications/resources/updated";
        gate.server("pay").announce(updated, json!({"uri": "mock://readme"}));
        subscriber.next_of(updated).await;
        gate.server("pay").set_tools([]);
        assert_eq!(other.next().await["method"], "notifications/tools/list_changed");
    }
}
