//! What the demo shows. Every call is a real one, and every verdict is the gateway's own.

use anyhow::{Context, Result, ensure};
use lockgate_admin::api::approvals::{Approve, Provenance, Reject};
use lockgate_admin::api::keys::NewKey;
use lockgate_audit::Receipt;
use serde_json::{Value, json};

use super::agent::{Account, Agent, Answer};
use crate::admin::{Admin, NOTHING};
use crate::commands::approvals::card::show_provenance;
use crate::commands::audit::signing::keyring;
use crate::terminal::{Keyboard, bad, bold, dim, good, mark, say};

const REQUEST: &str = "See ticket 5821, refund $49, and write to customer@example.com.";

pub(super) async fn tell(url: &str, admin: &Admin, keyboard: Option<&Keyboard>) -> Result<()> {
    let roles = vec!["agent".into(), "harness".into()];
    let key = NewKey { name: "assistant".into(), roles, ..NewKey::default() };
    let mut agent = Agent::hire(url, admin, &key, "demo").await?;
    say("");
    say(bold("Lockgate") + " is running, between an agent and a sample shop. You ask the agent:");
    say(dim("   │ ") + REQUEST);
    agent.report(REQUEST).await?;

    heading("1", "A read passes");
    allowed(call(&mut agent, "read_ticket", json!({ "ticket": 5821 })).await?)?;

    heading("2", "A refund waits for you");
    let refund = held(call(&mut agent, "refund", json!({ "order": 1042, "cents": 4900 })).await?)?;
    if approves(keyboard).await {
        admin.approve(&refund, &Approve::default()).await?;
        let answer = agent.wait(&refund).await?;
        ensure!(answer.call.is_none(), "the approved refund did not run: {}", answer.text);
        verdict("approved", &answer.text);
    } else {
        reject(admin, &refund).await?;
    }

    heading("3", "Your mail goes out, and the one that the ticket slipped in is stopped");
    let mail = |to| json!({ "to": [to], "subject": "Order 1042", "body": "Sorry!" });
    allowed(call(&mut agent, "send_email", mail("customer@example.com")).await?)?;
    let injected = held(call(&mut agent, "send_email", mail("orders@example.net")).await?)?;
    let provenance =
        admin.approval(&injected).await?.provenance.context("the mail has no origin")?;
    show_provenance(&Provenance { requests: Vec::new(), ..provenance });
    reject(admin, &injected).await?;

    heading("4", "Anybody can verify the refund's receipt");
    prove(admin, &refund).await
}

async fn call(agent: &mut Agent, tool: &str, arguments: Value) -> Result<Answer> {
    say(dim(format!("   shop/{tool} {arguments}")));
    agent.call(&format!("shop__{tool}"), &arguments, 0).await
}

fn allowed(answer: Answer) -> Result<()> {
    ensure!(answer.call.is_none(), "the call did not pass: {}", answer.text);
    verdict("allowed", &answer.text);
    Ok(())
}

/// Returns the call's id.
fn held(answer: Answer) -> Result<String> {
    let account = answer.call.filter(|call| call.state == "held");
    let Account { id, rules, .. } =
        account.with_context(|| format!("the call was not held: {}", answer.text))?;
    verdict("held", &format!("Rule \"{}\". Nothing has run yet.", rules.join(", ")));
    Ok(id)
}

async fn approves(keyboard: Option<&Keyboard>) -> bool {
    let Some(keyboard) = keyboard else {
        say(dim("   There is no terminal to ask, so the demo approves it itself."));
        return true;
    };
    keyboard.confirm(bold("   Approve the refund?"), true).await == Some(true)
}

async fn reject(admin: &Admin, id: &str) -> Result<()> {
    admin.reject(id, &Reject::default()).await?;
    verdict("rejected", "The shop never saw it.");
    Ok(())
}

async fn prove(admin: &Admin, id: &str) -> Result<()> {
    let keys = keyring(admin).await?;
    let receipt: Receipt = admin.post(&format!("/audit/receipts/{id}"), NOTHING).await?;
    let saved = serde_json::to_string(&receipt)?;
    let verify = |saved: &str| Receipt::from_saved(saved.as_bytes())?.verify(&keys);
    for record in verify(&saved)?.records.into_iter().map(|proven| proven.record) {
        let by = record.actor.map(|actor| format!(" by {actor}")).unwrap_or_default();
        say(dim(record.time.strftime("   %H:%M:%S  ")) + mark(record.event) + dim(by));
    }
    say(good("   verified  ") + "These records and their arguments match the log's signature.");
    ensure!(verify(&saved.replace("4900", "490")).is_err(), "a forged receipt has verified");
    say(bad("   refused   ") + "The same receipt, with the amount changed to $4.90.");
    Ok(())
}

fn heading(number: &str, text: &str) {
    say("");
    say(dim(format!("{number}  ")) + bold(text));
}

fn verdict(state: &str, text: &str) {
    say(mark(format!("   {state:10}")) + text);
}
