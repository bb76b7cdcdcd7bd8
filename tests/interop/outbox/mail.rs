//! Notices by e-mail, through aiosmtpd.

use std::process::Stdio;
use std::sync::Arc;

use lockgate_tests::http::Request;
use lockgate_tests::{
    Gate, Mock, Postgres, Setup, Tool, Value, eventually, json, repository, soon, string,
};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::python;

const PASSWORD: &str = "the-mail-password";
const POLICY: &str = "
default = 'allow'
[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
approvers = ['role:finance']
";

struct MailServer {
    /// TOML that has a gateway use it.
    config: String,
    got: Arc<Mutex<Vec<Value>>>,
    _process: (Child, TempDir),
}

impl MailServer {
    async fn start(tls: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let [certificate, key] = ["own.pem", "own.key"].map(|name| folder.path().join(name));
        std::fs::write(&certificate, own.cert.pem()).unwrap();
        std::fs::write(&key, own.signing_key.serialize_pem()).unwrap();
        let mut command = python();
        command.arg(repository().join("tests/notices/mail_server.py")).arg(tls);
        command.args([&certificate, &key]).arg(PASSWORD).stdout(Stdio::piped());
        let mut process = command.kill_on_drop(true).spawn().expect("run tests/tools/install");
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let port = soon("the mail server", lines.next_line()).await.unwrap().unwrap();

        let got = Arc::<Mutex<Vec<Value>>>::default();
        let kept = got.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                kept.lock().push(line.parse().unwrap());
            }
        });
        let config = format!(
            "[email]\nsmtp = '127.0.0.1:{port}'\ntls = '{tls}'\nca_file = '{}'
             from = 'Our gate <gate@example.com>'\nusername = 'gate'\npassword = '{PASSWORD}'",
            certificate.display()
        );
        Self { config, got, _process: (process, folder) }
    }

    fn gateway(&self, policy: &str) -> Setup {
        Gate::setup().policy(policy).server("pay", Mock::modern()).config(&self.config)
    }

    /// The messages for `name@example.com` that hold `text`.
    fn of(&self, name: &str, text: &str) -> Vec<Value> {
        let to = json!([format!("{name}@example.com")]);
        let is_it = |mail: &&Value| mail["to"] == to && string(&mail["body"]).contains(text);
        self.got.lock().iter().filter(is_it).cloned().collect()
    }

    async fn first(&self, name: &str, text: &str) -> Value {
        let found = async || self.of(name, text).into_iter().next();
        eventually(&format!("mail for {name} with {text}"), found).await
    }

    /// Who has been told of a call, once for each message.
    fn told_of(&self, call: &str) -> Vec<String> {
        let got = self.got.lock();
        let about = got.iter().filter(|mail| string(&mail["body"]).contains(call));
        let mut told: Vec<_> =
            about.map(|mail| string(&mail["to"][0]).replace("@example.com", "")).collect();
        told.sort();
        told
    }
}

fn person(name: &str, role: &str) -> String {
    format!("kind = 'person'\nroles = ['{role}']\nuser = '{name}@example.com'")
}

async fn hold(gate: &Gate, agent: &str, arguments: Value) -> String {
    gate.agent(agent).hold(0).call("pay__refund", arguments).await.held()
}

#[tokio::test]
async fn those_who_can_decide_get_one_message_each_whatever_becomes_of_the_others() {
    let mail = MailServer::start("starttls").await;
    let mut setup = mail
        .gateway(POLICY)
        .env("LOCKGATE_LOG", "trace")
        .config("email.password = 'a-wrong-password'");
    for name in ["full", "gone", "grey", "left", "owner"] {
        setup = setup.key(name, &person(name, "finance"));
    }
    let mut gate = setup
        .key("laptop", &person("finance", "finance"))
        .key("odd", "kind = 'person'\nroles = ['finance']\nuser = 'no address'")
        .config("keys.ci.user = 'owner@example.com'")
        .start()
        .await;
    gate.cli("admin", &["people", "disable", "left@example.com"]).await.ok();
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let note = format!("Grüße\r\n.\r\nBcc: x@example.com\r\n<b>\u{202e} {token}");
    let call = hold(&gate, "ci", json!({ "note": note })).await;

    // The notice waits in the log until the password is mended.
    gate.logged("logging in failed: the mail server answered with 535").await;
    assert!(!gate.log().contains("a-wrong-password"));
    gate.configure(&mail.config);
    let message = mail.first("finance", &call).await;
    assert_eq!(
        json!([message["secure"], message["authenticated"], message["defects"]]),
        json!([true, true, []])
    );
    assert_eq!(message["headers"]["Subject"], "A call waits for approval: pay/refund");
    assert_eq!(message["headers"]["From"], "Our gate <gate@example.com>");
    assert!(string(&message["headers"]["Content-Type"]).starts_with("text/plain"));
    let body = string(&message["body"]);
    let link = gate.admin_url(&format!("/approvals/{call}"));
    assert!(body.lines().any(|line| line == link), "{body}");
    assert!(
        body.contains("Grüße") && body.contains(r"<b>\u{202e}") && !body.contains(&token),
        "{body}"
    );
    assert!(body.lines().all(|line| !line.starts_with("Bcc")), "{body}");
    assert_eq!(Request::new("GET", &link).send().await.status, 200);
    assert_eq!(gate.events(&call), ["call.held"]);

    // Neither the caller, nor somebody who has left, nor another rule's approver is told.
    let next = hold(&gate, "bot", json!({ "cents": 1 })).await;
    mail.first("owner", &next).await;
    mail.first("grey", &call).await;
    assert_eq!(mail.told_of(&call), ["finance", "grey"]);
    assert!(!gate.log().contains(PASSWORD));
}

