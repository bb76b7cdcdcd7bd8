//! Real servers with nothing configured, and systems that give less than this one.

use std::fs;
use std::path::Path;

use lockgate_tests::{Gate, Output, Setup, Value, built, installed, json, repository};
use tokio::process::Command;

/// As a user with no capabilities, who can make no further user namespace.
pub(super) const AS_IN_A_CONTAINER: &[&str] = &[
    "unshare",
    "--map-root-user",
    "sh",
    "-c",
    r#"echo 1 > /proc/sys/user/max_user_namespaces &&
       exec unshare --map-user=1000 --map-group=1000 sh -c '! unshare --user true && exec "$@"' sh "$@""#,
    "sh",
];

/// What `check --connect` leaves, when it is run through `wrapper`.
pub(super) async fn check_under(gate: &Gate, wrapper: &[&str]) -> Output {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(built("lockgate")).args(["check", "--connect"]);
    Output::of(command.current_dir(gate.path("")).env("HOME", gate.path("")), "").await
}

/// A package for npm and a wheel, whose programs turn into the real servers. No registry is needed.
async fn with_packages(setup: Setup) -> Setup {
    let [files, git] = ["mcp-server-filesystem", "mcp-server-git"].map(installed);
    let setup = setup
        .file("package/package.json", r#"{"name": "files", "version": "1.0.0", "bin": "run"}"#)
        .file("package/run", &format!("#!/bin/sh\nexec {files:?} \"$@\"\n"))
        .file("wheel/run.py", &format!("import os\ndef main(): os.execl({git:?}, 'git')\n"))
        .file("wheel/run-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: run\nVersion: 1\n")
        .file("wheel/run-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        .file("wheel/run-1.dist-info/entry_points.txt", "[console_scripts]\nrun = run:main\n")
        .file("wheel/run-1.dist-info/RECORD", "");
    let pack = r#"tar czf files.tgz package && cd wheel && "$0" -m zipfile -c ../run-1-py3-none-any.whl *"#;
    let mut command = Command::new("sh");
    command.args(["-c", pack]).arg(installed("python")).current_dir(setup.path(""));
    Output::of(&mut command, "").await.ok();
    setup
}

#[tokio::test]
async fn npx_and_uvx_serve_the_folder_that_holds_the_gateways_files_as_in_a_container() {
    let setup = with_packages(Gate::setup().sqlite().file("src/main.rs", "old")).await;
    let setup = setup.file("README.md", "old");
    let path = format!("{}:{}", repository().join(".tools/bin").display(), env!("PATH"));
    let uvx = installed("uv").canonicalize().unwrap().with_file_name("uvx");
    let python = installed("python").with_file_name("../python/bin/python");
    let wheel =
        ["--offline", "-p", python.to_str().unwrap(), "--from", "./run-1-py3-none-any.whl", "run"];
    let gate = setup
        .env("PATH", &path)
        .program(
            "files",
            "npm".as_ref(),
            &["exec", "--offline", "--yes", "--", "file:files.tgz", "."],
        )
        .program("git", &uvx, &wheel)
        .config("servers.files.start_timeout = '1m'\nservers.git.start_timeout = '1m'")
        .under(AS_IN_A_CONTAINER)
        .start()
        .await;

    let agent = gate.agent("ci");
    let files = async |tool: &str, name: &str| {
        let arguments = json!({"path": gate.path(name), "content": "new"});
        agent.call(&format!("files__{tool}"), arguments).await
    };
    assert!(files("list_directory", "").await.text().contains("[DIR] src"));
    assert_eq!(files("read_text_file", "src/main.rs").await.text(), "old");
    files("create_directory", "docs").await.text();
    for name in ["src/main.rs", "src/lib.rs", "README.md", "NEW.md", "NEW.md", "docs/guide.md"] {
        files("write_file", name).await.text();
        assert_eq!(files("read_text_file", name).await.text(), "new");
        assert_eq!(fs::read_to_string(gate.path(name)).unwrap(), "new");
    }
    let moved = json!({"source": gate.path("NEW.md"), "destination": gate.path("docs/new.md")});
    agent.call("files__move_file", moved).await.text();

    // As an editor saves it.
    fs::copy(gate.path("policy.toml"), gate.path("saved")).unwrap();
    fs::rename(gate.path("saved"), gate.path("policy.toml")).unwrap();
    for name in ["lockgate.toml", "policy.toml", "data/secret", "data/lockgate.db-wal"] {
        for tool in ["read_text_file", "write_file"] {
            let refusal = files(tool, name).await.refusal();
            assert!(refusal.contains("EACCES"), "{tool} {name}: {refusal}");
        }
    }

    Output::of(Command::new("git").arg("init").arg(gate.path("")), "").await.ok();
    let git = async |tool: &str, mut arguments: Value| {
        arguments["repo_path"] = json!(gate.path(""));
        agent.call(&format!("git__git_{tool}"), arguments).await.text().to_owned()
    };
    assert!(git("status", json!({})).await.contains("README.md"));
    git("add", json!({"files": ["README.md"]})).await;
    git("commit", json!({"message": "One file"})).await;
    git("create_branch", json!({"branch_name": "before"})).await;
    gate.write("README.md", "newer");
    git("add", json!({"files": ["README.md", "docs"]})).await;
    git("commit", json!({"message": "A folder"})).await;
    git("checkout", json!({"branch_name": "before"})).await;
    assert_eq!(fs::read_to_string(gate.path("README.md")).unwrap(), "new");
    assert!(!gate.path("docs").exists());
}

#[tokio::test]
async fn a_process_that_has_given_up_rights_does_not_get_them_back_beside_the_gateways_files() {
    let landlock = "import ctypes; ctypes.CDLL(None).syscall(446, -1, 0); open('confined', 'w')";
    let script = r#"touch before; unshare --user touch other; "$0" -c "$1"; touch out/ended"#;
    let python = installed("python");
    let setup = Gate::setup().file("out/made", "");
    let args = ["-c", script, python.to_str().unwrap(), landlock];
    let gate = setup.program("box", Path::new("sh"), &args).unstarted();
    // It is no server.
    gate.cli("none", &["check", "--connect"]).await.failure();
    let made = ["before", "other", "confined", "out/ended"].map(|name| gate.path(name).exists());
    assert_eq!(made, [true, false, false, true]);
}

#[tokio::test]
async fn a_second_mount_of_the_gateways_folder_leads_to_none_of_its_files() {
    let script = r#"cd "$0" && cat notes policy.toml > out/read"#;
    let elsewhere = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let point = elsewhere.path().to_str().unwrap();
    let setup = Gate::setup().file("notes", "public").file("out/read", "");
    let gate = setup.program("box", Path::new("sh"), &["-c", script, point]).unstarted();
    let mount = r#"mount --bind . "$0" && exec "$@""#;
    check_under(&gate, &["unshare", "--map-root-user", "--mount", "sh", "-c", mount, point]).await;
    assert_eq!(fs::read_to_string(gate.path("out/read")).unwrap(), "public");
}

#[tokio::test]
async fn where_the_kernel_has_no_landlock_a_server_starts_only_with_the_danger_setting() {
    let python = installed("python");
    let script = repository().join("tests/interop/memory/without_landlock.py");
    let wrapper = [python.to_str().unwrap(), script.to_str().unwrap()];
    for (settings, starts) in
        [("", false), ("sandbox.write = ['out']", false), ("danger_unconfined = true", true)]
    {
        let setup = Gate::setup().file("out/made", "");
        let setup = setup.program("box", Path::new("touch"), &["out/started"]);
        let gate = setup.config(&format!("[servers.box]\n{settings}")).unstarted();
        // Even if it starts, it is no server.
        let said = check_under(&gate, &wrapper).await.failure();
        assert_eq!(gate.path("out/started").exists(), starts, "{said}");
        for words in ["the kernel lacks Landlock", "`danger_unconfined = true`"] {
            assert_eq!(said.contains(words), !starts, "{said}");
        }
    }

    let mut demo = Command::new(&python);
    Output::of(demo.arg(&script).arg(built("lockgate")).arg("demo"), "").await.ok();
}
