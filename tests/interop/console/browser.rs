//! A person at a browser, behind the line protocol of `browser/driver.js`.

use std::path::Path;
use std::process::Stdio;

use lockgate_tests::{Gate, Value, installed, json, repository, secret, soon, string};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// Each step fails if a page has thrown, broken its security policy or turned to another host.
/// Dropping this closes the driver's input, upon which it closes the browser.
pub(crate) struct Browser {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Browser {
    /// A new profile, for the console of `gate`.
    pub(crate) async fn start(gate: &Gate) -> Self {
        Self::at(&gate.admin_url(""))
    }

    /// A new profile, for the console at `origin`.
    pub(crate) fn at(origin: &str) -> Self {
        Self::driven("driver.js", "console-browser", origin)
    }

    /// Firefox, which takes only the steps that deciding a call needs.
    pub(crate) fn firefox(gate: &Gate) -> Self {
        Self::driven("firefox.js", "console-firefox", &gate.admin_url(""))
    }

    fn driven(driver: &str, browser: &str, origin: &str) -> Self {
        let mut command = Command::new(installed("node"));
        command.arg(repository().join("tests/browser").join(driver)).arg(installed(browser));
        command.arg(origin).env_clear().env("HOME", std::env::temp_dir());
        command.envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, lines }
    }

    /// Opens `address`, and signs in there with that key.
    pub(crate) async fn signed_in(gate: &Gate, key: &str, address: &str) -> Self {
        Self::start(gate).await.sign_in(key, address).await
    }

    pub(crate) async fn sign_in(mut self, key: &str, address: &str) -> Self {
        self.open(address).await.fill("Your key", &secret(key)).await;
        self.click("Sign in").await.see("@example.com").await;
        self
    }

    /// Goes on in the tab with this number, which is opened if it is the next.
    pub(crate) async fn tab(&mut self, number: usize) -> &mut Self {
        self.act(json!(["tab", number])).await
    }

    /// Goes on with a phone's screen.
    pub(crate) async fn use_phone(&mut self) -> &mut Self {
        self.act(json!(["phone"])).await
    }

    /// Presses a button twice by `finger`, `mouse` or `keyboard`, the second time once `text` shows.
    pub(crate) async fn press_twice(&mut self, means: &str, name: &str, text: &str) -> &mut Self {
        self.act(json!(["pressTwice", means, name, text])).await
    }

    /// Clicks what a CSS selector finds first.
    pub(crate) async fn click_on(&mut self, selector: &str) -> &mut Self {
        self.act(json!(["clickOn", selector])).await
    }

    /// The value of a script in the page.
    pub(crate) async fn run(&mut self, script: &str) -> Value {
        self.ask(json!(["run", script])).await
    }

    /// Lets pages turn to one more of the test's own servers.
    pub(crate) async fn allow(&mut self, origin: &str) -> &mut Self {
        self.act(json!(["allow", origin])).await
    }

    /// Lets the page show notifications, which it then also keeps in `notifications`.
    pub(crate) async fn allow_notifications(&mut self) -> &mut Self {
        self.act(json!(["allowNotifications"])).await
    }

    pub(crate) async fn open(&mut self, address: &str) -> &mut Self {
        self.act(json!(["open", address])).await
    }

    /// Clicks the button or link of that name.
    pub(crate) async fn click(&mut self, name: &str) -> &mut Self {
        self.act(json!(["click", name])).await
    }

    /// A double click whose first half has led to `text` before its second comes.
    pub(crate) async fn double_click(&mut self, name: &str, text: &str) -> &mut Self {
        self.act(json!(["doubleClick", name, text])).await
    }

    /// A double click that is over before anything has come of it.
    pub(crate) async fn click_twice(&mut self, name: &str) -> &mut Self {
        self.act(json!(["clickTwice", name])).await
    }

    /// Rests the pointer on a button. No time passes for the page until [`Self::look_again`].
    pub(crate) async fn aim(&mut self, name: &str) -> &mut Self {
        self.act(json!(["aim", name])).await
    }

    /// Clicks once, on whatever is under the pointer by now.
    pub(crate) async fn strike(&mut self) -> &mut Self {
        self.act(json!(["strike"])).await
    }

    pub(crate) async fn look_again(&mut self) -> &mut Self {
        self.act(json!(["lookAgain"])).await
    }

    /// Opens the folded part whose summary has that text.
    pub(crate) async fn unfold(&mut self, text: &str) -> &mut Self {
        self.act(json!(["unfold", text])).await
    }

    /// Waits until the text no longer shows.
    pub(crate) async fn miss(&mut self, text: &str) -> &mut Self {
        self.act(json!(["miss", text])).await
    }

    pub(crate) async fn fill(&mut self, label: &str, text: &str) -> &mut Self {
        self.act(json!(["fill", label, text])).await
    }

    /// Puts the browser in this time zone.
    pub(crate) async fn zone(&mut self, name: &str) -> &mut Self {
        self.act(json!(["zone", name])).await
    }

    pub(crate) async fn press(&mut self, key: &str) -> &mut Self {
        self.act(json!(["press", key])).await
    }

    /// Waits until the text shows.
    pub(crate) async fn see(&mut self, text: &str) -> &mut Self {
        self.act(json!(["see", text])).await
    }

    /// Clicks, and keeps the file that comes of it.
    pub(crate) async fn save(&mut self, name: &str, path: &Path) -> &mut Self {
        self.act(json!(["save", name, path])).await
    }

    /// The text of each element that a CSS selector finds now.
    pub(crate) async fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.ask(json!(["texts", selector])).await).unwrap()
    }

    pub(crate) async fn address(&mut self) -> String {
        string(&self.ask(json!(["address"])).await)
    }

    /// Fails if axe finds a fault, or the page is wider than its screen.
    pub(crate) async fn check_usable(&mut self) -> &mut Self {
        let address = self.address().await;
        assert_eq!(self.ask(json!(["flaws"])).await, json!([]), "{address}");
        self
    }

    async fn act(&mut self, command: Value) -> &mut Self {
        self.ask(command).await;
        self
    }

    async fn ask(&mut self, command: Value) -> Value {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{command}\n").as_bytes()).await.unwrap();
        let line = soon(&format!("the browser to {command}"), self.lines.next_line()).await;
        let mut reply: Value = line.unwrap().expect("the browser has ended").parse().unwrap();
        assert!(reply["error"].is_null(), "{command}: {}", string(&reply["error"]));
        reply["value"].take()
    }
}
