//! From what was typed to a server's table, which holds no secret.

use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, bail, ensure};
use lockgate_config::{Config, NewServer, Question, ServerJson, ServerName, Source};

use super::secrets::{Secrets, looks_secret};
use crate::questions::Questions;
use crate::terminal::{bold, dim, note};

/// Values are taken apart here and not by clap, whose errors would repeat a secret.
#[derive(Debug, clap::Args)]
pub(super) struct Origin {
    /// Its URL, or the file of its server.json from a registry
    #[arg(value_name = "URL|FILE", required_unless_present = "command")]
    source: Option<String>,
    /// Its command and arguments
    #[arg(last = true, conflicts_with = "source")]
    command: Vec<String>,
    /// A header for a URL; with no value, that is asked for
    #[arg(long, short = 'H', value_name = "NAME[: VALUE]", conflicts_with = "command")]
    header: Vec<String>,
    /// The OpenAPI document of a URL that is a REST API
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "set", "via"])]
    openapi: Option<PathBuf>,
    /// A variable for a command; with no value, that is asked for
    #[arg(long, short, value_name = "NAME[=VALUE]", conflicts_with = "source")]
    env: Vec<String>,
    /// An answer to what a server.json asks; with no value, that is asked for
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with_all = ["command", "header"])]
    set: Vec<String>,
    /// Which part of a server.json to use [default: its remote, or else its first package]
    #[arg(long, value_parser = ["remote", "npm", "pypi", "oci"])]
    #[arg(conflicts_with_all = ["command", "header"])]
    via: Option<String>,
}

type Pairs = Vec<(String, String)>;

impl Origin {
    pub(super) fn is_a_strangers(&self) -> bool {
        self.source.as_deref().is_some_and(|source| !is_url(source))
    }

    pub(super) async fn table(
        &self,
        name: &ServerName,
        config: &Config,
        secrets: &mut Secrets,
        questions: &Questions,
    ) -> Result<String> {
        let mut form = Form { secrets, questions };
        let server = match &self.source {
            Some(url) if is_url(url) => self.at(url, config, &mut form).await?,
            Some(file) => self.listed(Path::new(file), &mut form).await?,
            None => self.started(config, &mut form).await?,
        };
        Ok(server.table(name))
    }

    async fn at(&self, url: &str, config: &Config, form: &mut Form<'_>) -> Result<NewServer> {
        ensure!(!url.ends_with("/server.json"), "download that server.json, and name the file");
        ensure!(self.set.is_empty() && self.via.is_none(), "--set and --via are for a server.json");
        let mut headers = Pairs::new();
        for header in &self.header {
            let (name, value) = split(header, ':');
            // Whatever is wrong with it, the secret may be part of the name.
            let is_name = http::HeaderName::try_from(name).is_ok();
            ensure!(is_name, "--header takes 'NAME: VALUE', or a NAME alone");
            headers.push((name.to_owned(), form.value(name, value.map(str::trim), true).await?));
        }
        let server = NewServer::at(&form.secrets.typed("url", url, false)?, &headers);
        let Some(document) = &self.openapi else { return Ok(server) };
        let is_remote = document.to_string_lossy().contains("://");
        ensure!(!is_remote, "--openapi names a file; download the document, and give its path");
        let document = std::path::absolute(document)?;
        let nearby = document.strip_prefix(config.path.with_file_name("")).unwrap_or(&document);
        Ok(server.described_by(&nearby.to_string_lossy()))
    }

    async fn started(&self, config: &Config, form: &mut Form<'_>) -> Result<NewServer> {
        let mut env = Pairs::new();
        for variable in &self.env {
            let (name, value) = split(variable, '=');
            env.push((name.to_owned(), form.value(name, value, value.is_none()).await?));
        }
        let (command, words) = self.command.split_first().context("the command is empty")?;
        let mut args = Vec::new();
        for (before, word) in self.command.iter().zip(words) {
            args.push(form.argument(before, word)?);
        }

        // The gateway starts a server beside the config, and a relative path was typed for here.
        let here = std::env::current_dir()?;
        let is_elsewhere = config.path.with_file_name(".").canonicalize()? != here;
        let is_relative = |word: &String| Path::new(word).is_relative() && Path::new(word).exists();
        let cwd = here.to_str().filter(|_| is_elsewhere && words.iter().any(is_relative));
        let mut command = command.clone();
        if is_elsewhere && command.contains(is_separator) && is_relative(&command) {
            command = std::path::absolute(command)?.display().to_string();
        }
        Ok(NewServer::started(&command, &args, &env, cwd))
    }

