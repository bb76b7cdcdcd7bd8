use lockgate_audit::{Digest, Erasure, Event, Record, Salt};

use crate::log::{Log, second};

/// A record with every member.
pub(crate) fn full_line() -> String {
    let digest = "ab".repeat(32);
    format!(
        r#"{{"time":"2027-01-15T08:00:00.250Z","event":"call.ended","call":"c1","principal":"key:ci","run":"r1","server":"pay","tool":"refund","kind":"prompt","policy":"v7","rules":["a","b"],"definition":"{digest}","decision":"ask","observed":true,"outcome":"failed","actor":"key:lead","version":2,"detail":{{"votes":1}},"payloads":{{"result":"{digest}"}},"withheld":["result"],"arguments":"{digest}","erasure":{{"call":"c0"}}}}"#
    )
}

#[test]
fn absent_members_are_omitted_and_the_time_always_has_milliseconds() {
    let line = Record::new(second(0), Event::GatewayStarted).to_line();
    assert_eq!(line, r#"{"time":"2027-01-15T08:00:00.000Z","event":"gateway.started"}"#);
}

#[test]
fn every_member_is_written_as_it_was_read() {
    assert_eq!(Record::parse(full_line().as_bytes()).unwrap().to_line(), full_line());
}

#[test]
fn a_record_of_any_event_equals_itself_read_back() {
    for event in Event::ALL {
        let mut record =
            Record::new("2027-01-15T08:00:00.123999999Z".parse().unwrap(), event.clone());
        record.run = Some("two\nlines".into());
        assert!(!record.to_line().contains('\n'));
        assert_eq!(Record::parse(record.to_line().as_bytes()).unwrap(), record);
    }
}

#[test]
fn members_events_and_scopes_of_a_later_release_parse_and_verify() {
    let line = r#"{"time":"2030-01-01T00:00:00.000Z","event":"call.paused","new":[1],"erasure":{"run":"r"}}"#;
    let record = Record::parse(line.as_bytes()).unwrap();
    assert_eq!(record.event, Event::Other("call.paused".into()));
    assert!(matches!(record.erasure, Some(Erasure::Other(_))));

    let mut log = Log::with_calls(1);
    log.append_line(line.into(), Vec::new());
    assert_eq!(log.export().verify().unwrap().span, 0..3);
}

#[test]
fn a_payloads_digest_is_the_sha256_of_its_salt_and_its_bytes() {
    // printf 'aaaaaaaaaaaaaaaa{"n":1}' | sha256sum
    let digest = Digest::of_payload(&Salt([b'a'; 16]), br#"{"n":1}"#);
    assert_eq!(
        digest.to_string(),
        "c0ba9ecde28a31f0d441745225737a89aaf92b6f1cf2699ba774e5000f7a4edc"
    );
}

#[test]
fn a_digest_has_one_spelling() {
    assert_eq!("ab".repeat(32).parse::<Digest>().unwrap(), Digest([0xab; 32]));
    for text in ["AB".repeat(32), "ab".repeat(31), "ab".repeat(33), "é".repeat(32)] {
        assert!(text.parse::<Digest>().is_err(), "{text}");
    }
}

#[test]
fn a_record_counts_the_same_however_much_of_it_is_read() {
    let first =
        full_line().replace("call.ended", "call.held").replace(r#""arguments""#, r#""later""#);
    let denied = full_line().replace("call.ended", "call.denied").replace(r#""ask""#, r#""deny""#);
    for line in [full_line(), first, denied.replace("true", "false"), denied] {
        let count = |record: Record| {
            let mut sums = Vec::new();
            let left = record.count(None, |measure, by| sums.push((measure, by)));
            (record.call, sums, left.map(|it| (it.held, it.since)))
        };
        let whole = Record::parse(line.as_bytes()).unwrap();
        assert_eq!(count(Record::parse_for_counting(&line).unwrap()), count(whole));
    }
}
