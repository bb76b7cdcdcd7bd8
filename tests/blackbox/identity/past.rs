//! The roles that the provider gave in the past.

use lockgate_tests::{Value, each, json, string};

use super::issuer::Issuer;
use super::{echo, operate};

#[tokio::test]
async fn the_providers_roles_are_recorded_when_they_change_and_are_told_for_the_past() {
    let issuer = Issuer::start().await;
    let policy = "[[rule]]\nname = 'on call'\nwho = ['role:approver']\neffect = 'allow'";
    let gate = issuer.gate().policy(policy).start().await;
    for id in ["first", "second"] {
        echo(&gate, &issuer.token(json!({"jti": id}))).await.text();
    }
    let then = string(&gate.recorded("call.started", 2).await["time"]);
    echo(&gate, &issuer.token(json!({"groups": ["Engineering"]}))).await.denied();
    let access = async |at: &str| -> Value {
        let words = format!("audit access pay/echo --at {at} --json");
        serde_json::from_str(&operate(&gate, &words).await).unwrap()
    };
    assert_eq!(each(&access(&then).await["callers"], "user"), ["dev@example.com"]);
    let now = access("0s").await;
    assert_eq!(now["callers"], json!([]));
    assert!(now["notes"].to_string().contains("gives approver"), "{now}");

    echo(&gate, &issuer.token(json!({"groups": []}))).await;
    let mut records = gate.records("principal.");
    records.retain(|record| record["detail"]["source"] == "provider");
    let events = each(&json!(records), "event");
    assert_eq!(events, ["principal.set", "principal.set", "principal.removed"]);
    assert!(operate(&gate, "audit changes").await.contains("the identity provider"));

    operate(&gate, "audit erase --user dev@example.com").await;
    let erased = access(&then).await;
    assert_eq!(erased["callers"][0]["user_unknown"], true, "{erased}");
    assert!(!operate(&gate, "audit changes").await.contains("dev@"));
}
