//! Servers that the gateway starts.

use lockgate_tests::{Gate, Mock, Revision, Setup, Transport, eventually, json, string};

/// A gateway that starts `mock` as the server `pay` through `sh`, for which it is `"$0" "$1"`.
/// The script can make files in `out`.
pub(crate) fn wrapped(mock: Mock, script: &str) -> Setup {
    let config = mock.config();
    let args = ["-c", script, &string(&config["command"]), &string(&config["args"][0])];
    Gate::setup().file("out/made", "").server("pay", mock).program("pay", "sh".as_ref(), &args)
}

fn stdio() -> Mock {
    Mock::new(Revision::LEGACY, Transport::Stdio)
}

pub(crate) async fn ends(pid: &str) {
    let gone = async || {
        let listing = tokio::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output();
        let state = listing.await.unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z')).then_some(())
    };
    eventually(&format!("the end of process {pid}"), gone).await;
}

#[tokio::test]
async fn a_process_gets_its_configured_environment_and_none_of_the_gateways() {
    let setup = Gate::setup().server("pay", stdio()).env("PRIVATE", "1").env("TOKEN", "t");
    let gate = setup.config("servers.pay.env.GIVEN = '${TOKEN}'").start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let environment = gate.server("pay").processes()[0]["env"].take();
    assert_eq!(environment["GIVEN"], "t");
    let mut names: Vec<_> = environment.as_object().unwrap().keys().collect();
    names.sort();
    assert_eq!(names, ["GIVEN", "HOME", "PATH", "TMPDIR"]);
}

#[tokio::test]
async fn a_process_gets_the_proxies_without_their_passwords_and_the_authorities() {
    let gate = (Gate::setup().server("pay", stdio()))
        .env("HTTPS_PROXY", "http://ann:p@ss/w#rd@127.0.0.1:3128")
        .env("all_proxy", "a-token@127.0.0.1:1080")
        .env("http_proxy", "http://127.0.0.1:3128")
        .env("NO_PROXY", ".internal")
        .env("NODE_EXTRA_CA_CERTS", "company.pem")
        .config("servers.pay.env.HTTP_PROXY = ''")
        .start()
        .await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let environment = gate.server("pay").processes()[0]["env"].take();
    assert_eq!(environment["HTTPS_PROXY"], "http://127.0.0.1:3128");
    assert_eq!(environment["all_proxy"], "127.0.0.1:1080");
    assert_eq!(environment.get("http_proxy"), None, "the config overrules either letter case");
    assert_eq!(environment["NO_PROXY"], ".internal");
    let folder = gate.path("").canonicalize().unwrap();
    assert_eq!(environment["NODE_EXTRA_CA_CERTS"], json!(folder.join("company.pem")));
}

#[tokio::test]
async fn many_clients_share_one_process_whose_whole_family_ends_with_the_gateway() {
    for crash in [false, true] {
        let script = r#"trap '' TERM; sleep 600 & echo $! >out/grandchild; "$0" "$1"; wait"#;
        let mut gate = wrapped(stdio(), script).start().await;
        for _ in 0..50 {
            gate.agent("ci").speaking(Revision::LEGACY).call("pay__echo", json!({})).await.text();
        }
        let processes = gate.server("pay").processes();
        assert_eq!((processes.len(), gate.server("pay").seen("initialize").len()), (1, 1));

        if crash {
            gate.kill().await
        } else {
            gate.stop().await
        }
        ends(&processes[0]["pid"].to_string()).await;
        ends(std::fs::read_to_string(gate.path("out/grandchild")).unwrap().trim()).await;
    }
}

#[tokio::test]
async fn a_process_that_exits_fails_its_call_which_is_not_replayed_and_the_next_works() {
    let gate = Gate::setup().server("pay", stdio()).start().await;
    let (agent, pay) = (gate.agent("ci"), gate.server("pay"));
    let call = agent.begin_call("pay__block", json!({})).await;
    pay.called("block", 1).await;
    pay.go_down().await;
    pay.come_back();
    let refusal = call.answer().await.refusal();
    assert!(refusal.contains("exit status: 1"), "{refusal}");
    assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
    assert_eq!((pay.calls("block"), pay.processes().len()), (1, 2));
}

#[tokio::test]
async fn an_idle_process_is_ended() {
    let setup = Gate::setup().server("pay", stdio());
    let gate = setup.config("servers.pay.reap_after = '50ms'").start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    ends(&gate.server("pay").processes()[0]["pid"].to_string()).await;
}

#[tokio::test]
async fn a_program_that_does_not_start_is_reported_with_its_last_words() {
    let gate = wrapped(stdio(), "echo 'no licence' >&2; exit 3").start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    gate.logged("no licence").await;
}
