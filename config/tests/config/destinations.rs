use lockgate_config::{PayloadMode, SinkTarget, SlackPosting, SmtpTls};

use crate::parse;

const SECRET: &str = "whsec_aHVudGVyMmh1bnRlcjJodW50ZXIyaHVudGVyMg==";

#[test]
fn the_strictest_payload_mode_that_is_set_for_a_tool_wins() {
    let config = parse(
        "servers.pay = { command = 'x', payloads = 'masked' }
         audit.payloads = 'digest'
         audit.payloads_of = { '*/read_*' = 'kept', 'pay/*_card' = 'digest' }",
    );
    let audit = config.unwrap().audit;
    assert_eq!(audit.payload_mode("files", "write"), PayloadMode::Digest);
    assert_eq!(audit.payload_mode("files", "read_file"), PayloadMode::Kept);
    assert_eq!(audit.payload_mode("pay", "read_invoice"), PayloadMode::Masked);
    assert_eq!(audit.payload_mode("pay", "read_card"), PayloadMode::Digest);
    assert_eq!(parse("").unwrap().audit.payload_mode("pay", "refund"), PayloadMode::Kept);
}

#[test]
fn destinations_arrive_with_their_defaults_and_debug_shows_none_of_their_secrets() {
    let config = parse(&format!(
        "webhooks.ops = {{ url = 'https://ops.example.com/hunter2', secret = '{SECRET}' }}
         slack = {{ bot_token = 'hunter2', channel = 'C1', signing_secret = 'hunter2' }}
         teams.all.url = 'https://teams.example.com/invoke?sig=hunter2'
         email.smtp = 'mail.example.com:465'
         email.from = '\"Gate, the\" <gate@example.com>'
         email.username = 'gate'
         email.password = 'hunter2'
         sinks.a.syslog = 'siem.example.com'
         sinks.b.syslog = '[::1]:10514'
         sinks.c = {{ url = 'https://siem.example.com', headers.Authorization = 'hunter2' }}"
    ))
    .unwrap();
    let collectors = config.sinks.values().filter_map(|sink| match &sink.target {
        SinkTarget::Syslog { host, port, .. } => Some((host.as_str(), *port)),
        _ => None,
    });
    assert_eq!(collectors.collect::<Vec<_>>(), [("siem.example.com", 6514), ("::1", 10514)]);
    let SlackPosting::Bot { api, .. } = &config.slack.as_ref().unwrap().posting else { panic!() };
    assert_eq!(api.url.expose().as_str(), "https://slack.com/api/");
    let email = config.email.as_ref().unwrap();
    assert_eq!((email.tls, &*email.sender_name), (Some(SmtpTls::Implicit), "Gate, the"));
    let shown = format!("{config:?}");
    assert!(!shown.contains("hunter2") && !shown.contains("104, 117"), "{shown}");
}

#[test]
fn a_destination_that_could_not_work_is_refused_with_its_cause() {
    let slack = "slack.webhook_url = 'https://chat.example.com'\nslack.signing_secret = 's'";
    let email = "email.smtp = 'mail.example.com'\nemail.from = 'gate@example.com'";
    let login = "email.username = 'gate'\nemail.password = 'hunter2'";
    for (text, cause) in [
        ("email = { smtp = 'smtp://a:hunter2@example.com', from = 'a@b' }", "`HOST:PORT`"),
        ("email = { smtp = 'example.com', from = 'Lockgate' }", "not a sender"),
        (&format!("{email}\nemail.password = 'hunter2'"), "both `username` and `password`"),
        (&format!("{email}\n{login}\nemail.danger_plaintext = true"), "this needs TLS"),
        ("teams.a = { url = 'https://example.com', for = ['finance'] }", "names nobody"),
        ("slack = { bot_token = 'hunter2', channels.C1 = [] }", "the list is empty"),
        (&format!("{slack}\nslack.direct = true"), "or else a `webhook_url`"),
        ("webhooks.a = { url = 'https://example.com', secret = 'hunter2' }", "24 bytes or more"),
        ("slack.bot_token = 'hunter2'", "a `bot_token` and a `channel`"),
        (&format!("{slack}\nslack.users.lead = 'lead'"), "not a Slack user id"),
        (&format!("{slack}\nslack.users.U1 = 'ci'\nkeys.ci.secret = 'x'"), "an agent's key"),
        ("slack = { webhook_url = 'https://example.com', users.U1 = 'a' }", "`signing_secret`"),
        ("sinks.a = { file = 'a', url = 'https://example.com' }", "exactly one of"),
        ("sinks.a = { file = 'a', headers.a = 'b' }", "only to a sink with a `url`"),
        ("sinks.a.syslog = 'tls://siem.example.com'", "`HOST:PORT`"),
        ("sinks.a.syslog = 'siem.example.com:70000'", "`HOST:PORT`"),
        ("sinks.a.file = 'policy.toml'", "another use for this path"),
        ("sinks.a.file = 'a'\naudit.checkpoint_file = 'a'", "another use for this path"),
        ("audit.payloads_of.refund = 'digest'", "`SERVER/TOOL`"),
    ] {
        let faults = parse(text).unwrap_err().to_string();
        assert!(faults.contains(cause) && !faults.contains("hunter2"), "{text}: {faults}");
    }
}
