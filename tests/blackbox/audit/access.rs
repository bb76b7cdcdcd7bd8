//! Who had access at some time, and what changed.

use lockgate_tests::{Gate, Value, each, json, secret};

use super::{POLICY, audit, boundary, echo, traffic};

async fn access(gate: &Gate, tool: &str, at: &str) -> Value {
    audit(gate, "auditor", &format!("access {tool} --at {at} --json")).await.json()
}

async fn operate(gate: &Gate, words: &str) {
    gate.cli("admin", &Vec::from_iter(words.split(' '))).await.ok();
}

fn callers(access: &Value) -> Vec<String> {
    each(&access["callers"], "principal")
}

fn approvers(access: &Value) -> Vec<String> {
    each(&access["approvals"][0]["people"], "principal")
}

#[tokio::test]
async fn access_is_told_with_the_roles_keys_and_policy_of_the_time_and_changes_with_their_makers() {
    let mut gate = Gate::start(POLICY).await;
    echo(&gate, "ci", "pins the tools").await;
    let first = boundary().await;
    operate(&gate, "keys create nightly --role agent").await;
    operate(&gate, "stop --principal ci").await;
    let second = boundary().await;
    operate(&gate, "keys revoke nightly").await;
    operate(&gate, "people disable finance@example.com").await;
    operate(&gate, "people enable finance@example.com").await;
    gate.stop().await;
    gate.configure("keys.bot.roles = ['intern']\nkeys.auditor.roles = ['auditor', 'approver']");
    let no_interns = "[[rule]]\nname = 'interns'\nwho = ['role:intern']\neffect = 'deny'";
    gate.write("policy.toml", &format!("{POLICY}\n{no_interns}"));
    gate.restart().await;
    gate.kill_and_restart().await;

    let then = access(&gate, "pay/refund", &first).await;
    assert_eq!(callers(&then), ["key:bot", "key:ci"]);
    assert_eq!(then["callers"][0]["effects"], json!(["ask", "deny"]));
    assert_eq!(approvers(&then), ["key:finance", "key:lead"]);
    assert_eq!(then["uncertain"], false, "{then}");
    let stopped = access(&gate, "pay/echo", &second).await;
    assert_eq!(callers(&stopped), ["key:bot", "key:ci", "key:nightly"]);
    assert_eq!(
        [&stopped["callers"][0]["stopped"], &stopped["callers"][1]["stopped"]],
        [false, true]
    );
    // A key of the config that was ended stays so, though its person is enabled again.
    let now = access(&gate, "pay/refund", "0s").await;
    assert_eq!(callers(&now), ["key:ci"]);
    assert_eq!(approvers(&now), ["key:auditor", "key:lead"]);
    assert_ne!(now["policy"], then["policy"]);

    let early = access(&gate, "pay/refund", "2020-01-01").await;
    assert_eq!((&early["policy"], &early["uncertain"]), (&json!(null), &json!(true)));
    assert_eq!(access(&gate, "pay/refnud", &first).await["uncertain"], true);
    assert!(callers(&access(&gate, "pya/refund", &first).await).is_empty());
    assert!(
        audit(&gate, "auditor", "access pay/x --at 2999-01-01").await.failure().contains("to come")
    );

    let changes = audit(&gate, "auditor", &format!("changes --from {first} --json")).await.json();
    let events = "policy.loaded principal.set principal.set person.enabled person.disabled \
                  key.revoked key.created";
    assert_eq!(each(&changes["items"], "event").join(" "), events);
    assert_eq!((&changes["items"][6]["by"], &changes["notes"]), (&json!("key:admin"), &json!([])));
    let said = audit(&gate, "auditor", &format!("changes --from {first}")).await.ok();
    assert!(said.contains("has the role intern, and had the role agent"), "{said}");
    assert!(said.contains("+name = 'interns'"), "{said}");
    let records = json!(gate.records("")).to_string();
    assert!(!records.contains("@example.com") && !records.contains(&secret("ci")));
}

#[tokio::test]
async fn what_is_erased_or_archived_is_said_and_not_guessed() {
    let by_name = POLICY.replace("editable = true", "approvers = ['user:lead@example.com']");
    let mut gate = Gate::start(&by_name).await;
    echo(&gate, "ci", "pins the tools").await;
    let first = boundary().await;
    gate.stop().await;
    gate.configure("keys.lead.user = 'next@example.com'");
    gate.restart().await;
    assert_eq!(approvers(&access(&gate, "pay/refund", &first).await), ["key:lead"]);
    assert!(approvers(&access(&gate, "pay/refund", "0s").await).is_empty());

    operate(&gate, "audit erase --before 0s").await;
    let erased = access(&gate, "pay/refund", &first).await;
    let lead = &erased["approvals"][0]["people"][0];
    assert_eq!([&erased["uncertain"], &lead["user_unknown"]], [true, true], "{erased}");
    assert!(!erased.to_string().contains("next@"));

    operate(&gate, "stop --principal bot").await;
    for out in ["first", "second"] {
        traffic(&gate, 130).await;
        operate(&gate, &format!("audit archive --before 0s --out {out}")).await;
    }
    let archived = access(&gate, "pay/refund", &first).await;
    assert!(archived["policy"].is_null() && archived["notes"].to_string().contains("/first`"));
    let now = access(&gate, "pay/refund", "0s").await;
    assert_eq!(callers(&now), ["key:bot", "key:ci"]);
    assert_eq!([&now["uncertain"], &now["callers"][0]["stopped"]], [false, true], "{now}");
    assert!(audit(&gate, "auditor", "changes").await.stderr.contains("were archived"));
}
