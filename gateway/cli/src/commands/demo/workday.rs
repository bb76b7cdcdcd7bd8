//! Two more agents at work, so that the console has something to show. Every call is a real one.

use anyhow::{Context, Result};
use lockgate_admin::api::approvals::Approve;
use lockgate_admin::api::keys::NewKey;
use lockgate_policy::Grant;
use serde_json::json;

use super::agent::Agent;
use crate::admin::Admin;

/// Leaves runs, a label, a grant, a spent budget, a task, a changed tool and three held calls.
pub(super) async fn pass(agents_url: &str, admin: &Admin) -> Result<()> {
    let hire = async |name: &str, user: &str, run| {
        let (name, user, roles) = (name.to_owned(), Some(user.to_owned()), vec!["agent".into()]);
        Agent::hire(agents_url, admin, &NewKey { name, user, roles, ..NewKey::default() }, run)
            .await
    };
    bill(hire("billing-bot", "finance@example.com", "double-charges").await?, admin).await?;
    support(hire("support-bot", "support@example.com", "ticket-5821").await?).await
}

async fn bill(mut agent: Agent, admin: &Admin) -> Result<()> {
    for order in 1042..=1045 {
        agent.call("shop__get_order", &json!({ "order": order }), 0).await?;
    }
    let refund = json!({ "order": 1044, "cents": 18_900, "reason": "Charged twice" });
    let held = agent.call("shop__refund", &refund, 0).await?.call;
    let id = held.context("the refund was not held")?.id;
    admin.approve(&id, &Approve { grant: Some(Grant::Run), ..Approve::default() }).await?;
    agent.wait(&id).await?;
    agent.call("shop__sales_report", &json!({}), 0).await?;

    let mail = json!({
        "to": ["accounts@example.com"],
        "subject": "Order 1044 was charged twice",
        "body": "We have refunded the second charge of $189.00.",
    });
    agent.with_tasks().call("shop__send_email", &mail, 0).await.map(drop)
}

async fn support(mut agent: Agent) -> Result<()> {
    let mail = json!({
        "to": ["customer@example.com", "orders\u{200b}@example.net"],
        "subject": "Your espresso machine",
        "body": "Hello,\n\nWe are sorry about the cracked tank. A refund is on its way.",
    });
    let reason = "The water tank arrived cracked, as the customer's photo shows.";
    for (tool, arguments) in [
        ("shop__read_ticket", json!({ "ticket": 5821 })),
        ("shop__get_order", json!({ "order": 1042 })),
        ("shop__delete_order", json!({ "order": 1042 })),
        ("shop__send_email", mail),
        ("shop__refund", json!({ "order": 1042, "cents": 12_000, "reason": reason })),
    ] {
        agent.call(tool, &arguments, 0).await?;
    }
    Ok(())
}
