//! The command that runs a package.

use url::Url;

use super::{
    input::{Answers, Input},
    line, pairs,
};
use crate::import::{
    entry::{Endpoint, Pairs},
    fields::{Fields, Refusal},
    text::Text,
};

const BY_HAND: &str = "give its command after `--`";

#[derive(Debug)]
pub(super) struct Package {
    pub registry: Registry,
    identifier: String,
    /// The identifier with its version.
    pinned: String,
    runtime_arguments: Vec<Input>,
    arguments: Vec<Input>,
    env: Vec<Input>,
}

/// It alone decides which program is started. A `runtimeHint` could name any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Registry {
    Npm,
    Pypi,
    Oci,
}

impl Registry {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
            Self::Oci => "oci",
        }
    }
}

impl Package {
    pub(super) fn read(mut fields: Fields) -> Result<Self, Refusal> {
        let kind = line(&mut fields, "registryType")?.ok_or("a package has no `registryType`")?;
        let mut known = [Registry::Npm, Registry::Pypi, Registry::Oci].into_iter();
        let Some(registry) = known.find(|registry| registry.name() == kind) else {
            return Err(format!("for its {kind} package, install it and {BY_HAND}"));
        };
        let transport = fields.table("transport")?.unwrap_or_default().text("type")?;
        if transport.is_some_and(|transport| transport != "stdio") {
            return Err(format!(
                "its {kind} package listens on a port, so start it and add its URL"
            ));
        }
        let identifier = line(&mut fields, "identifier")?.filter(|it| !it.starts_with('-'));
        let identifier =
            identifier.ok_or(format!("its {kind} package has no usable `identifier`"))?;
        let base = line(&mut fields, "registryBaseUrl")?;
        let identifier = locate(registry, identifier, base.as_deref())?;
        Ok(Self {
            registry,
            pinned: pin(registry, &identifier, line(&mut fields, "version")?),
            identifier,
            runtime_arguments: Input::read_all(&mut fields, "runtimeArguments")?,
            arguments: Input::read_all(&mut fields, "packageArguments")?,
            env: Input::read_all(&mut fields, "environmentVariables")?,
        })
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.env.iter().chain(&self.runtime_arguments).chain(&self.arguments)
    }

    pub(super) fn endpoint(&self, answers: &Answers) -> Endpoint {
        let mut env = pairs(&self.env, answers);
        let options = words(&self.runtime_arguments, answers);
        let (command, mut args) = match self.registry {
            Registry::Npm => ("npx", self.for_runner(&["-y"], options)),
            Registry::Pypi => ("uvx", self.for_runner(&[], options)),
            Registry::Oci => ("docker", self.for_docker(options, &mut env)),
        };
        args.extend(words(&self.arguments, answers));
        Endpoint::Command { command: Text::literal(command), args, env, cwd: None }
    }

    /// `npx` and `uvx` run the first word that is no option, so that must be the package.
    fn for_runner(&self, own: &[&str], mut options: Vec<Text>) -> Vec<Text> {
        options.retain(|word| !["-y", "--yes"].contains(&word.written.as_str()));
        let rest = options.split_off(first_operand(&options));
        let names_package = options.iter().any(|word| {
            let option = word.written.split('=').next().unwrap_or_default();
            matches!((self.registry, option), (_, "--from" | "--package") | (Registry::Npm, "-p"))
        });
        let program = match (names_package, rest.first()) {
            (true, Some(_)) => None,
            (true, None) => Some(&self.identifier),
            (false, _) => Some(&self.pinned),
        };
        let rest = rest.into_iter().filter(|word| names_package || !self.is_named_by(word));
        let own = own.iter().map(|word| Text::literal(word));
        own.chain(options).chain(program.map(|it| Text::literal(it))).chain(rest).collect()
    }

    /// Leaves in `env` what must not stand among the arguments, which any process can read.
    fn for_docker(&self, options: Vec<Text>, env: &mut Pairs) -> Vec<Text> {
        const OWN: [&str; 3] = ["run", "-i", "--rm"];

        let mut args = Vec::from(OWN.map(Text::literal));
        for word in options {
            if OWN.contains(&word.written.as_str()) || self.is_named_by(&word) {
                continue;
            }
            let is_variable = args.last().is_some_and(|it| matches!(&*it.written, "-e" | "--env"));
            if is_variable && let Some((name, value)) = word.written.split_once('=') {
                env.insert(name.to_owned(), Text::typed(value));
                args.pop();
                continue;
            }
            args.push(word);
        }
        env.retain(|name, value| {
            let mut variable = Text::literal(name);
            if !value.has_reference() {
                variable.push_literal("=");
                variable.append(value);
            }
            args.extend([Text::literal("-e"), variable]);
            value.has_reference()
        });
        args.push(Text::literal(&self.pinned));
        args
    }

    /// Some entries spell out the whole command line, with the package in it.
    fn is_named_by(&self, word: &Text) -> bool {
        let version = self.pinned.strip_prefix(&word.written);
        version.is_some_and(|version| version.is_empty() || version.starts_with(['@', ':']))
    }
}

/// The name under which the runtime finds the package in its own registry.
fn locate(registry: Registry, identifier: String, base: Option<&str>) -> Result<String, Refusal> {
    let Some(base) = base else { return Ok(identifier) };
    let url = Url::parse(base).map_err(|_| "a `registryBaseUrl` is not a URL")?;
    let host = url.authority();
    match (registry, host.trim_start_matches("registry.")) {
        (Registry::Npm, "npmjs.org") | (Registry::Pypi, "pypi.org") => Ok(identifier),
        (Registry::Oci, _) if identifier.starts_with(&format!("{host}/")) => Ok(identifier),
        (Registry::Oci, _) => Ok(format!("{host}/{identifier}")),
        // Anybody could have taken the same name in the public one.
        _ => Err(format!(
            "its {} package is in a registry of its own, so {BY_HAND}",
            registry.name()
        )),
    }
}

fn pin(registry: Registry, identifier: &str, version: Option<String>) -> String {
    let has_tag = identifier.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    match (registry, version) {
        (Registry::Oci, Some(version)) if !has_tag => format!("{identifier}:{version}"),
        (Registry::Npm | Registry::Pypi, Some(version)) => format!("{identifier}@{version}"),
        _ => identifier.to_owned(),
    }
}

fn words(arguments: &[Input], answers: &Answers) -> Vec<Text> {
    let mut words = Vec::new();
    for argument in arguments {
        for value in argument.values(answers) {
            let name = Text::literal(&argument.name);
            match (value.written.as_str(), argument.is_boolean) {
                _ if argument.name.is_empty() => words.push(value),
                ("false", true) => {}
                ("true", true) | ("", _) => words.push(name),
                _ => words.extend([name, value]),
            }
        }
    }
    words
}

/// The place of the first word that is neither an option nor follows one.
fn first_operand(words: &[Text]) -> usize {
    let mut follows_option = false;
    let operand = words.iter().position(|word| {
        let is_option = word.written.starts_with('-');
        let is_operand = !is_option && !follows_option;
        follows_option = is_option && !word.written.contains('=');
        is_operand
    });
    operand.unwrap_or(words.len())
}
