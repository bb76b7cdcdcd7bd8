//! An argument, a variable, a header or a URL, and what a person has to give for it.

use super::{line, object, objects};
use crate::import::{
    fields::{Fields, Refusal},
    text::Text,
};

/// The names of questions, each with an answer.
pub(super) type Answers = [(String, String)];

/// A value that a `server.json` leaves to whoever installs the server.
#[derive(Debug, Default)]
pub struct Question {
    /// What its answer is given under.
    pub name: String,
    /// What the file says of it.
    pub description: String,
    /// The only answers, if there are any here.
    pub choices: Vec<String>,
    /// Whether the answer is a secret.
    pub is_secret: bool,
    /// Whether it is required, and has no default.
    pub is_needed: bool,
    /// Whether it is worth asking, though it may go without an answer.
    pub is_usual: bool,
    default: Option<String>,
}

#[derive(Debug)]
pub(super) struct Input {
    /// Empty for a positional argument, and for a URL.
    pub name: String,
    pub is_boolean: bool,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Asked(Question),
    /// Text in which `{NAME}` stands for the answer to one of these.
    Template(String, Vec<Question>),
}

impl Input {
    pub(super) fn read_all(fields: &mut Fields, key: &str) -> Result<Vec<Self>, Refusal> {
        objects(fields, key)?.into_iter().map(Self::read).collect()
    }

    /// `text` is required, and `fields` has its variables.
    pub(super) fn template(text: String, mut fields: Fields) -> Result<Self, Refusal> {
        let variables = variables(&text, &mut fields, true)?;
        Ok(Self { name: String::new(), is_boolean: false, value: Value::Template(text, variables) })
    }

    pub(super) fn questions(&self) -> &[Question] {
        match &self.value {
            Value::Asked(question) => std::slice::from_ref(question),
            Value::Template(_, variables) => variables,
        }
    }

    pub(super) fn questions_mut(&mut self) -> &mut [Question] {
        match &mut self.value {
            Value::Asked(question) => std::slice::from_mut(question),
            Value::Template(_, variables) => variables,
        }
    }

    /// None if it is left out, and several if its question has several answers.
    pub(super) fn values(&self, answers: &Answers) -> Vec<Text> {
        match &self.value {
            Value::Asked(question) => question.values(answers),
            Value::Template(text, variables) => Vec::from_iter(fill(text, variables, answers)),
        }
    }

    fn read(mut fields: Fields) -> Result<Self, Refusal> {
        let is_positional = fields.text("type")?.as_deref() == Some("positional");
        let is_boolean = fields.text("format")?.as_deref() == Some("boolean");
        let is_required = fields.flag("isRequired")? == Some(true);
        let name = line(&mut fields, "name")?;
        let hint = line(&mut fields, "valueHint")?.filter(|_| is_positional);
        let label = hint.as_deref().or(name.as_deref()).unwrap_or("argument");
        let value = match line(&mut fields, "value")? {
            Some(text) => {
                let mut variables = variables(&text, &mut fields, is_required)?;
                let is_secret = fields.flag("isSecret")? == Some(true);
                variables.iter_mut().for_each(|variable| variable.is_secret |= is_secret);
                Value::Template(text, variables)
            }
            None => {
                let label = label.trim_start_matches('-');
                Value::Asked(Question::read(label, fields, is_required)?)
            }
        };
        let name = name.filter(|_| !is_positional).unwrap_or_default();
        Ok(Self { name, is_boolean, value })
    }
}

impl Question {
    fn read(name: &str, mut fields: Fields, is_required: bool) -> Result<Self, Refusal> {
        let is_required = is_required || fields.flag("isRequired")? == Some(true);
        let is_secret = fields.flag("isSecret")? == Some(true);
        // A secret that everybody can read is an example.
        let default = line(&mut fields, "default")?.filter(|_| !is_secret);
        Ok(Self {
            name: name.to_owned(),
            description: fields.text("description")?.unwrap_or_default(),
            choices: fields.texts("choices")?.unwrap_or_default(),
            is_secret,
            is_needed: is_required && default.is_none(),
            is_usual: false,
            default,
        })
    }

    fn values(&self, answers: &Answers) -> Vec<Text> {
        let given = answers.iter().filter(|(name, _)| *name == self.name);
        let given: Vec<_> = given.map(|(_, answer)| Text::typed(answer)).collect();
        if given.is_empty() {
            return Vec::from_iter(self.default.as_deref().map(Text::literal));
        }
        given
    }
}

/// Those of the declared variables that `text` has.
fn variables(
    text: &str,
    fields: &mut Fields,
    are_required: bool,
) -> Result<Vec<Question>, Refusal> {
    let Fields(declared) = fields.table("variables")?.unwrap_or_default();
    let used = declared.into_iter().filter(|(name, _)| text.contains(&format!("{{{name}}}")));
    used.map(|(name, node)| Question::read(&name, object(node)?, are_required)).collect()
}

/// None if a variable has no value. Braces around anything else stay as they are.
fn fill(template: &str, variables: &[Question], answers: &Answers) -> Option<Text> {
    let mut parts = template.split('{');
    let mut text = Text::literal(parts.next().unwrap_or_default());
    for part in parts {
        let (name, rest) = part.split_once('}').unwrap_or_default();
        match variables.iter().find(|variable| variable.name == name) {
            Some(variable) => {
                text.append(&variable.values(answers).pop()?);
                text.push_literal(rest);
            }
            None => text.push_literal(&format!("{{{part}")),
        }
    }
    Some(text)
}
