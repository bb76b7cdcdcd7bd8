use std::fs;
use std::net::TcpListener;

use serde_json::json;
use tempfile::TempDir;

use super::rig::Rig;

#[tokio::test]
async fn a_sandboxed_server_reaches_what_it_was_granted_and_nothing_else() {
    let folder = TempDir::new().unwrap();
    for name in ["docs", "out", "other"] {
        fs::create_dir(folder.path().join(name)).unwrap();
        fs::write(folder.path().join(name).join("file"), "text").unwrap();
    }
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, shut] = listeners.each_ref().map(|it| it.local_addr().unwrap().port());
    let attempts = [
        ("cat docs/file".to_owned(), true),
        ("touch out/new".to_owned(), true),
        (format!("bash -c ': <> /dev/tcp/127.0.0.1/{open}'"), true),
        (format!("bash -c ': <> /dev/tcp/127.0.0.1/{shut}'"), false),
        ("touch docs/new".to_owned(), false),
        ("cat other/file".to_owned(), false),
        ("cat lockgate.toml".to_owned(), false),
        ("ls data".to_owned(), false),
        ("cat /proc/$PPID/cmdline".to_owned(), false),
    ];
    let tries = attempts.each_ref().map(|(command, _)| format!("$(try {command})")).join(",");
    let prelude = format!(
        r#"try() {{ "$@" > /dev/null 2>&1 && echo true || echo false; }}
        on_call() {{ reply "{{\"worked\":[{tries}]}}"; }}"#
    );
    let sandbox = format!("sandbox = {{ read = ['docs'], write = ['out'], ports = [{open}] }}");
    let rig = Rig::shell(folder, &prelude, &sandbox);
    let expected = attempts.map(|(_, works)| works);
    assert_eq!(rig.call("try").await.result().await, json!({"worked": expected}));
}

#[tokio::test]
async fn a_grant_that_has_come_to_hold_private_files_stops_the_server() {
    let rig = Rig::shell(TempDir::new().unwrap(), "", "sandbox = { read = ['docs'] }");
    std::os::unix::fs::symlink("data", rig.folder.path().join("docs")).unwrap();
    let error = rig.connect("a").await.unwrap_err().details();
    assert!(error.contains("would expose the gateway's own files"), "{error}");
}
