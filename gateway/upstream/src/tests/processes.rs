use lockgate_wire::toward_server::gateway_client;
use lockgate_wire::{Client, Revision};
use rustix::process::{Pid, test_kill_process};
use serde_json::json;
use tempfile::TempDir;

use super::rig::{Rig, until};
use crate::{Kind, Loss, Notice};

fn shell(prelude: &str) -> Rig {
    Rig::shell(TempDir::new().unwrap(), prelude, "")
}

#[tokio::test]
async fn a_legacy_server_may_refuse_ignore_or_die_of_the_probe() {
    let preludes = ["echo '> building'; echo", "on_probe() { :; }", "on_probe() { exit 1; }"];
    for prelude in preludes {
        let link = shell(prelude).connect("a").await.unwrap();
        assert_eq!(link.session.description.revision, Revision::V2025_06_18, "{prelude}");
    }
}

#[tokio::test]
async fn a_modern_server_that_is_slow_to_start_is_still_modern() {
    let rig = shell(
        r#"on_probe() { probe=$id; }
        on_greeting() {
            say "\"id\":$probe,\"result\":{\"supportedVersions\":[\"2026-07-28\"]}"
            say "\"id\":$id,\"error\":{\"code\":-32022,\"message\":\"no\"}"
        }"#,
    );
    assert_eq!(rig.connect("a").await.unwrap().session.description.revision, Revision::MODERN);
}

#[tokio::test]
async fn a_missing_command_is_named() {
    let rig = Rig::new(TempDir::new().unwrap(), "command = 'no-such-server'");
    let error = rig.connect("a").await.unwrap_err();
    assert!(error.details().contains("cannot run `no-such-server`"), "{error}");
    assert!(!error.may_have_run() && rig.upstream.is_down());
}

#[tokio::test]
async fn a_server_gets_its_own_environment_and_cannot_print_it() {
    let prelude =
        r#"echo "token $TOKEN" >&2; on_call() { reply "{\"seen\":\"$TOKEN$CARGO_PKG_NAME\"}"; }"#;
    let rig = Rig::shell(TempDir::new().unwrap(), prelude, "env = { TOKEN = 'tok-123456' }");
    assert_eq!(rig.call("env").await.result().await, json!({"seen": "tok-123456"}));
    until(|| rig.upstream.health().stderr == ["token ***"]).await;
}

#[tokio::test]
async fn an_oversize_reply_fails_its_call_alone() {
    let rig = shell(
        r#"on_call() {
            case $line in *huge*) size=300000 ;; *) size=200000 ;; esac
            reply "{\"text\":\"$(head -c $size /dev/zero | tr '\0' x)\"}"
        }"#,
    );
    let (mut huge, mut large) = (rig.call("huge").await, rig.call("large").await);
    let (error, result) = tokio::join!(huge.failure(), large.result());
    assert_eq!(error.kind, Kind::TooLarge);
    assert_eq!(result["text"].as_str().unwrap().len(), 200_000);
}

#[tokio::test]
async fn a_call_whose_server_exits_fails_and_the_next_starts_a_new_one() {
    let rig = shell(
        "on_call() { echo ran >> out/ledger; case $line in *crash*) exit 1;; esac; reply {}; }",
    );
    let error = rig.call("crash").await.failure().await;
    assert_eq!(
        (error.to_string().as_str(), error.may_have_run()),
        ("the server ended with exit status: 1", true)
    );
    rig.call("fine").await.result().await;
    assert_eq!(rig.read("out/ledger"), "ran\nran\n");
    assert_eq!(rig.notice().await, Notice::Reconnected { tenant: rig.tenant("a") });
}

#[tokio::test]
async fn a_restart_lets_a_call_finish_and_the_next_has_a_new_process() {
    let rig = shell(
        r#"on_call() {
            echo ran >> out/ledger
            until [ -e out/go ]; do sleep 0.01; done
            reply "{\"pid\":$$}"
        }"#,
    );
    let mut running = rig.call("work").await;
    let restart = async {
        until(|| rig.read("out/ledger") == "ran\n").await;
        let release = async { std::fs::write(rig.folder.path().join("out/go"), "").unwrap() };
        tokio::join!(biased; rig.upstream.restart(), release);
    };
    let (old, ()) = tokio::join!(running.result(), restart);
    assert!(
        test_kill_process(Pid::from_raw(old["pid"].as_i64().unwrap() as i32).unwrap()).is_err()
    );
    let mut next = rig.call("work").await;
    assert_ne!(next.result().await, old);
    assert_eq!((running.loss(), next.loss()), (None, Some(Loss::Restarted)));
}

#[tokio::test]
async fn a_restart_ends_a_call_that_hangs_as_one_that_may_have_run() {
    let rig = shell("on_call() { echo ran >> out/ledger; }");
    let mut hanging = rig.call("work").await;
    let restart = async {
        until(|| rig.read("out/ledger") == "ran\n").await;
        rig.upstream.restart().await;
    };
    assert!(tokio::join!(hanging.failure(), restart).0.may_have_run());
}

#[tokio::test]
async fn a_restart_forgets_that_the_server_has_failed() {
    let rig = shell("[ -e out/mended ] || exit 1");
    rig.connect("a").await.unwrap_err();
    std::fs::write(rig.folder.path().join("out/mended"), "").unwrap();
    rig.upstream.restart().await;
    assert!(!rig.upstream.is_down());
    rig.connect("a").await.unwrap();
}

#[tokio::test]
async fn a_program_that_cannot_run_twice_serves_both_eras_in_one_process() {
    let rig = shell("mkdir out/lock || exit 1");
    let connect = async |revision| {
        let tenant = rig.tenant("a").using(&Client { revision, ..gateway_client([]) });
        rig.upstream.connect(&tenant).await.unwrap().session.clone()
    };
    let first = connect(Revision::LATEST_LEGACY).await;
    assert!(std::sync::Arc::ptr_eq(&first, &connect(Revision::MODERN).await));
}

#[tokio::test]
async fn a_process_with_subscriptions_is_started_again_unasked() {
    let rig = shell("on_call() { exit 1; }; on_other() { echo \"$line\" >> out/heard; }");
    let _subscription =
        rig.connect("a").await.unwrap().subscribe(rig.about("a:b").await).await.unwrap();
    rig.call("crash").await.failure().await;
    until(|| rig.read("out/heard").matches("resources/subscribe").count() == 2).await;
}

#[tokio::test]
async fn roots_that_are_asked_for_at_the_start_are_refused_before_any_call() {
    let rig = shell(
        r#"on_other() { case $line in
            *initialized*) say '"id":"r","method":"roots/list"' ;;
            *'"id":"r","error"'*) refused=true ;;
        esac; }
        on_call() { reply "{\"refused\":${refused:-false}}"; }"#,
    );
    assert_eq!(rig.call("read").await.result().await, json!({"refused": true}));
}

#[tokio::test]
async fn no_descendant_outlives_a_shutdown() {
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let rig = shell(&format!(
        "trap '' TERM; echo $$ >> out/pids
        sleep 60 & echo $! >> out/pids
        ({detach} sleep 60 & echo $! >> out/pids)
        trap 'exec sleep 60' EXIT"
    ));
    rig.connect("a").await.unwrap();
    let pids = rig.read("out/pids");
    let is_alive =
        |pid: &&str| test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok();
    assert_eq!(pids.lines().filter(is_alive).count(), 3);
    rig.upstream.shutdown().await;
    assert_eq!(pids.lines().filter(is_alive).count(), 0);
}
