//! The index finds what reading every record would.

use jiff::Timestamp;
use lockgate_audit::{Event, Outcome, Record};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{LogFilter, Paging, Period, Store};

const EVENTS: [Event; 4] = [Event::CallStarted, Event::CallEnded, Event::CallHeld, Event::StopSet];

/// The first name is common, and the last is rare.
fn name(random: &mut StdRng, chance: f64) -> Option<String> {
    let number = random.random::<u8>().leading_zeros();
    random.random_bool(chance).then(|| format!("n{number}"))
}

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// Six blocks and a part of one, by a clock that jumps both ways.
async fn fill(store: &Store, random: &mut StdRng) -> Vec<Record> {
    let mut second = 1000;
    let records: Vec<_> = (0..1600)
        .map(|index| {
            second += [(400, 2000), (420, -2000), (1100, -900)]
                .into_iter()
                .find_map(|(at, jump)| (at == index).then_some(jump))
                .unwrap_or(1);
            Record {
                principal: name(random, 0.9),
                actor: name(random, 0.1),
                run: name(random, 0.9),
                server: name(random, 0.9),
                tool: name(random, 0.9),
                rules: [name(random, 0.5), name(random, 0.5)].into_iter().flatten().collect(),
                outcome: Outcome::ALL.choose(random).copied().filter(|_| index % 3 == 0),
                ..Record::new(time(second), EVENTS.choose(random).unwrap().clone())
            }
        })
        .collect();
    let copy = records.clone();
    let append = store.write(|tx| {
        for record in copy {
            tx.now = record.time;
            tx.log(record, None)?;
        }
        Ok(())
    });
    append.await.unwrap();
    records
}

fn period(random: &mut StdRng) -> Period {
    let mut end = || random.random_bool(0.4).then(|| time(random.random_range(900..3600)));
    Period { from: end(), to: end() }
}

#[tokio::test]
async fn the_pages_of_any_filter_hold_exactly_the_records_that_match() {
    let ((store, _, _folder), random) = (super::open(""), &mut StdRng::seed_from_u64(6));
    let records = fill(&store, random).await;
    let mut sizes = Vec::new();
    for _ in 0..150 {
        let Period { from, to } = period(random);
        let (event, outcome) = (EVENTS.choose(random), Outcome::ALL.choose(random));
        let filter = LogFilter {
            principal: name(random, 0.4),
            principals: name(random, 0.3)
                .map(|one| name(random, 0.7).into_iter().chain([one]).collect()),
            run: name(random, 0.2),
            server: name(random, 0.3),
            tool: name(random, 0.3),
            rule: name(random, 0.2),
            event: event.filter(|_| random.random_bool(0.3)).map(ToString::to_string),
            outcome: outcome.filter(|_| random.random_bool(0.2)).map(ToString::to_string),
            after: random.random_bool(0.2).then(|| random.random_range(0..1600)),
            ..LogFilter { from, to, ..LogFilter::default() }
        };
        let wanted = (0..records.len() as u64).rev().filter(|index| {
            Some(*index) > filter.after && filter.matches(&records[*index as usize])
        });
        let (mut found, mut paging) = (Vec::new(), Paging { cursor: None, limit: Some(97) });
        loop {
            let page = store.audit.search(filter.clone(), paging.clone()).await.unwrap();
            found.extend(page.items.iter().map(|entry| entry.index));
            paging.cursor = page.next;
            if paging.cursor.is_none() {
                break;
            }
        }
        assert_eq!(found, wanted.collect::<Vec<_>>(), "{filter:?}");
        sizes.push(found.len());
    }
    assert!(sizes.contains(&0) && sizes.iter().any(|size| *size > 200), "{sizes:?}");
}

#[tokio::test]
async fn a_span_reaches_from_the_first_record_of_its_period_to_the_last() {
    let ((store, _, _folder), random) = (super::open(""), &mut StdRng::seed_from_u64(7));
    let records = fill(&store, random).await;
    for _ in 0..200 {
        let period = period(random);
        let inside = |record: &Record| period.contains(record.time);
        let span = store.audit.span(period).await.unwrap();
        match records.iter().position(inside).zip(records.iter().rposition(inside)) {
            Some((first, last)) => {
                let first = period.from.map_or(0, |_| first as u64);
                assert_eq!(span, first..last as u64 + 1, "{period:?}");
            }
            None => assert!(span.is_empty(), "{period:?}"),
        }
    }
}

#[tokio::test]
async fn verification_says_how_the_store_was_altered() {
    for (change, fault) in [
        ("UPDATE records SET line = line || ' ' WHERE seq = 300", "records 256 to 511 was changed"),
        ("UPDATE records SET line = line || ' ' WHERE seq = 1590", "first 1600 records are not"),
        ("UPDATE records SET line = 'x' WHERE seq = 1599", "record 1599 is not a record"),
        ("DELETE FROM records WHERE seq = 700", "record 700 is missing"),
        ("DELETE FROM records WHERE seq > 1550", "1551 records, not 1600"),
        ("UPDATE records SET time = 0 WHERE seq = 9", "record 9 is filed under another time"),
        ("INSERT INTO archives (size, cleared) VALUES (512, 1)", "no archiving explains"),
        ("DELETE FROM tree_nodes WHERE level = 9", "the log's tree cannot be read"),
        ("DELETE FROM postings WHERE unit = 2", "hides some of records 512 to 767"),
        ("DELETE FROM postings WHERE level = 1", "hides some of records 768 to 1023"),
        ("UPDATE blocks SET latest = 0 WHERE block = 1", "hides some of records 256 to 511"),
        ("UPDATE checkpoints SET note = replace(note, '1600', '1500')", "is not genuine"),
    ] {
        let (store, _, _folder) = super::open("");
        fill(&store, &mut StdRng::seed_from_u64(8)).await;
        store.feed.checkpoint().await.unwrap();
        store.write(|tx| tx.execute(change, &[])).await.unwrap();
        let found = store.upkeep.verify("key:auditor".into(), |_, _| {}).await.unwrap();
        assert!(found.fault.as_ref().is_some_and(|it| it.contains(fault)), "{change}: {found:?}");
        assert_eq!(found.checkpoint, None);
    }
}

#[tokio::test]
async fn a_tree_that_was_put_in_without_the_secret_is_never_signed() {
    let (store, _, _folder) = super::open("");
    let mut forged = lockgate_audit::Frontier::default();
    forged.push(lockgate_audit::leaf_hash(b"{}"), drop);
    let sql = "UPDATE settings SET value = ?1 WHERE name = 'frontier'";
    store.write(move |tx| tx.execute(sql, &[&forged.to_bytes()])).await.unwrap();
    assert!(matches!(store.feed.checkpoint().await, Err(crate::Error::Damaged(_))));
}
