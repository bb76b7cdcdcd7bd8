//! Another Lockgate as the witness of the log.

use std::process::Stdio;

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Mock, Port, Value, eventually, soon, string};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{audit, boundary, echo, read, save, traffic};

/// Starts `lockgate witness` for the keys in the file `key`.
async fn witness(gate: &Gate, port: &Port) -> Child {
    let mut command = gate.command("nobody");
    command.args(["witness", "--key", "key", "--listen", &port.address().to_string()]);
    let mut process =
        command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
    for start in ["url: ", "key: "] {
        let line = soon("the witness's start", lines.next_line()).await.unwrap();
        assert!(line.unwrap().starts_with(start));
    }
    process
}

/// Has a gateway send its checkpoints to a witness that it has just started.
async fn witnessed(gate: &mut Gate, port: &Port) -> Child {
    save(gate, "key", "key").await;
    let process = witness(gate, port).await;
    let key = read(gate, "witness/key");
    let url = format!("http://{}/", port.address());
    gate.configure(&format!("witnesses.team = {{ url = '{url}', key = '{}' }}", key.trim()));
    gate.stop().await;
    gate.restart().await;
    process
}

async fn standing(gate: &Gate, member: &str) -> Value {
    let look = async || gate.person("auditor").list("/audit/witnesses").await[0][member].take();
    eventually(member, async || Some(look().await).filter(|it| !it.is_null())).await
}

async fn verify(gate: &Gate, what: &str) -> lockgate_tests::Output {
    audit(gate, "auditor", format!("verify --key key --witness witness/key {what}").trim()).await
}

#[tokio::test]
async fn bundles_receipts_archives_and_the_store_are_cosigned_and_an_outage_holds_up_nothing() {
    let port = Port::reserve();
    let mut gate = Gate::setup().server("pay", Mock::modern()).start().await;
    let mut process = witnessed(&mut gate, &port).await;
    audit(&gate, "auditor", "export --out short").await.ok();
    let early = echo(&gate, "ci", "early").await;
    traffic(&gate, 130).await;
    let middle = boundary().await;
    audit(&gate, "admin", &format!("erase --call {}", echo(&gate, "ci", "gone").await)).await.ok();
    audit(&gate, "admin", "erase --principal ci").await.ok();
    audit(&gate, "auditor", &format!("export --out period --to {middle}")).await.ok();
    assert!(gate.path("period/erasures.jsonl").exists());
    assert!(verify(&gate, "period").await.ok().contains("cosigned by  lockgate-witness/"));
    verify(&gate, "").await.ok();
    let origin = read(&gate, "key").split('+').next().unwrap().to_owned();
    let log = hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, origin.as_bytes()));
    let latest = Request::new("GET", &format!("http://{}/{log}/checkpoint", port.address()));
    let latest = latest.header("host", "witness.example.com").send().await.text().await;
    assert!(latest.starts_with(&origin) && latest.matches('—').count() == 2, "{latest}");
    // A true beginning of the log is cosigned too. The witness's own checkpoint shows it for one.
    gate.write("latest", &latest);
    verify(&gate, "--since latest").await.ok();
    verify(&gate, "short").await.ok();
    assert!(verify(&gate, "short --since latest").await.failure().contains("rolled back"));

    process.kill().await.unwrap();
    let late = echo(&gate, "ci", "late").await;
    for (call, file) in [(&early, "early"), (&late, "late")] {
        audit(&gate, "auditor", &format!("prove {call} --out {file}")).await.ok();
    }
    verify(&gate, "early").await.ok();
    assert!(verify(&gate, "late").await.failure().contains("has not cosigned"));
    standing(&gate, "outage").await;
    assert!(gate.records("witness.refused").is_empty());
    // The next proof to the witness begins at what it has, so that must stay.
    traffic(&gate, 130).await;
    let told =
        audit(&gate, "admin", &format!("archive --out old --before {}", boundary().await)).await;
    assert!((told.stderr.clone() + &told.ok()).contains("witnesses.team"));
    verify(&gate, "old").await.ok();

    process = witness(&gate, &port).await;
    audit(&gate, "auditor", "export --out rest").await.ok();
    verify(&gate, "rest").await.ok();

    // It trusts a new key only when it is given that.
    gate.write("new", &audit(&gate, "admin", "rotate").await.ok());
    audit(&gate, "auditor", "export --out untrusted").await.ok();
    assert!(string(&standing(&gate, "refusal").await).contains("does not know this log's key"));
    process.kill().await.unwrap();
    gate.write("key", &read(&gate, "new"));
    let _process = witness(&gate, &port).await;
    verify(&gate, "").await.ok();
    audit(&gate, "auditor", "witnesses").await.ok();
}

#[tokio::test]
async fn a_new_log_does_not_pass_for_the_old_one_with_a_new_key() {
    let port = Port::reserve();
    let mut gate = Gate::start("default = 'allow'").await;
    let mut process = witnessed(&mut gate, &port).await;
    verify(&gate, "").await.ok();
    process.kill().await.unwrap();

    let other = audit(&Gate::start("default = 'allow'").await, "auditor", "key").await.ok();
    let both = other.clone() + &read(&gate, "key");
    for (keys, cause) in [(other, "no --key names"), (both, "several logs")] {
        gate.write("key", &keys);
        let start = ["witness", "--key", "key", "--listen", "127.0.0.1:0"];
        assert!(gate.cli("nobody", &start).await.failure().contains(cause));
    }
}

#[tokio::test]
async fn a_log_that_the_holder_of_the_secret_has_cut_short_or_rewritten_raises_the_alarm() {
    let port = Port::reserve();
    let mut gate = Gate::on_sqlite("default = 'allow'").await;
    let _process = witnessed(&mut gate, &port).await;
    gate.stop().await;
    gate.copy("data", "before");
    gate.restart().await;
    traffic(&gate, 5).await;
    verify(&gate, "").await.ok();

    gate.stop().await;
    gate.copy("before", "data");
    gate.restart().await;
    assert_eq!(gate.recorded("witness.refused", 1).await["detail"]["cause"], "shorter");
    traffic(&gate, 10).await;
    audit(&gate, "auditor", "export --out forged").await.ok();
    assert_eq!(gate.recorded("witness.refused", 2).await["detail"]["cause"], "rewritten");

    audit(&gate, "auditor", "verify forged --key key").await.ok();
    assert!(verify(&gate, "forged").await.failure().contains("has not cosigned"));
    for command in ["witnesses", "verify"] {
        assert!(audit(&gate, "auditor", command).await.failure().contains("another history"));
    }
    let report = audit(&gate, "auditor", "report --json").await.json();
    assert!(string(&report["fault"]).contains("the witness team refuses the log"));
    let metrics = Request::new("GET", &gate.admin_url("/metrics"));
    let bearer = format!("Bearer {}", lockgate_tests::secret("auditor"));
    let metrics = metrics.header("authorization", &bearer).send().await.text().await;
    assert!(metrics.contains("lockgate_witness_refuses{witness=\"team\"} 1"), "{metrics}");
    let files = std::fs::read_dir(gate.path("witness")).unwrap();
    assert!(files.flatten().any(|it| it.file_name().to_string_lossy().contains(".refused-")));
}
