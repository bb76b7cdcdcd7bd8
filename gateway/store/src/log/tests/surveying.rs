//! A survey reads and verifies its period, and little else.

use jiff::Timestamp;
use lockgate_audit::{Erasure, Event, History, Record};

use crate::{Entry, Period, Store, Survey, Surveyor};

#[derive(Default)]
struct Indexes(Vec<u64>);

impl Surveyor for Indexes {
    fn record(&mut self, entry: Entry) {
        self.0.push(entry.index);
    }

    fn call(&mut self, _: History) {}
}

/// One record a second, each with a payload.
async fn fill(store: &Store) {
    let append = store.write(|tx| {
        for second in 0..2000 {
            tx.now = Timestamp::from_second(second).unwrap();
            tx.log(Record::of(Event::StopSet).by("key:admin"), Some(("note", "why".into())))?;
        }
        Ok(())
    });
    append.await.unwrap();
}

async fn survey(store: &Store) -> (Vec<u64>, Survey) {
    let [from, to] = [1400, 1403].map(|second| Timestamp::from_second(second).ok());
    let (seen, survey) = store.audit.survey(Period { from, to }, Indexes::default()).await.unwrap();
    (seen.0, survey)
}

#[tokio::test]
async fn a_survey_checks_the_blocks_of_its_period_against_the_whole_tree() {
    for (change, fault) in [
        ("UPDATE records SET line = line || ' ' WHERE seq = 3", None),
        (
            "UPDATE records SET line = line || ' ' WHERE seq = 1401",
            Some("1280 to 1535 was changed"),
        ),
        ("UPDATE records SET line = line || ' ' WHERE seq = 1999", Some("was changed")),
        ("DELETE FROM records WHERE seq = 1535", Some("record 1535 is missing")),
        ("UPDATE records SET time = 0 WHERE seq = 1402", Some("filed under another time")),
        ("DELETE FROM payloads WHERE id = 1401 * 256", Some("no erasure explains it")),
    ] {
        let (store, _, _folder) = super::open("");
        fill(&store).await;
        store.write(|tx| tx.execute(change, &[])).await.unwrap();
        let found = survey(&store).await.1.verification.fault;
        let fits = found.as_ref().zip(fault).is_some_and(|(found, fault)| found.contains(fault));
        assert!(fits || (found.is_none() && fault.is_none()), "{change}: {found:?}");
    }
}

#[tokio::test]
async fn an_erasure_after_the_period_explains_its_missing_payloads() {
    let (store, _, _folder) = super::open("");
    fill(&store).await;
    store.upkeep.erase(Erasure::Principal("key:admin".into()), None, None).await.unwrap();
    let (seen, Survey { verification, .. }) = survey(&store).await;
    assert_eq!(seen, [1400, 1401, 1402]);
    assert_eq!((verification.fault, verification.start, verification.size), (None, 256, 1536));
    assert_eq!((verification.kept, verification.erased), (0, 1280));
}
