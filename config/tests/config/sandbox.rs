use std::{fs, os::unix::fs::symlink};

use lockgate_config::{Config, Confinement, Source, Transport};

#[test]
fn a_sandbox_cannot_reach_the_gateways_files_by_any_road() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["gate", "docs", "vault", "links", "spare"] {
        fs::create_dir(root.join(name)).unwrap();
    }
    fs::write(root.join("vault/token"), "t").unwrap();
    fs::write(root.join("spare/token"), "t").unwrap();
    symlink(root.join("gate"), root.join("docs/to-gate")).unwrap();
    symlink("../vault/token", root.join("links/token")).unwrap();
    symlink("gate/data", root.join("dangling")).unwrap();
    symlink("loop", root.join("loop")).unwrap();

    let path = root.join("gate/lockgate.toml");
    let load = |granted: &str| {
        let text = format!(
            "keys.k.secret = '${{file:../links/token}}'
             servers.off = {{ disabled = true, command = '${{file:../spare/token}}' }}
             servers.s = {{ command = 'x', sandbox.write = ['{granted}'] }}"
        );
        fs::write(&path, text).unwrap();
        Config::load_with(&path, &|_| None)
    };
    for granted in [
        "/",
        ".",
        "policy.toml",
        "data/not-yet",
        "absent/../data",
        "../docs/to-gate",
        "../dangling",
        "../vault",
        "../links",
        "../spare",
    ] {
        let said = load(granted).unwrap_err().to_string();
        assert!(said.contains("lets the server reach"), "{granted}: {said}");
    }
    let private = [
        "gate/../links/token",
        "gate/../spare/token",
        "gate/data",
        "gate/lockgate.toml",
        "gate/policy.toml",
        "spare/token",
        "vault/token",
    ];
    for granted in ["../docs", "data-too", "../loop"] {
        assert_eq!(load(granted).unwrap().private_paths, private.map(|name| root.join(name)));
    }
}

fn confinement(settings: &str) -> Result<Confinement, String> {
    let source = Source::new("lockgate.toml", format!("[servers.s]\ncommand = 'x'\n{settings}"));
    let config = Config::parse(&source, "/gate/lockgate.toml".as_ref(), &|_| None);
    match &config.map_err(|faults| faults.to_string())?.servers[0].transport {
        Transport::Stdio { confinement, .. } => Ok(confinement.clone()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn hosts_are_read_as_people_type_them_and_narrow_the_ports() {
    for (settings, hosts) in [
        ("hosts = [' API.GitHub.com. ']", &["api.github.com:80", "api.github.com:443"][..]),
        (
            "hosts = ['a.example', 'b.example:22'], ports = [443]",
            &["a.example:443", "b.example:22"],
        ),
        ("hosts = ['[::1]:8080', 'bücher.example:1']", &["[::1]:8080", "xn--bcher-kva.example:1"]),
        ("hosts = [], ports = [443]", &[]),
    ] {
        let confinement = confinement(&format!("sandbox = {{ {settings} }}")).unwrap();
        let Confinement::Sandbox(sandbox) = confinement else { panic!("{confinement:?}") };
        assert_eq!(sandbox.hosts, hosts);
        assert!(sandbox.ports.is_empty());
    }
    for host in ["https://a.example", "a.example/v1", "a.example:0", "me@a.example", "a, b", ""] {
        let said = confinement(&format!("sandbox.hosts = ['{host}']")).unwrap_err();
        assert!(said.contains("this is not a host"), "{host}: {said}");
    }
    assert!(confinement("sandbox.hosts = ['*.example']").unwrap_err().contains("pattern"));
}

#[test]
fn only_the_danger_setting_leaves_a_server_unconfined() {
    assert_eq!(confinement(""), Ok(Confinement::Standard));
    assert_eq!(confinement("danger_unconfined = false"), Ok(Confinement::Standard));
    assert_eq!(confinement("danger_unconfined = true"), Ok(Confinement::Off));
    assert!(
        confinement("danger_unconfined = true\nsandbox = {}").unwrap_err().contains("not both")
    );
}
