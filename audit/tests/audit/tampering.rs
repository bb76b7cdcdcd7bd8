use lockgate_audit::{
    Erasure,
    bundle::{File, Place, VerifyError},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::log::{Bundle, Log};

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(6962),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A small bundle that has every file that the log itself vouches for.
fn full_bundle() -> Bundle {
    let mut log = Log::with_calls(3);
    log.erase(Erasure::Call("c1".into()));
    let bundle = log.export_period(3..6);
    let files = File::ALL.iter().filter(|file| **file != File::Cosignatures);
    assert!(bundle.0.keys().eq(files) && bundle.verify().is_ok());
    bundle
}

/// Applies each change at each offset of each file.
fn assert_refused_everywhere(changes: impl Fn(&[u8], usize) -> Vec<Vec<u8>>) {
    let bundle = full_bundle();
    for (file, bytes) in &bundle.0 {
        for offset in 0..bytes.len() {
            for changed in changes(bytes, offset).into_iter().filter(|changed| changed != bytes) {
                let text = String::from_utf8_lossy(&changed).into_owned();
                assert!(bundle.with(*file, changed).verify().is_err(), "{file} passed as:\n{text}");
            }
        }
    }
}

#[test]
fn changing_any_byte_of_any_file_is_caught() {
    assert_refused_everywhere(|bytes, at| {
        // The spare bits of base64, the case of hex, and the white space that JSON allows.
        let byte = bytes[at];
        let others = [byte ^ 1, byte + 1, byte ^ 0x20, b' '];
        others.map(|other| [&bytes[..at], &[other], &bytes[at + 1..]].concat()).into()
    });
}

#[test]
fn removing_or_adding_a_byte_anywhere_is_caught() {
    assert_refused_everywhere(|bytes, at| {
        let (before, byte, after) = (&bytes[..at], bytes[at], &bytes[at + 1..]);
        let pieces: [&[u8]; 4] = [&[], &[b'\r', byte], &[b'0', byte], &[byte, b'\n']];
        pieces.map(|piece| [before, piece, after].concat()).into()
    });
}

#[test]
fn a_changed_record_is_placed_as_far_as_the_bundle_can_show() {
    let log = Log::with_calls(4);
    let bundle = log.export().edit(File::Records, |lines| lines[5] = lines[5].replace("ci", "cj"));
    let message = "records.jsonl: does not match the checkpoint: a record among lines";
    assert_eq!(bundle.fault(), format!("{message} 1 to 8 was changed or moved"));
    let narrowed = bundle.verify_since(&log.checkpoint_at(4)).unwrap_err();
    assert_eq!(narrowed.to_string(), format!("{message} 5 to 8 was changed or moved"));
}

#[test]
fn a_dropped_record_is_placed_by_its_payload() {
    let bundle = Log::with_calls(4).export().edit(File::Records, |lines| drop(lines.remove(2)));
    assert_eq!(
        bundle.fault(),
        "records.jsonl: has 7 records where the checkpoint signs 8; the payloads stop fitting at \
         records.jsonl:3"
    );
}

#[test]
fn a_changed_payload_is_blamed_and_not_its_record() {
    let bundle = Log::with_calls(2).export();
    let bundle = bundle.edit(File::Payloads, |lines| lines[2] = lines[2].replace(":1}", ":2}"));
    assert_eq!(
        bundle.fault(),
        r#"payloads.jsonl:3: the value or salt is not that of "arguments" in record 2"#
    );
}

#[test]
fn a_fault_does_not_pass_escape_codes_to_the_terminal() {
    let bundle = Log::with_calls(1).export();
    let bundle = bundle.edit(File::Records, |lines| {
        lines[1] = lines[1].replace("completed", r"\u001b[2J");
    });
    assert!(bundle.fault().starts_with("records.jsonl:2: not a record"));
    assert!(!bundle.fault().contains('\u{1b}'));
}

/// A period of a log, and two of its lines, the earlier one first.
fn bundle_and_lines() -> impl Strategy<Value = (Bundle, usize, usize)> {
    (4..40u64, 0..6u64, any::<[Index; 2]>()).prop_map(|(calls, start, [a, b])| {
        let length = (calls * 2 - start) as usize;
        let later = 1 + b.index(length - 1);
        (Log::with_calls(calls).export_period(start..calls * 2), a.index(later), later)
    })
}

fn line_of(file: File, index: usize) -> Place {
    Place { file, line: index as u64 + 1 }
}

/// The records found less those signed, and where the payloads stop fitting.
fn record_fault(bundle: &Bundle, edit: impl FnOnce(&mut Vec<String>)) -> (i64, Option<Place>) {
    match bundle.edit(File::Records, edit).verify() {
        Err(VerifyError::Count { signed, found, clue }) => (found as i64 - signed as i64, clue),
        Err(VerifyError::Root { clue, .. }) => (0, clue),
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn editing_dropping_inserting_reordering_and_truncating_records_is_caught(
        (bundle, a, b) in bundle_and_lines(),
    ) {
        let at = |index| Some(line_of(File::Records, index));
        let length = bundle.text(File::Records).lines().count();
        let edit = |lines: &mut Vec<String>| lines[a] = lines[a].replace("key:ci", "key:other");
        prop_assert_eq!(record_fault(&bundle, edit), (0, None));
        prop_assert_eq!(record_fault(&bundle, |lines| drop(lines.remove(a))), (-1, at(a)));
        prop_assert_eq!(record_fault(&bundle, |lines| lines.insert(b, lines[a].clone())), (1, at(b)));
        prop_assert_eq!(record_fault(&bundle, |lines| lines.swap(a, b)), (0, at(a)));
        prop_assert_eq!(record_fault(&bundle, |lines| lines.truncate(b)), (b as i64 - length as i64, None));
    }

    #[test]
    fn swapping_reordering_and_repeating_payloads_is_caught((bundle, a, b) in bundle_and_lines()) {
        let fault = |edit: &dyn Fn(&mut Vec<String>)| match bundle.edit(File::Payloads, edit).verify() {
            Err(VerifyError::Line(place, _)) => place,
            other => panic!("{other:?}"),
        };
        let swap_salt_and_value = |lines: &mut Vec<String>| {
            let [of_a, of_b] = [a, b].map(|n| {
                let salt = lines[n].find(r#""salt""#).unwrap();
                lines[n].split_off(salt)
            });
            lines[a] += &of_b;
            lines[b] += &of_a;
        };
        prop_assert_eq!(fault(&swap_salt_and_value), line_of(File::Payloads, a));
        prop_assert_eq!(fault(&|lines| lines.swap(a, b)), line_of(File::Payloads, a + 1));
        prop_assert_eq!(fault(&|lines| lines.insert(b, lines[a].clone())), line_of(File::Payloads, b));
    }
}
