//! A `server.json` of the MCP registry, up to the schema of 2025-12-11.
//!
//! A stranger wrote it. So its text is only ever text: it names no variable or file of this machine,
//! and only a person's answers can.

mod input;
mod package;

use indexmap::IndexMap;
use lockgate_source::{Diagnostic, Diagnostics, Source};

pub use self::input::Question;
use self::{
    input::{Answers, Input},
    package::Package,
};
use super::{
    NewServer,
    entry::{Endpoint, Pairs},
    fields::{Fields, Refusal},
    node::{self, Node},
};
use crate::HttpMode;

/// One way to reach the server that a `server.json` describes.
#[derive(Debug)]
pub struct ServerJson {
    /// Its name in the registry.
    pub name: String,
    /// This way: `remote`, or the type of a package.
    pub via: &'static str,
    /// The other ways that could be used.
    pub others: Vec<&'static str>,
    way: Way,
}

#[derive(Debug)]
enum Way {
    Remote { url: Input, headers: Vec<Input>, mode: HttpMode },
    Package(Package),
}

impl ServerJson {
    /// Reads the way `via`, or else the first that can be used. A remote comes before a package,
    /// since it runs nothing here.
    pub fn read(source: &Source, via: Option<&str>) -> Result<Self, Diagnostics> {
        let root = Fields(node::parse_json(source)?);
        Self::choose(root, via).map_err(|why| Diagnostic::in_file(source.name(), why).into())
    }

    /// What a person may give, each once.
    pub fn questions(&self) -> Vec<&Question> {
        let inputs: Vec<&Input> = match &self.way {
            Way::Remote { url, headers, .. } => std::iter::once(url).chain(headers).collect(),
            Way::Package(package) => package.inputs().collect(),
        };
        let mut questions = IndexMap::<&str, &Question>::new();
        for question in inputs.into_iter().flat_map(Input::questions) {
            let first = questions.entry(&question.name).or_insert(question);
            if question.is_needed && !first.is_needed {
                *first = question;
            }
        }
        questions.into_values().collect()
    }

    /// The server, given the names of questions with their answers in the config's own syntax.
    /// What depends on a question that has no answer is left out.
    pub fn server(&self, answers: &Answers) -> NewServer {
        NewServer::of(match &self.way {
            Way::Remote { url, headers, mode } => Endpoint::Url {
                url: url.values(answers).pop().unwrap_or_default(),
                headers: pairs(headers, answers),
                mode: *mode,
            },
            Way::Package(package) => package.endpoint(answers),
        })
    }

    fn choose(mut root: Fields, via: Option<&str>) -> Result<Self, Refusal> {
        // The registry's API wraps the file.
        if let Some(inner) = root.table("server")? {
            root = inner;
        }
        let name = root.text("name")?.unwrap_or_default();
        let mut read: Vec<_> = objects(&mut root, "remotes")?.into_iter().map(remote).collect();
        read.sort_by_key(|way| matches!(way, Ok(Way::Remote { mode: HttpMode::Sse, .. })));
        let packages = objects(&mut root, "packages")?.into_iter();
        read.extend(packages.map(|fields| Package::read(fields).map(Way::Package)));
        if read.is_empty() {
            return Err(
                "this is no server.json of the MCP registry: it has neither `remotes` nor \
                        `packages`; a client's file is for `lockgate init --from`"
                    .into(),
            );
        }

        let mut ways = IndexMap::new();
        let mut refusals = Vec::new();
        for way in read {
            match way {
                Ok(way) => _ = ways.entry(way.via()).or_insert(way),
                Err(why) => refusals.push(why),
            }
        }
        let place = via.map_or(Some(0), |via| ways.get_index_of(via));
        let Some((via, way)) = place.and_then(|place| ways.shift_remove_index(place)) else {
            refusals.extend(ways.keys().map(|via| format!("there is --via {via}")));
            return Err(format!("this server cannot be added so: {}", refusals.join("; ")));
        };
        Ok(Self { name, via, others: ways.into_keys().collect(), way })
    }
}

impl Way {
    fn via(&self) -> &'static str {
        match self {
            Self::Remote { .. } => "remote",
            Self::Package(package) => package.registry.name(),
        }
    }
}

fn remote(mut fields: Fields) -> Result<Way, Refusal> {
    let mode = match fields.text("type")?.as_deref() {
        Some("streamable-http") => HttpMode::Http,
        Some("sse") => HttpMode::Sse,
        _ => HttpMode::Auto,
    };
    let url = line(&mut fields, "url")?.ok_or("a remote has no `url`")?;
    let mut headers = Input::read_all(&mut fields, "headers")?;
    // Few entries call their token required, though few servers answer without one.
    for question in headers.iter_mut().flat_map(Input::questions_mut) {
        question.is_usual = question.is_secret;
    }
    Ok(Way::Remote { url: Input::template(url, fields)?, headers, mode })
}

/// The headers or variables that have a value.
fn pairs(inputs: &[Input], answers: &Answers) -> Pairs {
    let pair = |input: &Input| Some((input.name.clone(), input.values(answers).pop()?));
    inputs.iter().filter_map(pair).collect()
}

fn objects(fields: &mut Fields, key: &str) -> Result<Vec<Fields>, Refusal> {
    let object = |node| object(node).map_err(|_| format!("`{key}` is not a list of objects"));
    fields.list(key)?.into_iter().map(object).collect()
}

/// Before the schema of 2025-09-16, `isSecret` was spelt `is_secret`.
fn object(node: Node) -> Result<Fields, Refusal> {
    let camel_case = |key: String| {
        let mut words = key.split('_');
        let mut joined = words.next().unwrap_or_default().to_owned();
        for mut letters in words.map(str::chars) {
            joined.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            joined.extend(letters);
        }
        joined
    };
    let Fields(table) = Fields::of(node)?;
    Ok(Fields(table.into_iter().map(|(key, value)| (camel_case(key), value)).collect()))
}

/// Text that goes into the config, where it must not pass for further lines.
fn line(fields: &mut Fields, key: &str) -> Result<Option<String>, Refusal> {
    match fields.text(key)? {
        Some(text) if text.contains(char::is_control) => {
            Err(format!("a `{key}` holds a control character"))
        }
        text => Ok(text.filter(|text| !text.is_empty())),
    }
}
