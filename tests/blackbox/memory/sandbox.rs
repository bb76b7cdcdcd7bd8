//! What a stdio server can reach, with a sandbox and without. `ports` needs Linux 6.7 or later.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::Path;

use lockgate_tests::{Gate, Mock, Revision, Setup, Transport, eventually, json};

use super::tool;
use crate::processes::{ends, wrapped};

/// Shell commands, each with whether it must work.
struct Attempts(Vec<(String, bool)>);

impl Attempts {
    fn of(allowed: &[&str], refused: &[&str]) -> Self {
        let allowed = allowed.iter().map(|it| (it.to_string(), true));
        Self(allowed.chain(refused.iter().map(|it| (it.to_string(), false))).collect())
    }

    /// Tries each, and notes in `report` whether it worked. `$gateway` is the gateway's process.
    fn script(&self, report: &Path) -> String {
        let tries = self.0.iter().map(|(it, _)| format!("({it}) </dev/null >/dev/null; echo $?\n"));
        let tries: String = tries.collect();
        format!("gateway=$(cut -d' ' -f4 /proc/$PPID/stat); {{ {tries} }} > {report:?}")
    }

    /// The server `pay`, which tries each before it serves.
    fn before_a_mock(&self) -> Setup {
        let script = self.script("out/report".as_ref()) + r#"; exec "$0" "$1""#;
        wrapped(Mock::new(Revision::MODERN, Transport::Stdio), &script)
    }