#[tokio::test]
async fn a_burst_is_four_messages_and_admins_hear_of_what_nobody_else_can_mend() {
    let mail = MailServer::start("implicit").await;
    let nobody = "[[rule]]\nname = 'echoes'\ntools = ['pay/echo']\neffect = 'ask'\napprovers = ['role:nobody']";
    let gate = mail.gateway(&format!("{POLICY}{nobody}")).start().await;
    for cents in 0..40 {
        hold(&gate, "ci", json!({ "cents": cents })).await;
    }
    let stranded = gate.agent("ci").hold(0).call("pay__echo", json!({})).await.held();
    mail.first("admin", "none of its approvers could be told").await;
    assert_eq!(mail.told_of(&stranded), ["admin"]);
    assert_eq!(mail.of("finance", "").len(), 4);
    assert_eq!(mail.of("finance", "like calls wait for approval").len(), 1);

    gate.server("pay").set_tools([Tool::new("new")]);
    gate.cli("admin", &["tools", "diff"]).await.ok();
    mail.first("admin", "lockgate tools diff pay").await;
    assert_eq!(mail.of("finance", "").len(), 4);
}

#[tokio::test]
async fn whoever_is_handed_a_call_is_told_and_so_is_a_deputy() {
    let mail = MailServer::start("starttls").await;
    let policy = POLICY.replace("'role:finance'", "'role:finance', 'caller'");
    let setup = mail.gateway(&policy).key("ann", &person("ann", "finance"));
    let setup = setup.key("bobs", "user = 'bob@example.com'");
    let gate = setup.key("bob", &person("bob", "finance")).start().await;
    let call = hold(&gate, "ci", json!({ "cents": 1 })).await;
    mail.first("finance", &call).await;
    let hand_over = json!({ "to": "ann@example.com", "reason": "Your customer" });
    gate.person("finance").post(&format!("/approvals/{call}/hand-over"), hand_over).await;
    let handed = string(&mail.first("ann", "Handed over").await["body"]);
    assert!(
        handed.contains("by finance@example.com") && handed.contains("Your customer"),
        "{handed}"
    );

    gate.person("ann").post("/deputy", json!({ "to": "bob@example.com", "until": "1d" })).await;
    let next = hold(&gate, "bot", json!({ "cents": 2 })).await;
    let standing_in = mail.first("bob", &next).await;
    assert!(string(&standing_in["body"]).contains("You stand in for: ann@example.com"));
    mail.first("finance", &next).await;
    assert_eq!(mail.told_of(&next), ["bob", "finance"]);
    assert_eq!(mail.told_of(&call), ["ann", "ann", "bob", "finance"]);

    // Nobody stands in for another on their own agent's call.
    let own = hold(&gate, "bobs", json!({ "cents": 3 })).await;
    mail.first("ann", &own).await;
    assert!(!string(&mail.first("bob", &own).await["body"]).contains("You stand in"));
}

#[tokio::test]
async fn two_replicas_escalate_each_call_once_and_tell_each_person_once() {
    let (mail, postgres) = (MailServer::start("starttls").await, Postgres::start(None));
    let database = postgres.database();
    let policy =
        format!("{POLICY}remind = '3s'\nescalate = {{ after = '2s', to = ['role:finance-lead'] }}");
    let replica = || mail.gateway(&policy).postgres(&database).start();
    let (mut first, mut second) = tokio::join!(replica(), replica());
    let calls = [hold(&first, "ci", json!({})).await, hold(&second, "bot", json!({})).await];

    for call in &calls {
        let escalated = mail.first("lead", call).await;
        assert_eq!(
            escalated["headers"]["Subject"],
            "Escalated: A call waits for approval: pay/refund"
        );
    }
    for gate in [&mut first, &mut second] {
        gate.stop().await;
        gate.restart().await;
    }
    for call in &calls {
        let subjects = || {
            let messages = mail.of("lead", call).into_iter();
            messages.map(|it| string(&it["headers"]["Subject"])).collect::<Vec<_>>()
        };
        let reminded = async || (subjects().len() > 1).then(subjects);
        let subjects = eventually("a reminder", reminded).await;
        assert!(subjects[1..].iter().all(|it| it.starts_with("Reminder: ")), "{subjects:?}");
        second.person("lead").approve(call).await;
        let events = first.events(call);
        assert_eq!(events.iter().filter(|it| *it == "call.escalated").count(), 1, "{events:?}");
    }
    // Two replicas that both reminded would do so within the interval.
    let reminders = first.records("call.reminded");
    for call in &calls {
        let times =
            reminders.iter().filter(|it| it["call"] == **call).map(|it| string(&it["time"]));
        let times: Vec<jiff::Timestamp> = times.map(|time| time.parse().unwrap()).collect();
        assert!(times.windows(2).all(|it| it[1].duration_since(it[0]).as_secs() >= 3), "{times:?}");
    }
    let mut ids: Vec<_> =
        mail.got.lock().iter().map(|it| string(&it["headers"]["Message-ID"])).collect();
    ids.sort();
    assert!(ids.windows(2).all(|pair| pair[0] != pair[1]), "{ids:?}");
}
