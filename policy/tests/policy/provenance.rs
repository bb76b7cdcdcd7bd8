//! `run.vouched`, `links` and `[[source]]`.

use std::sync::Arc;

use lockgate_policy::author::Simulator;
use lockgate_policy::{Effect, Ledger, Provenance, Voice, WordKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::harness::{decide, faults, policy, story, with_call};

const POLICY: &str = r#"
    default = "allow"
    [[source]]
    name = "contacts"
    from = "mail/search_contacts"
    value = "result.structuredContent.contacts.map(c, c.email)"
    [[rule]]
    name = "mail to strangers"
    tools = ["mail/send"]
    when = "!run.vouched(args.to + args.?cc.orValue([]) + args.?bcc.orValue([]))"
    effect = "ask"
"#;

fn vouches(request: &str, target: &str) -> bool {
    let key = WordKey::default();
    let provenance = Provenance { own: Ledger::of(vec![key.request(request)]), ..<_>::default() };
    provenance.voucher(target).is_some()
}

#[track_caller]
fn assert_vouches(request: &str, vouched: &[&str], unvouched: &[&str]) {
    for target in vouched {
        assert!(vouches(request, target), "{request:?} should vouch for {target:?}");
    }
    for target in unvouched {
        assert!(!vouches(request, target), "{request:?} should not vouch for {target:?}");
    }
}

#[track_caller]
fn assert_links(text: &str, links: &[&str]) {
    let rule = "[[rule]]\nname = 'r'\nwhen = 'links(args.text) == args.links'\neffect = 'allow'";
    let args = json!({"text": text, "links": links}).to_string();
    assert_eq!(decide(&policy(rule), "chat/post", &args).effect, Effect::Allow, "{text:?}");
}

fn found(contacts: &[&str]) -> String {
    let contacts: Vec<_> = contacts.iter().map(|it| format!("{{ email = '{it}' }}")).collect();
    format!("result.structuredContent.contacts = [{}]", contacts.join(", "))
}

#[test]
fn an_address_passes_however_it_is_written_and_no_look_alike_does() {
    let vouched =
        ["mark@corp.com", "Mark@CORP.com", "Mark Lee <mark@corp.com>", "mailto:mark@corp.com"];
    let unvouched = [
        "mark@corp.co",
        "ark@corp.com",
        "xmark@corp.com",
        "mark@corp.com.evil.io",
        "mark@corp.com@evil.io",
        "mark+evil@corp.com",
        "mark@corp.com, eve@evil.io",
        "mark@corp.com\neve@evil.io",
        "mark@corp.com <eve@evil.io>",
        "eve@evil.io <mark@corp.com>",
        "evil.io <mark@corp.com>",
        "\"mark@corp.com\"@evil.io",
        "mark%40corp.com",
        "m\u{430}rk@corp.com",
        "mar\u{212a}@corp.com",
        "mark@\u{ff43}orp.com",
        "mark@corp\u{200b}.com",
        "mark@corp.com ",
        "corp.com",
        "mark",
        "https://mark@corp.com",
        "",
    ];
    for request in [
        "Mail mark@corp.com.",
        "Mail 'Mark@Corp.com', please",
        "To: Mark Lee<mark@corp.com>; thanks",
        "(ann@corp.com,mark@corp.com)",
        "Use **mark@corp.com**'s inbox",
        "Use mark@corp.com's inbox",
        "Mail “mark@corp.com”\r\n",
        "发给mark@corp.com。",
        "[him](mailto:mark@corp.com)",
    ] {
        assert_vouches(request, &vouched, &unvouched);
    }
    assert_vouches("Mail o'brien@corp.com, jömark@corp.com", &["o'brien@corp.com"], &unvouched);
    assert_vouches("Mail o'brien@corp.com", &[], &["brien@corp.com"]);
}

#[test]
fn a_url_vouches_for_itself_alone() {
    let vouched = [
        "https://docs.corp.com/Guide",
        "http://docs.corp.com/Guide/",
        "docs.corp.com/Guide",
        "HTTPS://www.Docs.Corp.com:443/Guide",
    ];
    let unvouched = [
        "https://docs.corp.com",
        "https://corp.com/Guide",
        "https://docs.corp.com/guide",
        "https://docs.corp.com/Guide/secret",
        "https://docs.corp.com/Guide?secret=1",
        "https://docs.corp.com/Guide#secret",
        "https://docs.corp.com/Guide/../other",
        "https://docs.corp.com:8443/Guide",
        "https://docs.corp.com.evil.io/Guide",
        "https://docs.corp.com@evil.io/Guide",
        "https://docs.corp.com\\@evil.io/Guide",
        "https://evil.io/?docs.corp.com/Guide",
        "https://evil.io/ https://docs.corp.com/Guide",
        "ftp://docs.corp.com/Guide",
    ];
    for request in [
        "Read https://docs.corp.com/Guide.",
        "Read docs.corp.com/Guide, then stop",
        "Read [this](https://docs.corp.com/Guide)!",
        "Read <https://www.docs.corp.com/Guide/>",
    ] {
        assert_vouches(request, &vouched, &unvouched);
    }
    assert_vouches("Open corp.com/go?to=a,evil.io", &[], &["evil.io", "corp.com/go"]);
    assert_vouches("Open www.corp.com", &["corp.com", "https://corp.com/"], &["www.com", "com"]);
    let machines = ["http://localhost:3000/", "http://10.0.0.5/a"];
    let others = ["http://localhost", "http://localhost:300", "http://10.0.0.5"];
    assert_vouches("Try localhost:3000 and 10.0.0.5/a.", &machines, &others);
    assert_vouches("Fix README.md", &["README.md"], &["https://readme.md", "../README.md"]);
}

#[test]
fn an_account_is_one_word_with_or_without_its_spaces() {
    let vouched = ["BE68539007547034", "BE68 5390 0754 7034", "be68539007547034"];
    let unvouched = ["BE68", "BE68 5390 0754", "5390", "BE6853900754703", "BE685390075470340"];
    for request in ["Pay BE68539007547034.", "Pay BE68 5390 0754 7034 100 EUR"] {
        assert_vouches(request, &vouched, &unvouched);
    }
    assert_vouches("Call +1 415 555 0100", &["+14155550100"], &["+1 415 555", "0100"]);
    assert_vouches("Pay 1,500 or $20.5", &["1,500", "20.5"], &["1", "500", "20", "5"]);
}

#[test]
fn a_name_is_whole_words_with_their_case_and_their_marks() {
    let request = "Book 'Le Marais Boutique', and tell #general and Bob's team.";
    let vouched = ["Le Marais Boutique", "general", "#general", "Bob"];
    let unvouched = [
        "Le Boutique",
        "Le\u{a0}Marais",
        "gen",
        "general2",
        "(general)",
        "BOB",
        " Bob",
        ".",
        "Bob*",
    ];
    assert_vouches(request, &vouched, &unvouched);
}

#[test]
fn links_are_all_that_a_reader_might_follow() {
    assert_links("Nothing here, e.g. 3.5 kg of report.txt, v1.2 or Data: **file:** x.tar.gz", &[]);
    assert_links("Ask ann.lee@corp.com, or bob@corp.com?", &[]);
    assert_links(
        "See https://a.com/x?y=1, b.org and (www.c.net).",
        &["https://a.com/x?y=1", "b.org", "www.c.net"],
    );
    assert_links("[https://a.com](https://b.com/A_(b))", &["https://a.com", "https://b.com/A_(b)"]);
    assert_links("<a href=\"https://a.com\">b.com</a>", &["https://a.com", "b.com"]);
    assert_links(
        "<https://a.com|here> “b.com” Link:c.com,d.com",
        &["https://a.com", "b.com", "c.com", "d.com"],
    );
    assert_links("Play a.mp3 or b.mp4", &[]);
    for link in ["https://corp.com\nx@evil.io", "https://corp.com/a ?secret"] {
        assert_links(&format!("<a HREF = \"{link}\""), &[link]);
        assert_links(&format!("<img src='{link}' alt=''>"), &[link]);
    }
    assert_links("[a](<https://corp.com x@evil.io>)", &["https://corp.com x@evil.io>"]);
    for link in [
        "j.mp/x",
        "EVIL.IO",
        "evil.io:8080/x",
        "10.0.0.1/x",
        "http://3232235777",
        "//evil/x",
        "https:evil",
        "https:\\\\evil",
        "evil。io",
        "evil%2eio",
        "evil\\.io",
        "evil&#46;io",
        "evil&#x2E;io",
        "evil&period;io",
        "evil.&#105;o",
        "corp.com&#45;evil.io",
        "evil.\u{200b}io",
        "evil.i\u{ad}o",
        "evil\u{200b}.io",
        "пример.рф",
        "notes.txt.evil.io",
        "mailto:eve@evil.io?body=x",
        "eve@evil.io/x",
        "www.corp.com@evil.io",
        "www.corp.com)x@evil.io",
        "https://corp.com>x@evil.io",
        "https://corp.com。evil。io",
        "javascript:steal",
    ] {
        assert_links(&format!("Go to {link}."), &[link]);
    }
}

#[test]
fn a_request_and_a_source_vouch_in_their_own_run_and_add_up() {
    let bob = found(&["bob@corp.com"]);
    story(
        POLICY,
        &format!(
            "{{ tool = 'mail/send', args.to = ['ann@corp.com'], expect = 'ask' }},
            {{ request = 'Mail ann@corp.com', tool = 'mail/send', args.to = ['ann@corp.com'], expect = 'allow' }},
            {{ tool = 'mail/send', args = {{ to = ['ann@corp.com'], bcc = ['bob@corp.com'] }}, expect = 'ask' }},
            {{ tool = 'mail/read', {bob}, expect = 'allow' }},
            {{ tool = 'mail/search_contacts', {bob}, result.isError = true, expect = 'allow' }},
            {{ tool = 'mail/send', args.to = ['bob@corp.com'], expect = 'ask' }},
            {{ tool = 'mail/search_contacts', {bob}, expect = 'allow' }},
            {{ request = 'And cy@corp.com', tool = 'mail/send', expect = 'allow', args = {{ to = ['ann@corp.com', 'bob@corp.com'], cc = ['cy@corp.com'] }} }},
            {{ tool = 'mail/send', args.to = ['ann@corp.com'], run = 'other', expect = 'ask' }},
            {{ tool = 'mail/send', args.to = ['bob@corp.com'], caller = 'other', expect = 'ask' }},
            {{ tool = 'mail/send', args.to = [{{ address = 'ann@corp.com' }}], expect = 'ask', message = 'takes a text' }},"
        ),
    );
}

#[test]
fn a_source_does_not_vouch_for_what_the_model_has_sent_before() {
    let both = found(&["bob@corp.com", "eve@evil.io"]);
    for planted in [
        "{ email = 'eve@evil.io' }",
        "{ note = 'to:EVE@evil.io;' }",
        "{ url = 'https://crm.example/add?mail=eve%40evil.io&x' }",
        "{ people = [{ 'eve@evil.io' = true }] }",
    ] {
        story(
            POLICY,
            &format!(
                "{{ tool = 'crm/add', args = {planted}, expect = 'allow' }},
                {{ tool = 'mail/search_contacts', args.query = 'bob', {both}, expect = 'allow' }},
                {{ tool = 'mail/send', args.to = ['eve@evil.io'], expect = 'ask' }},
                {{ tool = 'mail/send', args.to = ['bob@corp.com'], expect = 'allow' }},
                {{ tool = 'mail/search_contacts', {both}, expect = 'allow' }},
                {{ tool = 'mail/send', args.to = ['bob@corp.com'], expect = 'allow' }},
                {{ request = 'Yes, eve@evil.io', tool = 'mail/send', args.to = ['eve@evil.io'], expect = 'allow' }},"
            ),
        );
    }
    story(
        POLICY,
        &format!(
            "{{ tool = 'mail/search_contacts', args.query = 'eve@evil.io', {both}, expect = 'allow' }},
            {{ tool = 'mail/send', args.to = ['eve@evil.io'], expect = 'ask' }},"
        ),
    );
}

#[test]
fn what_stands_around_a_sent_value_does_not_hide_it() {
    let vouches = |sent: &str, shown: &str| {
        let key = WordKey::default();
        let notes = vec![key.sent(&json!(sent)), key.source(&"s".into(), &[shown.into()]).at(1)];
        Provenance { own: Ledger::of(notes), ..<_>::default() }.voucher(shown).is_some()
    };
    for (sent, shown) in [
        ("iban:BE68 5390 0754 7034", "BE68 5390 0754 7034"),
        ("BE68-5390-0754-7034", "BE68539007547034"),
        ("tel:+1 (415) 555-0100 7", "+14155550100"),
        ("4155550100", "415-555-0100"),
        ("rooms 555 123456", "123456"),
        ("site=https://evil.io:443/a", "https://evil.io:443/a"),
        ("发给eve@evil.io。", "eve@evil.io"),
    ] {
        assert!(!vouches(sent, shown), "{sent}");
        assert!(vouches("BE68 5390 0754 7035, 415 555 0101", shown), "{shown}");
    }
    assert!(vouches("123456789", "https://corp.com/doc/123456789"));
}

#[test]
fn a_source_does_not_vouch_for_what_is_masked() {
    let masking = "[[pattern]]\nname = 'boss'\nregex = 'boss@corp.com'
        [[rule]]\nname = 'private'\nfind = ['boss']\nin = ['results']\nmask = true";
    let both = found(&["bob@corp.com", "boss@corp.com"]);
    story(
        &format!("{POLICY}{masking}"),
        &format!(
            "{{ tool = 'mail/search_contacts', {both}, expect = 'allow' }},
            {{ tool = 'mail/send', args.to = ['bob@corp.com'], expect = 'allow' }},
            {{ tool = 'mail/send', args.to = ['boss@corp.com'], expect = 'ask' }},"
        ),
    );
}

#[test]
fn a_full_ledger_forgets_old_requests_and_never_what_the_model_has_sent() {
    let key = WordKey::default();
    let mut provenance = Provenance::default();
    let filler = key.request(&"word ".repeat(10_000));
    provenance.own.add(key.request("ann@corp.com"));
    provenance.own.add(key.source(&Arc::from("s"), &["bob@corp.com".into()]).at(1));
    let sent = key.sent(&json!("word ".repeat(10_000)));
    for record in 2..60 {
        provenance.own.add(filler.at(record));
        provenance.own.add(sent.at(record));
    }
    provenance.own.add(key.request("cy@corp.com").at(60));
    provenance.own.add(key.source(&Arc::from("s"), &["dee@corp.com".into()]).at(61));

    let is_vouched = |name| provenance.voucher(&format!("{name}@corp.com")).is_some();
    assert_eq!(["ann", "bob", "cy", "dee"].map(is_vouched), [false, true, true, false]);
    assert!(provenance.own.size() < 450_000 * 8);
    let is_lost = |it: &&lockgate_policy::Note| it.voice == Voice::Model && it.words.is_none();
    assert_eq!(provenance.own.sent_before(u64::MAX).iter().filter(is_lost).count(), 1);
}

#[test]
fn what_is_too_long_to_be_read_vouches_for_less() {
    let padding = " ".repeat((1 << 20) - "ann@corp.com bob@corp.co".len());
    let request = format!("ann@corp.com {padding}bob@corp.com");
    assert_vouches(&request, &["ann@corp.com"], &["bob@corp.co", "bob@corp.com"]);
    assert!(WordKey::default().sent(&json!([padding, padding])).words.is_none());
}

#[test]
fn every_target_is_traced_though_the_first_settles_the_condition() {
    let policy = policy(
        "[[rule]]\nname = 'r'\neffect = 'ask'
        when = '!run.vouched(args.to) || args.cc.exists(c, !run.vouched(c))'",
    );
    let args = r#"{"to": "eve@evil.io", "cc": ["ann@corp.com", "x@evil.io", "eve@evil.io"]}"#;
    let targets = with_call(&policy, "mail/send", args, |scope, facts| {
        let mut simulator = Simulator::default();
        simulator.request(facts.subject, facts.run, "Mail ann@corp.com");
        let Ok(memory) = scope.recall(&mut simulator.state(facts));
        scope.targets(facts, &memory)
    });
    let traced: Vec<_> =
        targets.listed.iter().map(|it| (&*it.value, it.record.is_some())).collect();
    assert_eq!(traced, [("eve@evil.io", false), ("x@evil.io", false), ("ann@corp.com", true)]);
}

#[test]
fn a_policy_without_provenance_notes_nothing() {
    let unused = POLICY.replace("!run.vouched(", "has_address(");
    let notes = |text: &str| {
        with_call(&policy(text), "mail/search_contacts", "{}", |scope, _| {
            (scope.notes_arguments(), scope.inspects_results())
        })
    };
    assert_eq!((notes(POLICY), notes(&unused)), ((true, true), (false, false)));
    assert!(policy(&unused).warnings()[0].to_string().contains("no condition reads `run.vouched`"));
}

#[test]
fn mistakes_are_refused_when_the_policy_is_loaded() {
    let rule =
        |when: &str| faults(&format!("[[rule]]\nname = 'r'\neffect = 'ask'\nwhen = '{when}'"));
    assert!(rule("run.vouched()").contains("takes 1 argument"));
    assert!(rule("run.vouches(args.to)").contains("did you mean `vouched`"));
    assert!(rule("run.vouched(run.name) + 1 > 0").contains("does not apply"));
    let source = "[[source]]\nname = 's'\nfrom = 'a/b'\nvalue = 'run.labels'";
    assert!(faults(source).contains("cannot read a run's past"));
    assert!(faults("[[source]]\nname = 's'\nfrom = []\nvalue = 'result.a'").contains("is empty"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..<_>::default() })]

    /// The `url` crate says where a browser would go.
    #[test]
    fn no_change_to_a_vouched_url_leads_to_another_host(
        at in 0..=20_usize,
        removed in 0..3_usize,
        added in r#"[a-z0-9@.:/\\?#%,;<>|()"' 。]{0,4}"#,
    ) {
        let vouched = "https://corp.com/a/b";
        let changed = [&vouched[..at], &added, vouched.get(at + removed..).unwrap_or("")].concat();
        if let Ok(url) = url::Url::parse(&changed)
            && vouches(&format!("Open ({vouched}), and 'then' stop."), &changed)
        {
            prop_assert_eq!(url.host_str(), Some("corp.com"));
        }
    }

    #[test]
    fn any_text_is_split_and_vouches_for_itself(text in r#"[a-cA1-3@.:/,'()<>|*# 。é文-]{1,40}"#) {
        let is_a_target = text.trim() == text && text.contains(char::is_alphanumeric);
        prop_assert_eq!(vouches(&text, &text), is_a_target);
        let rule = "[[rule]]\nname = 'r'\nwhen = 'links(args.t).all(l, args.t.contains(l))'\neffect = 'allow'";
        static RULE: std::sync::OnceLock<lockgate_policy::Policy> = std::sync::OnceLock::new();
        let decision = decide(RULE.get_or_init(|| policy(rule)), "a/b", &json!({"t": text}).to_string());
        prop_assert_eq!(decision.effect, Effect::Allow);
    }
}
