use lockgate_audit::bundle::{File, cosignatures_file};
use lockgate_audit::witness::{Cosignature, Cosigner, Refusal, Submission, WitnessKey};
use lockgate_audit::{Checkpoint, Erasure, Signer, Tree};

use crate::log::{Bundle, Log, second, signer, trusted};

fn witness(seed: u8) -> Cosigner {
    Cosigner::from_seed("witness.example.com", [seed; 32]).unwrap()
}

/// Of the log at `size`, for a bundle or a receipt that ends at `from`.
fn cosignature(log: &Log, from: u64, size: u64) -> Cosignature {
    let tree = Tree::new(log, size);
    let origin = signer(1).verifier_key().origin().to_owned();
    let answer = witness(7).cosign(&origin, &tree.checkpoint().unwrap(), second(99));
    let checkpoint = witness(7).key().pick(&log.checkpoint_at(size), &answer).unwrap();
    Cosignature { checkpoint, proof: tree.consistency(from).unwrap() }
}

fn with(bundle: &Bundle, cosignature: Cosignature) -> Bundle {
    let (file, bytes) = cosignatures_file(&[cosignature]).unwrap().unwrap();
    bundle.with(file, bytes)
}

fn is_cosigned(bundle: &Bundle) -> bool {
    bundle.verify().is_ok_and(|it| it.cosigned.by(&witness(7).key()).is_ok())
}

#[test]
fn a_cosignature_counts_for_its_witness_and_its_history_and_for_no_changed_byte() {
    let log = Log::with_calls(5);
    let bundle = with(&log.export_period(2..6), cosignature(&log, 6, 9));
    let cosigned = bundle.verify().unwrap().cosigned;
    assert_eq!(cosigned.by(&witness(7).key()).unwrap(), second(99));
    assert!(cosigned.by(&witness(8).key()).is_err());

    let mut rewritten = Log::with_calls(2);
    rewritten.call("c2", "key:eve", "{}");
    assert!(!is_cosigned(&with(&rewritten.export_period(2..6), cosignature(&log, 6, 9))));
    let receipt =
        |log: &Log| log.receipt("c2", 4..6).with(vec![cosignature(&Log::with_calls(5), 6, 9)]);
    let proven = receipt(&Log::with_calls(3)).verify(&trusted()).unwrap();
    assert!(proven.cosigned.by(&witness(7).key()).is_ok());
    assert!(receipt(&rewritten).verify(&trusted()).is_err());

    let bytes = &bundle.0[&File::Cosignatures];
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(!is_cosigned(&bundle.with(File::Cosignatures, changed)), "byte {at}");
    }
}

#[test]
fn a_cosignature_must_cover_the_erasures_that_a_bundle_pleads() {
    let mut log = Log::with_calls(3);
    log.erase(Erasure::Call("c1".into()));
    let bundle = log.export_period(0..6);
    assert!(!is_cosigned(&with(&bundle, cosignature(&log, 6, 6))));
    assert!(is_cosigned(&with(&bundle, cosignature(&log, 7, 7))));
}

#[test]
fn a_witness_cosigns_only_what_extends_its_latest_and_answers_as_specified() {
    let log = Log::with_calls(5);
    let mut fork = Log::with_calls(1);
    (1..5).for_each(|n| fork.call(&format!("c{n}"), "key:eve", "{}"));
    let judge = |old_size, of: &Log, note: String| {
        let proof = of.tree().consistency(old_size).unwrap_or_default();
        let sent = Submission { old_size, proof, note }.to_string();
        let (submission, keys) = (Submission::parse(sent.as_bytes())?, trusted());
        let (_, new, _) = submission.open(&keys)?;
        submission.check(Some(Tree::new(&log, 4).checkpoint().unwrap()), &new)
    };
    let head = log.tree().checkpoint().unwrap();
    let stranger = Signer::from_seed("other.example.com", [1; 32]).unwrap();
    let second_line = signer(1).sign(&head).lines().last().unwrap().to_owned();

    assert_eq!(judge(4, &log, log.checkpoint_at(10)), Ok(()));
    assert_eq!(judge(4, &log, format!("{}{second_line}\n", signer(5).sign(&head))), Ok(()));
    assert_eq!(judge(0, &log, log.checkpoint_at(10)), Err(Refusal::OtherSize(4)));
    assert_eq!(judge(11, &log, log.checkpoint_at(10)), Err(Refusal::Form));
    assert_eq!(judge(4, &fork, fork.checkpoint_at(10)), Err(Refusal::Inconsistent));
    assert_eq!(judge(4, &log, signer(5).sign(&head)), Err(Refusal::Untrusted));
    assert_eq!(judge(4, &log, stranger.sign(&head)), Err(Refusal::UnknownLog));
    assert_eq!(Checkpoint::of_kept(&(log.checkpoint_at(10) + &second_line)).unwrap(), head);
}

#[test]
fn a_logs_key_is_no_witnesss_key() {
    let key = witness(7).key();
    assert_eq!(WitnessKey::from_saved(format!("\u{feff}{key}\r\n").as_bytes()).unwrap(), key);
    let refusal = signer(1).verifier_key().to_string().parse::<WitnessKey>().unwrap_err();
    assert!(refusal.to_string().contains("for cosignatures"));
}
