//! A grant or a vote counts only while its giver and its rule would still allow it.

use std::fs;

use lockgate_tests::http::Request;
use lockgate_tests::{Answer, Gate, Mock, Pending, eventually, json, secret};

use super::{assert_says, in_each, operate};

/// How the agent comes to the rule.
#[derive(Debug, Clone, Copy)]
enum Path {
    Call,
    Hook,
}

const PATHS: [Path; 2] = [Path::Call, Path::Hook];

impl Path {
    /// Makes the same call each time, as the agent with that secret.
    async fn begin(self, gate: &Gate, secret: &str, hold: u64) -> Pending {
        match self {
            Self::Call => {
                let agent = gate.agent("ci").bearer(secret).hold(hold);
                agent.begin_call("pay__refund", json!({"cents": 1})).await
            }
            Self::Hook => Pending::send(
                Request::new("POST", &gate.url("/hooks/pre-tool-use"))
                    .header("authorization", &format!("Bearer {secret}"))
                    .header("lockgate-hold", &hold.to_string())
                    .json(&json!({"session_id": "job", "tool_name": "Bash", "tool_input": {}})),
            ),
        }
    }

    async fn attempt(self, gate: &Gate) -> Answer {
        self.begin(gate, &secret("ci"), 0).await.answer().await
    }

    async fn assert_held(self, gate: &Gate) {
        assert_says(&self.attempt(gate).await.raw, "held for approval");
    }

    async fn assert_passes(self, gate: &Gate) {
        let answer = self.attempt(gate).await;
        match self {
            Self::Call => assert_eq!(answer.text(), "refunded 1"),
            Self::Hook => assert_eq!(answer.message, json!({})),
        }
    }
}

/// How a person ceases to be an approver.
#[derive(Debug, Clone, Copy)]
enum Loss {
    KeyRevoked,
    KeyRemoved,
    RoleTaken,
    /// The agent now acts for them, and nobody approves their own agent.
    BecomesTheCaller,
}

impl Loss {
    const ALL: [Self; 4] =
        [Self::KeyRevoked, Self::KeyRemoved, Self::RoleTaken, Self::BecomesTheCaller];

    /// The secret of an approver who can suffer this loss.
    async fn approver(self, gate: &Gate) -> String {
        match self {
            Self::KeyRevoked => create_key(gate, "dana --kind person --role approver").await,
            _ => secret("lead"),
        }
    }

    async fn happen(self, gate: &mut Gate) {
        match self {
            Self::KeyRevoked => drop(operate(gate, "keys revoke dana").await),
            Self::KeyRemoved => reload(gate, |gate| remove_key(gate, "lead")).await,
            Self::RoleTaken => reload(gate, |it| it.configure("keys.lead.roles = []")).await,
            Self::BecomesTheCaller => {
                reload(gate, |it| it.configure("keys.ci.user = 'lead@example.com'")).await;
            }
        }
    }
}

fn losses() -> impl Iterator<Item = (Path, Loss)> {
    PATHS.into_iter().flat_map(|path| Loss::ALL.map(|loss| (path, loss)))
}

fn asking(terms: &str) -> String {
    format!(
        "default = 'allow'
         [[rule]]
         name = 'risky'
         tools = ['pay/refund', 'builtin/Bash']
         effect = 'ask'
         {terms}"
    )
}

/// A gateway whose approvers are `lead`, `finance` and `third`.
async fn start(terms: &str) -> Gate {
    let setup = Gate::setup().policy(&asking(terms)).server("pay", Mock::modern());
    setup.key("third", "kind = 'person'\nroles = ['approver']").start().await
}

async fn create_key(gate: &Gate, words: &str) -> String {
    operate(gate, &format!("keys create {words}")).await.trim().to_owned()
}

fn remove_key(gate: &Gate, name: &str) {
    let text = fs::read_to_string(gate.path("lockgate.toml")).unwrap();
    let mut config: toml::Table = text.parse().unwrap();
    config["keys"].as_table_mut().unwrap().remove(name).unwrap();
    gate.write("lockgate.toml", &config.to_string());
}

/// Edits the gateway's files, and waits until that is in force.
async fn reload(gate: &mut Gate, edit: impl FnOnce(&mut Gate)) {
    let reloads = |gate: &Gate| gate.log().matches("reloaded policy").count();
    let before = reloads(gate);
    edit(gate);
    eventually("a reload", async || (reloads(gate) > before).then_some(())).await;
}

/// Approves the call that is held, as the person with that secret.
async fn approve(gate: &Gate, secret: &str, grant: Option<&str>) {
    let admin = gate.person("admin");
    let path = format!("/approvals/{}/approve", admin.next_held().await);
    let vote = admin.http("POST", &path).header("authorization", &format!("Bearer {secret}"));
    let body = grant.map_or(json!({}), |grant| json!({ "grant": grant }));
    let response = vote.json(&body).send().await;
    let status = response.status;
    assert_eq!(status, 200, "{}", response.text().await);
}

/// Has a call approved with a grant for an hour, and sees a second one pass under it.
async fn grant(gate: &Gate, path: Path, givers: &[&str]) {
    path.assert_held(gate).await;
    for giver in givers {
        approve(gate, giver, Some("1h")).await;
    }
    path.assert_passes(gate).await;
    path.assert_passes(gate).await;
}