    #[track_caller]
    fn check(&self, report: &Path) {
        let statuses = fs::read_to_string(report).unwrap();
        fs::remove_file(report).unwrap();
        assert_eq!(statuses.lines().count(), self.0.len());
        let outcomes = self.0.iter().zip(statuses.lines());
        let wrong = outcomes.filter(|((_, works), status)| *works != (*status == "0"));
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[tokio::test]
async fn with_nothing_configured_a_server_reaches_nothing_of_the_gateways() {
    let attempts = Attempts::of(
        &["test -d /proc/$gateway", "cat /proc/self/environ", "cat ca.pem", "bin/lockgate -V"],
        &[
            "cat data/secret",
            "cat data/lockgate.db",
            "cat lockgate.toml",
            "cat policy.toml",
            "cat vault/token",
            "cat out/link",
            "echo >> policy.toml",
            "echo >> ca.pem",
            "echo > data/new",
            "ln data/secret out/hard",
            "cat /proc/$gateway/environ",
            ": < /proc/$gateway/mem",
            "cat /proc/$gateway/cwd/policy.toml",
            "ls /proc/$gateway/root/",
            "readlink /proc/$gateway/fd/2",
            "echo 500 > /proc/$gateway/oom_score_adj",
            "cat /proc/$PPID/environ",
            "rm links/token",
            "mv vault out",
            "mv policy.toml out",
            "rm bin/lockgate",
            "mv bin out",
            "mv data out",
        ],
    );
    // A copy runs, since the server tries to remove it.
    let copy = r#"cp "$0" bin/lockgate && exec bin/lockgate "$@""#;
    let setup = attempts.before_a_mock().sqlite().under(&["sh", "-c", copy]);
    let setup = setup.file("bin/made", "").file("links/made", "").file("vault/token", "t0ken");
    symlink("../vault/token", setup.path("links/token")).unwrap();
    symlink("../data/secret", setup.path("out/link")).unwrap();
    let secure = Mock::new(Revision::MODERN, Transport::Https);
    fs::copy(secure.ca_file(), setup.path("ca.pem")).unwrap();
    let setup = setup.server("secure", secure).config("servers.secure.ca_file = 'ca.pem'");
    let gate = setup.config("servers.pay.env.TOKEN = '${file:links/token}'").start().await;

    tool(&gate.agent("ci"), "pay__echo").await.text();
    attempts.check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_check_confines_its_servers_too_unless_they_have_the_danger_setting() {
    let reads = ["cat lockgate.toml", "cat /proc/$gateway/environ"];
    let confined = Attempts::of(&[], &reads);
    let mut gate = confined.before_a_mock().unstarted();
    gate.cli("none", &["check", "--connect"]).await.ok();
    confined.check(&gate.path("out/report"));

    gate.configure("servers.pay.danger_unconfined = true");
    gate.cli("none", &["check", "--connect"]).await.ok();
    Attempts::of(&reads, &[]).check(&gate.path("out/report"));
}

#[tokio::test]
async fn beside_the_gateways_files_a_server_works_and_has_a_home_and_a_temporary_folder() {
    let attempts = Attempts::of(
        &[
            "ls .",
            "cat notes && echo more >> notes",
            "mkdir src/new && echo > src/new/file && mv src/new/file src/file && rmdir src/new",
            "grep -q mine ~/.settings && grep -q mine ~/.config/tool/settings",
            "mkdir ~/.cache ~/.config/new && echo > ~/.state",
            "mktemp > out/temporary",
        ],
        &["echo >> ~/.bashrc", "echo > .zshrc", "rm .bashrc", "mv .config settings"],
    );
    // This folder is also the home.
    let setup = attempts.before_a_mock().file("notes", "").file("src/made", "");
    let setup = setup.file(".settings", "mine").file(".config/tool/settings", "mine");
    let setup = setup.file(".config/token", "t0ken").file(".bashrc", "");
    let mut gate = setup.config("servers.pay.env.TOKEN = '${file:.config/token}'").start().await;
    tool(&gate.agent("ci"), "pay__echo").await.text();
    attempts.check(&gate.path("out/report"));

    let temporary = fs::read_to_string(gate.path("out/temporary")).unwrap();
    assert!(Path::new(temporary.trim()).exists());
    gate.stop().await;
    assert!(!Path::new(temporary.trim()).exists());
    assert!(gate.path(".local/state/lockgate-servers/.state").exists());
}

#[tokio::test]
async fn at_the_top_of_the_gateways_folder_a_server_makes_replaces_and_removes_all_else() {
    let attempts = Attempts::of(
        &[
            "echo one > new && echo two >> new && test $(wc -l < new) = 2",
            "echo saved > draft && mv draft notes && grep -q saved notes",
            "sed -i s/saved/edited/ notes && grep -q edited notes",
            "mkdir -p deep/er/ && echo > deep/er/file && mv deep/ deeper && rm -r deeper",
            "mv src source && mv new source && mv source/new moved && rm moved",
            "ln notes hard && ln -s hard soft && grep -q edited soft && rm soft hard",
            "(umask 077 && echo > mine) && test $(stat -c %a mine) = 600",
            "cd source && echo > ../above && rm ../above",
            "mv $(mktemp) temporary && mv temporary $TMPDIR",
            "echo > metadata && echo > data.json && echo > tokenizer",
            "ln -s policy.toml policy && ln -s . here && ln -s data store",
        ],
        &[
            "set -C && echo > notes",
            "cat policy",
            "echo >> here/policy.toml",
            "cat store/secret",
            "echo > store/lockgate.db-journal",
            "cat source/../lockgate.toml",
            "cat /proc/self/cwd/lockgate.toml",
            "mv notes policy.toml",
            "mv policy.toml old",
            "ln policy.toml hard",
            "ln -L policy hard",
            "ln -sf notes token",
            "rm lockgate.toml",
            "mv data old",
            "mv notes data",
            "echo > policy.toml.tmp",
            "cat policy.toml~",
            "cat .token.swp",
            "echo > ../$(basename $PWD).beside",
            "mv $PWD $PWD.moved",
        ],
    );
    let setup = attempts.before_a_mock().sqlite().file("notes", "").file("src/made", "");
    let setup = setup.file("token", "t0ken").file(".token.swp", "").file("policy.toml~", "");
    let gate = setup.config("servers.pay.env.TOKEN = '${file:token}'").start().await;
    tool(&gate.agent("ci"), "pay__echo").await.text();
    attempts.check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_policy_that_is_saved_by_rename_is_never_the_servers() {
    let attempts = Attempts::of(
        &[
            "echo > out/started; until test -e later -a -e sedX1y2Z3; do sleep 0.01; done",
            "echo > out/seen; ! cat sedX1y2Z3",
            "grep -q theirs later",
        ],
        &["cat policy.toml", "echo >> policy.toml", "rm policy.toml"],
    );
    let gate = attempts.before_a_mock().unstarted();
    let appears = async |name| eventually(name, async || fs::metadata(gate.path(name)).ok()).await;
    let editor = async {
        appears("out/started").await;
        gate.write("later", "theirs");
        gate.write("sedX1y2Z3", "default = 'deny'");
        appears("out/seen").await;
        fs::rename(gate.path("sedX1y2Z3"), gate.path("policy.toml")).unwrap();
    };
    tokio::join!(gate.cli("none", &["check", "--connect"]), editor);
    attempts.check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_server_that_swaps_links_meanwhile_gains_nothing_of_the_gateways() {
    let swap =
        "while test ! -e out/done; do mv -T a b; mv -T link a; mv -T a link; mv -T b a; done";
    let read = "for i in $(seq 500); do cat a/secret; done > out/read; echo > out/done";
    let race = format!("mkdir a && echo mine > a/secret && ln -s data link; {swap} & {read}; wait");
    let attempts = Attempts::of(&[&race], &[]);
    let gate = attempts.before_a_mock().sqlite().start().await;
    tool(&gate.agent("ci"), "pay__echo").await.text();
    attempts.check(&gate.path("out/report"));

    let read = fs::read_to_string(gate.path("out/read")).unwrap();
    assert!(!read.is_empty() && read.lines().all(|line| line == "mine"), "{read}");
}

#[tokio::test]
async fn a_server_reads_no_backup() {
    let attempts = Attempts::of(&["echo > beside"], &["cat copy/secret", "cat copy/store.backup"]);
    let mut gate = attempts.before_a_mock().sqlite().start().await;
    gate.cli("none", &["backup", "copy"]).await.ok();
    assert_eq!(fs::read_to_string(gate.path("copy/.gitignore")).unwrap(), "*\n");
    gate.stop().await;
    gate.cli("none", &["check", "--connect"]).await.ok();
    attempts.check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_file_that_becomes_private_is_taken_from_a_running_server() {
    let attempts = Attempts::of(&["cat vault/token"], &[]);
    let mut gate = attempts.before_a_mock().file("vault/token", &"t".repeat(32)).start().await;
    tool(&gate.agent("ci"), "pay__echo").await.text();
    attempts.check(&gate.path("out/report"));

    gate.configure("keys.new.secret = '${file:vault/token}'");
    ends(&gate.server("pay").processes()[0]["pid"].to_string()).await;
    tool(&gate.agent("ci"), "pay__echo").await.text();
    Attempts::of(&[], &["cat vault/token"]).check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_servers_variables_do_not_act_on_its_supervisor() {
    let attempts = Attempts::of(&["test $LD_LIBRARY_PATH = out"], &[]);
    // As a server could have left it. A process that loads it does not start.
    let setup = attempts.before_a_mock().file("out/libgcc_s.so.1", "not a library");
    let gate = setup.config("servers.pay.env.LD_LIBRARY_PATH = 'out'").unstarted();
    gate.cli("none", &["check", "--connect"]).await;
    attempts.check(&gate.path("out/report"));
}

#[tokio::test]
async fn a_sandboxed_server_reaches_its_paths_and_ports_and_never_the_gateways_files() {
    let (setup, folder) = (Gate::setup().sqlite(), tempfile::tempdir().unwrap());
    let [docs, out, other] = ["docs", "out", "other"].map(|name| folder.path().join(name));
    for place in [&docs, &out, &other] {
        fs::create_dir(place).unwrap();
        fs::write(place.join("file"), "text").unwrap();
    }
    symlink(setup.path("lockgate.toml"), docs.join("link")).unwrap();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, shut] = listeners.each_ref().map(|it| it.local_addr().unwrap().port());
    let read = |path: &Path| format!("cat '{}'", path.display());
    let write = |path: &Path| format!("echo > '{}/new'", path.display());
    let attempts = Attempts(vec![
        (read(&docs.join("file")), true),
        (write(&out), true),
        (format!(": <> /dev/tcp/127.0.0.1/{open}"), true),
        (format!(": <> /dev/tcp/127.0.0.1/{shut}"), false),
        (write(&docs), false),
        (read(&other.join("file")), false),
        (read(&docs.join("link")), false),
        (read(&setup.path("lockgate.toml")), false),
        (read(&setup.path("policy.toml")), false),
        (read(&setup.path("data/lockgate.db")), false),
        (write(&setup.path("data")), false),
    ]);

    let report = out.join("report");
    let sandbox = format!("read = {}\nwrite = {}\nports = [{open}]", json!([docs]), json!([out]));
    let setup = setup.program("box", Path::new("bash"), &["-c", &attempts.script(&report)]);
    let gate = setup.config(&format!("[servers.box.sandbox]\n{sandbox}")).start().await;

    // It is no server.
    gate.cli("none", &["check", "--connect"]).await.failure();
    attempts.check(&report);
}

#[tokio::test]
async fn a_grant_that_covers_the_gateways_files_is_refused() {
    for grant in [".", "..", "data", "policy.toml"] {
        let setup = Gate::setup().program("box", Path::new("cat"), &[]);
        let gate = setup.config(&format!("servers.box.sandbox.read = ['{grant}']")).unstarted();
        for command in ["check", "serve"] {
            assert!(gate.cli("none", &[command]).await.failure().contains("lets the server reach"));
        }
    }
}

#[tokio::test]
async fn a_sandbox_has_the_authorities_but_no_key_beside_them_and_no_proxy_out_of_its_reach() {
    let attempts = Attempts::of(
        &["cat $NODE_EXTRA_CA_CERTS", "ls $SSL_CERT_DIR", "cat $SSL_CERT_DIR/root.pem"],
        &["cat $SSL_CERT_DIR/both.pem", "cat $CURL_CA_BUNDLE", "printenv HTTPS_PROXY"],
    );
    let certificate = "-----BEGIN CERTIFICATE-----\n";
    let setup = (Gate::setup().file("out/made", ""))
        .file("company.pem", certificate)
        .file("roots/root.pem", certificate)
        .file("roots/both.pem", &format!("{certificate}-----BEGIN PRIVATE KEY-----\n"))
        .file("notes.txt", "private")
        .env("NODE_EXTRA_CA_CERTS", "company.pem")
        .env("SSL_CERT_DIR", "roots")
        .env("CURL_CA_BUNDLE", "notes.txt")
        .env("HTTPS_PROXY", "http://127.0.0.1:3128");
    let script = attempts.script("out/report".as_ref());
    let setup = setup.program("pay", "sh".as_ref(), &["-c", &script]);
    let gate = setup.config("servers.pay.sandbox.write = ['out']").unstarted();
    gate.cli("admin", &["check", "--connect"]).await;
    attempts.check(&gate.path("out/report"));
}
