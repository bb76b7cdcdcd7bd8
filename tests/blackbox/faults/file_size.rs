//! A store whose files cannot grow. A limit on their size binds root too, and can be set and lifted
//! from outside while the gateway runs.

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, json};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::evidence::Evidence;
use super::load::Load;

/// Makes every write past that offset of any file fail, the log on stderr included.
fn limit_files(gate: &Gate, bytes: Option<u64>) {
    let own = getrlimit(Resource::Fsize);
    let limit = Rlimit { current: bytes.or(own.current), ..own };
    prlimit(Pid::from_raw(gate.pid().cast_signed()), Resource::Fsize, limit).unwrap();
}

async fn health(gate: &Gate) -> [u16; 2] {
    let status = async |path| Request::new("GET", &gate.url(path)).send().await.status;
    [status("/healthz").await, status("/readyz").await]
}

#[tokio::test]
async fn with_no_room_calls_and_votes_are_refused_and_with_room_they_pass_again() {
    let policy = "default = 'allow'\nrule = [{ name = 'a', tools = ['*/refund'], effect = 'ask' }]";
    let gate = Gate::on_sqlite(policy).await;
    let (agent, lead, pay) = (gate.agent("ci"), gate.person("lead"), gate.server("pay"));
    let held = agent.call("pay__refund", json!({"cents": 1})).await.held();
    let approved = agent.call("pay__refund", json!({"cents": 2})).await.held();
    lead.approve(&approved).await;
    let running = agent.begin_call("pay__block", json!({})).await;
    pay.called("block", 1).await;

    limit_files(&gate, Some(0));
    for refused in [agent.call("pay__echo", json!({})).await, agent.wait(&approved).await] {
        assert!(refused.refusal().contains("cannot keep its records"), "{}", refused.raw);
    }
    assert_eq!(lead.post(&format!("/approvals/{held}/approve"), json!({})).await.status, 503);
    assert_eq!(health(&gate).await, [200, 503]);
    assert_eq!(lead.list("/approvals?state=held").await.len(), 1, "it can still be read");
    pay.release("block");
    assert_eq!(running.answer().await.text(), "{}");
    assert_eq!(pay.seen("tools/call").len(), 1);

    limit_files(&gate, None);
    assert_eq!(gate.recorded("call.ended", 1).await["outcome"], "completed");
    assert_eq!(health(&gate).await, [200, 200]);
    assert_eq!(agent.wait(&approved).await.text(), "refunded 2");
    lead.approve(&held).await;
    assert_eq!(agent.wait(&held).await.text(), "refunded 1");
    gate.cli("auditor", &["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn writes_that_are_cut_off_at_any_byte_under_load_lose_nothing() {
    let mut random = StdRng::seed_from_u64(1);
    let mut gate = Load::setup(&Load::servers()).sqlite().start().await;
    let load = Load::on(std::slice::from_ref(&gate));
    Evidence::witness(&gate).await;
    let filling = async {
        for round in 0..8 {
            let journal = std::fs::metadata(gate.store().with_extension("db-wal")).unwrap().len();
            limit_files(&gate, Some(journal + random.random_range(0..100_000)));
            load.answers(40).await;
            // Half a commit is then the last thing in the journal.
            if round % 4 == 1 {
                gate.kill_and_restart().await;
            }
            limit_files(&gate, None);
            load.answers(20).await;
        }
    };
    let jobs = load.during(filling).await;
    assert!(gate.log().contains("nothing was written"), "no write has failed");
    Evidence::gather(&mut [gate], jobs).await.assert_sound();
}