    async fn listed(&self, file: &Path, form: &mut Form<'_>) -> Result<NewServer> {
        let is_for_url = !self.header.is_empty() || self.openapi.is_some();
        ensure!(!is_for_url, "--header and --openapi are for a URL; a server.json takes --set");
        ensure!(
            file.exists(),
            "that is neither a file nor a URL that begins with https://; put `--` before a command"
        );
        let listed = ServerJson::read(&Source::read(file)?, self.via.as_deref())?;
        let others = listed.others.iter().map(|via| format!("; there is also --via {via}"));
        note(bold(&listed.name) + format!(", via {}{}", listed.via, String::from_iter(others)));

        let known = listed.questions();
        let mut answers = Pairs::new();
        for answer in &self.set {
            let (name, value) = split(answer, '=');
            let Some(question) = known.iter().find(|question| question.name == name) else {
                bail!("--set names what this server does not take; it takes {}", names(&known));
            };
            let answer = form.value(name, value, question.is_secret).await?;
            answers.push((name.to_owned(), chosen(question, answer)?));
        }
        let mut open = Vec::new();
        for question in known {
            if answers.iter().any(|(name, _)| *name == question.name) {
                continue;
            }
            match form.ask(question).await? {
                Some(answer) => answers.push((question.name.clone(), answer)),
                None => open.push(question),
            }
        }
        let (missing, optional): (Vec<_>, Vec<_>) = open.into_iter().partition(|it| it.is_needed);
        ensure!(missing.is_empty(), "this server needs --set NAME=VALUE for {}", names(&missing));
        if !optional.is_empty() {
            note(dim(format!("It also takes --set for {}.", names(&optional))));
        }
        Ok(listed.server(&answers))
    }
}

/// Turns values into what the config is to say for them.
struct Form<'a> {
    secrets: &'a mut Secrets,
    questions: &'a Questions,
}

impl Form<'_> {
    /// The value that was given, or else one that is asked for.
    async fn value(&mut self, name: &str, given: Option<&str>, is_secret: bool) -> Result<String> {
        match given {
            Some(value) => self.secrets.typed(name, value, is_secret),
            None => {
                self.asked(name, is_secret).await?.with_context(|| format!("{name} has no value"))
            }
        }
    }

    async fn ask(&mut self, question: &Question) -> Result<Option<String>> {
        if !(question.is_needed || question.is_usual) || !self.questions.can_be_asked() {
            return Ok(None);
        }
        let mut about = format!("{:.300}", question.description);
        if !question.choices.is_empty() {
            about += &format!(" (one of {})", question.choices.join(", "));
        }
        if !question.is_needed {
            about += " (Enter skips it)";
        }
        note(dim(about.trim()));
        let answer = self.asked(&question.name, question.is_secret).await?;
        answer.map(|answer| chosen(question, answer)).transpose()
    }

    async fn asked(&mut self, name: &str, is_secret: bool) -> Result<Option<String>> {
        let is_secret = is_secret || looks_secret(name, "");
        match self.questions.value(name, is_secret).await? {
            Some(secret) if is_secret => self.secrets.save(name, &secret).map(Some),
            Some(value) => self.secrets.typed(name, &value, false).map(Some),
            None => Ok(None),
        }
    }

    /// A secret stands after its option, or after `=` in `--token=x` and in docker's `-e TOKEN=x`.
    fn argument(&mut self, before: &str, word: &str) -> Result<String> {
        let is_name =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_option = |word: &str| word.starts_with('-') && is_name(word);
        let is_value = is_option(before) && !is_option(word);
        if is_value && (looks_secret(before, "") || ["-H", "--header"].contains(&before)) {
            return self.secrets.typed(before, word, true);
        }
        match word.split_once('=').filter(|(name, _)| is_name(name)) {
            Some((name, value)) => {
                Ok(format!("{name}={}", self.secrets.typed(name, value, false)?))
            }
            None => self.secrets.typed("argument", word, false),
        }
    }
}

fn is_url(source: &str) -> bool {
    source.contains("://") || source.starts_with("${")
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(name, value)| (name, Some(value)))
}

fn chosen(question: &Question, answer: String) -> Result<String> {
    let Question { name, choices, .. } = question;
    let is_allowed = choices.is_empty() || choices.contains(&answer) || answer.contains("${");
    ensure!(is_allowed, "{name} is one of {}", choices.join(", "));
    Ok(answer)
}

fn names(questions: &[&Question]) -> String {
    let names: Vec<_> = questions.iter().map(|question| question.name.as_str()).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}