#[tokio::test]
async fn a_grant_lapses_when_its_rule_would_no_longer_give_it() {
    let tightened = [
        "grants = ['1h']\nquorum = 2",
        "grants = ['1h']\napprovers = ['role:finance']",
        "grants = ['run']",
        "grants = ['10m']",
    ];
    let cases = PATHS.into_iter().flat_map(|path| tightened.map(|terms| (path, terms)));
    in_each(cases, async |(path, terms)| {
        let mut gate = start("grants = ['1h']").await;
        grant(&gate, path, &[&secret("lead")]).await;
        reload(&mut gate, |gate| gate.write("policy.toml", &asking(terms))).await;
        path.assert_held(&gate).await;
    })
    .await;
}

#[tokio::test]
async fn a_grant_lapses_when_its_giver_is_no_longer_an_approver() {
    in_each(losses(), async |(path, loss)| {
        let mut gate = start("grants = ['1h']").await;
        grant(&gate, path, &[&loss.approver(&gate).await]).await;
        loss.happen(&mut gate).await;
        path.assert_held(&gate).await;
    })
    .await;
}

#[tokio::test]
async fn a_grant_of_a_quorum_lasts_through_a_crash_and_until_either_giver_is_gone() {
    let cases = PATHS.into_iter().flat_map(|path| [(path, "lead"), (path, "finance")]);
    in_each(cases, async |(path, leaver)| {
        let mut gate = start("grants = ['1h']\nquorum = 2").await;
        grant(&gate, path, &[&secret("lead"), &secret("finance")]).await;
        gate.kill_and_restart().await;
        path.assert_passes(&gate).await;

        reload(&mut gate, |gate| remove_key(gate, leaver)).await;
        path.assert_held(&gate).await;
    })
    .await;
}

#[tokio::test]
async fn an_approved_call_is_held_again_if_its_approver_is_none_when_it_is_collected() {
    in_each(losses(), async |(path, loss)| {
        let mut gate = start("").await;
        path.assert_held(&gate).await;
        approve(&gate, &loss.approver(&gate).await, None).await;
        loss.happen(&mut gate).await;
        path.assert_held(&gate).await;

        approve(&gate, &secret("finance"), None).await;
        path.assert_passes(&gate).await;
    })
    .await;
}

#[tokio::test]
async fn one_vote_of_a_quorum_lapses_with_its_voter_and_the_other_stands() {
    in_each(losses(), async |(path, loss)| {
        let mut gate = start("quorum = 2").await;
        path.assert_held(&gate).await;
        approve(&gate, &loss.approver(&gate).await, None).await;
        loss.happen(&mut gate).await;
        approve(&gate, &secret("finance"), None).await;
        path.assert_held(&gate).await;

        approve(&gate, &secret("third"), None).await;
        path.assert_passes(&gate).await;
    })
    .await;
}

#[tokio::test]
async fn a_vote_lapses_when_the_policy_no_longer_lets_its_voter_inherit_the_role() {
    let terms = "approvers = ['role:finance']";
    let mut gate = start(&format!("{terms}\n[roles]\nfinance-lead = ['finance']")).await;
    Path::Call.assert_held(&gate).await;
    approve(&gate, &secret("lead"), None).await;
    reload(&mut gate, |gate| gate.write("policy.toml", &asking(terms))).await;
    Path::Call.assert_held(&gate).await;
}

#[tokio::test]
async fn an_approved_call_is_denied_if_its_agents_key_was_revoked_while_it_waited() {
    in_each(PATHS, async |path| {
        let gate = start("").await;
        let leaked = create_key(&gate, "leaked --role agent").await;
        let waiting = path.begin(&gate, &leaked, 60).await;
        gate.person("lead").next_held().await;
        operate(&gate, "keys revoke leaked").await;
        approve(&gate, &secret("lead"), None).await;

        assert_says(&waiting.answer().await.raw, "revoked");
        assert!(gate.records("call.started").is_empty());
    })
    .await;
}

#[tokio::test]
async fn an_approved_call_is_decided_with_the_roles_that_its_waiting_agent_has_by_then() {
    in_each(PATHS, async |path| {
        let barring = "[[rule]]\nname = 'suspects'\nwho = ['role:suspect']\neffect = 'deny'";
        let mut gate = start(barring).await;
        let waiting = path.begin(&gate, &secret("ci"), 60).await;
        gate.person("lead").next_held().await;
        reload(&mut gate, |gate| gate.configure("keys.ci.roles = ['agent', 'suspect']")).await;
        approve(&gate, &secret("lead"), None).await;

        assert_says(&waiting.answer().await.raw, "suspects");
        assert!(gate.records("call.started").is_empty());
    })
    .await;
}

#[tokio::test]
async fn an_edit_that_no_rule_asks_about_lapses_with_its_editor() {
    let gate = start("when = 'args.cents == 1'\neditable = true").await;
    let editor = create_key(&gate, "dana --kind person --role approver").await;
    let call = Path::Call.attempt(&gate).await.held();
    let edit = gate.person("admin").http("POST", &format!("/approvals/{call}/approve"));
    let edit = edit.header("authorization", &format!("Bearer {editor}"));
    assert_eq!(edit.json(&json!({"arguments": {"cents": 900}})).send().await.status, 200);
    operate(&gate, "keys revoke dana").await;

    Path::Call.assert_held(&gate).await;
    assert_eq!(gate.server("pay").calls("refund"), 0);

    let vote = json!({"version": 2});
    gate.person("lead").post(&format!("/approvals/{call}/approve"), vote).await;
    assert_says(&Path::Call.attempt(&gate).await.text(), "refunded 900");
}
