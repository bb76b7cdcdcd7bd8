//! What a batch costs, and what one operation's fault costs the others.

use std::sync::mpsc;

use futures_util::future::join_all;
use lockgate_core::CallState;
use lockgate_core::command::{Admission, End};

use super::*;
use crate::Store;
use crate::sql::STATEMENTS;
use crate::tests::{arrival, open, rules, started};

const POLICY: &str = "
    default = 'allow'
    budget = [{ name = 'all', limit = 1000, window = '1h' }]
    rule = [
        { name = 'once', once = '1h', label = ['a'], label_principal = { b = '1h' } },
        { name = 'ask', tools = ['bank/*'], effect = 'ask', grants = ['run'] },
        { name = 'deny', tools = ['mail/*'], effect = 'deny' },
    ]";

/// Keeps the writer busy, so that all that is submitted meanwhile makes one batch.
async fn hold_up(store: &Store) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (begun, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let released = Arc::new(Mutex::new(released));
    let wait = move |_: &mut Tx<'_>| Ok(begun.send(()).map(|()| released.lock().recv()).is_ok());
    store.writer.submit(Urgency::Now, wait).await;
    has_begun.recv().await;
    release
}

/// The statements of one batch, in which each of `agents` ends a call and makes three more.
async fn statements_of_a_batch(agents: usize) -> u64 {
    let (store, config, _folder) = open("");
    let rules = rules(&store, &config, POLICY);
    let arrive = |agent: usize, server, n| {
        arrival(&rules, &format!("agent{agent}"), server, n, Some(&format!("{server}{n}"))).1
    };
    let earlier = join_all((0..agents).map(|agent| store.run(arrive(agent, "shop", 0)))).await;
    // As after another replica's write.
    store.write(|tx| tx.forget_state()).await.unwrap();
    let count = async || store.write(|_| Ok(STATEMENTS.get())).await.unwrap();

    let before = count().await;
    let release = hold_up(&store).await;
    let mut arrivals = Vec::new();
    for (agent, admission) in earlier.into_iter().enumerate() {
        let call = started(admission.unwrap()).unwrap();
        let end = End::new(&call, store.vault(), CallState::Completed, None);
        store.submit(end, Urgency::Now).await;
        for server in ["shop", "bank", "mail"] {
            arrivals.push(store.submit(arrive(agent, server, 1), Urgency::Now).await.flushed());
        }
    }
    drop(release);
    let is_started = |it: &Result<Admission>| matches!(it, Ok(Admission::Started(_)));
    assert_eq!(join_all(arrivals).await.into_iter().filter(is_started).count(), agents);
    count().await - before
}

#[tokio::test]
async fn a_batch_takes_as_many_statements_whatever_its_size() {
    // Both stay within one block of the log, whose index is a few statements more. A lone
    // agent takes fewer, since it leaves less to save between two rounds of loading.
    assert_eq!(statements_of_a_batch(2).await, statements_of_a_batch(50).await);
}

#[tokio::test]
async fn an_operation_that_fails_or_panics_takes_no_other_with_it() {
    let (store, config, _folder) = open("");
    let rules = rules(&store, &config, "default = 'allow'");
    let arrive = |n| store.submit(arrival(&rules, "ci", "shop", n, None).1, Urgency::Now);
    let release = hold_up(&store).await;
    let first = arrive(1).await;
    let refused = store.writer.submit(Urgency::Now, |tx| tx.execute("NO SQL", &[])).await;
    let second = arrive(2).await;
    let panicked = store.writer.submit::<()>(Urgency::Now, |_| panic!("a bug")).await;
    drop(release);

    assert!(matches!(refused.flushed().await, Err(Error::Database(_))));
    assert!(matches!(panicked.flushed().await, Err(Error::Panicked)));
    let calls =
        [first.flushed().await, second.flushed().await].map(|it| started(it.unwrap()).unwrap());
    assert_eq!(calls.map(|call| call.first_record), [0, 1]);
    assert!(store.is_alive() && store.is_writable().await);
}

#[tokio::test]
async fn a_writer_that_has_died_says_so() {
    /// An output that nobody waits for is dropped by the writer, outside any transaction.
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("a bug");
        }
    }
    let (store, _, _folder) = open("");
    let release = hold_up(&store).await;
    store.writer.submit(Urgency::Now, |_| Ok(Bomb)).await;
    drop(release);
    while store.is_alive() {
        tokio::task::yield_now().await;
    }
    assert!(!store.is_writable().await);
}
