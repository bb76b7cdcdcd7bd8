//! The sample policy for the real filesystem and git servers, and the sandbox around them.

mod confinement;
mod network;

use std::fs;
use std::path::PathBuf;

use lockgate_tests::{Gate, Output, Setup, installed, json, repository};
use tempfile::TempDir;
use tokio::process::Command;

/// A repository, and beside it a folder that the filesystem server is told to serve too.
struct Disk(TempDir);

#[tokio::test]
async fn the_sample_policy_fits_the_real_servers_and_confines_them_to_the_project() {
    let disk = Disk::new().await;
    let sample = repository().join("config/policies/filesystem-and-git.toml");
    let policy = fs::read_to_string(sample).unwrap();
    let project = disk.path("project");
    let gate =
        disk.served(&policy.replace("/srv/project", project.to_str().unwrap())).start().await;
    let check = gate.cli("none", &["check", "--connect"]).await;
    assert_eq!(check.stderr, "");
    check.ok();

    let agent = gate.agent("ci").in_run("job");
    let read =
        async |path| agent.call("files__read_text_file", json!({"path": disk.path(path)})).await;
    let write = async |path, content| {
        agent.call("files__write_file", json!({"path": disk.path(path), "content": content})).await
    };
    let token = format!("ghp_{}", "A1b2".repeat(9));
    fs::write(disk.path("project/.env"), format!("KEY={token}")).unwrap();
    let masked = read("project/.env").await;
    assert_eq!(masked.text(), "KEY=[masked:token]");
    assert!(!masked.raw.contains(&token));
    read("project/../other/private").await.denied();
    write("project/.env", "KEY=[masked:token]").await.denied();
    write("project/.git/config", "").await.denied();
    agent.call("git__git_status", json!({"repo_path": disk.path("")})).await.denied();

    let approved = async |held: String| {
        gate.person("lead").approve(&held).await;
        agent.wait(&held).await.text()
    };
    approved(write("project/notes", "hello").await.held()).await;
    agent.call("git__git_add", json!({"repo_path": project, "files": ["notes"]})).await.text();
    let commit = json!({"repo_path": project, "message": "Add notes"});
    approved(agent.call("git__git_commit", commit).await.held()).await;
    assert!(
        agent
            .call("git__git_log", json!({"repo_path": project}))
            .await
            .text()
            .contains("Add notes")
    );
    assert_eq!(disk.git(&["show", "HEAD:notes"]).await, "hello");

    // Policy sees only the path's text, and the server would follow the link. The sandbox does not.
    std::os::unix::fs::symlink("../other/private", disk.path("project/link")).unwrap();
    let refusal = read("project/link").await.refusal();
    assert!(refusal.contains("EACCES"), "{refusal}");
}

impl Disk {
    async fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        fs::create_dir(disk.path("project")).unwrap();
        fs::create_dir(disk.path("other")).unwrap();
        fs::write(disk.path("other/private"), "not for agents").unwrap();
        disk.git(&["init"]).await;
        disk.git(&["config", "user.name", "Developer"]).await;
        disk.git(&["config", "user.email", "dev@example.com"]).await;
        disk.git(&["commit", "--allow-empty", "-m", "Begin"]).await;
        disk
    }

    fn served(&self, policy: &str) -> Setup {
        let (tools, project) = (repository().join(".tools"), self.path("project"));
        let interpreter = tools.join("python/bin/python").canonicalize().unwrap();
        let readable = json!([tools, interpreter.ancestors().nth(2)]);
        let terms = format!(
            "cwd = {project:?}\nstart_timeout = '1m'\nsandbox = {{ read = {readable}, write = [{project:?}] }}"
        );
        let roots = [project, self.path("other")];
        Gate::setup()
            .policy(policy)
            .program(
                "files",
                &installed("mcp-server-filesystem"),
                &roots.each_ref().map(|it| it.to_str().unwrap()),
            )
            .program("git", &installed("mcp-server-git"), &[])
            .config(&format!("[servers.files]\n{terms}\n[servers.git]\n{terms}"))
    }

    async fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env("HOME", self.path("")).current_dir(self.path("project")).args(args);
        Output::of(&mut git, "").await.ok()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
