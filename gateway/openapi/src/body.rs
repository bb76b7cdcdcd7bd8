//! A request's body: JSON, a form, a form in parts, or text.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use http::HeaderValue;
use lockgate_wire::{Json, Object};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Result;
use crate::document::{Entry, members, printable};
use crate::schema::{Writer, list};
use crate::style::{self, Style, each, encode, fold, text};

/// In the order in which they are preferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    Json,
    Form,
    Multipart,
    Text,
}

#[derive(Debug)]
pub(crate) struct Body {
    format: Format,
    media_type: String,
    pub(crate) is_required: bool,
    /// Those of a form.
    fields: HashMap<String, Field>,
}

#[derive(Debug, Default)]
struct Field {
    style: Option<Style>,
    media_type: Option<String>,
    is_file: bool,
}

impl Body {
    /// The operation's body and its schema, if it takes one.
    pub(crate) fn read<'a>(
        entry: &Entry<'a>,
        writer: &mut Writer<'a>,
    ) -> Result<Option<(Self, Value)>> {
        let object = writer.document.follow(&entry.operation["requestBody"])?;
        let is_required = object["required"] == true;
        // HTTP gives the body of a GET no meaning, and many a proxy refuses it.
        if entry.method.is_safe() && !is_required {
            return Ok(None);
        }
        let content = members(object, "content")?.into_iter();
        let rank = |media_type: &str| (Format::of(media_type), media_type != "application/json");
        let Some((media_type, media)) = content.min_by_key(|(media_type, _)| rank(media_type))
        else {
            return Ok(None);
        };
        writer.spend(media_type.len())?;
        let format = Format::of(media_type);
        let mut schema = writer.write(&media["schema"])?;
        if format == Format::Text {
            if schema.get("properties").is_some() || schema["type"] == "array" {
                return Err(format!(
                    "its body is `{}`, which cannot be made of JSON",
                    printable(media_type)
                ));
            }
            schema["type"] = json!("string");
        }
        writer.describe(&mut schema, object)?;
        let fields = match format {
            Format::Form | Format::Multipart => Field::all(media, &schema, writer)?,
            Format::Json | Format::Text => HashMap::new(),
        };
        let media_type = concrete(media_type).unwrap_or(match format {
            Format::Json => "application/json",
            _ if media_type.starts_with("text/") => "text/plain",
            _ => "application/octet-stream",
        });
        Ok(Some((Self { format, media_type: media_type.into(), is_required, fields }, schema)))
    }

    /// The `Content-Type` and the bytes.
    pub(crate) fn write(&self, value: &Json) -> Result<(String, Bytes)> {
        let fields = || value.as_object().ok_or("the body is a form, so it must be an object");
        let bytes = match self.format {
            Format::Json => value.clone().into_bytes(),
            Format::Text => text(value).into(),
            Format::Form => self.form(&fields()?)?.into(),
            Format::Multipart => {
                // No text holds its own hash, so no value can end its part and begin another.
                let boundary = hex::encode(Sha256::digest(value.text()));
                let media_type = format!("multipart/form-data; boundary={boundary}");
                return Ok((media_type, self.parts(&fields()?, &boundary)?.into()));
            }
        };
        Ok((self.media_type.clone(), bytes))
    }

    fn form(&self, values: &Object) -> Result<String> {
        let taken = HashSet::<_>::from_iter(self.fields.keys().map(|name| fold(name)));
        let mut pairs = Vec::new();
        for (name, value) in values.iter().filter(|(_, value)| !value.is_null()) {
            match self.field(name)?.and_then(|field| field.style) {
                Some(style) => {
                    pairs.extend(style.in_query(name, value, &|key| taken.contains(&fold(key)))?);
                }
                None => pairs.extend(each(value).iter().map(|it| (name.into(), encode(&text(it))))),
            }
        }
        Ok(style::join(&pairs))
    }

    fn parts(&self, values: &Object, boundary: &str) -> Result<String> {
        let mut body = String::new();
        let plain = Field::default();
        for (name, value) in values.iter() {
            let field = self.field(name)?.unwrap_or(&plain);
            for item in each(value) {
                body += &format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
                if field.is_file {
                    body += &format!("; filename=\"{name}\"");
                }
                let usual = match item.is_object() {
                    true => Some("application/json"),
                    false => field.is_file.then_some("application/octet-stream"),
                };
                if let Some(media_type) = field.media_type.as_deref().or(usual) {
                    body += &format!("\r\nContent-Type: {media_type}");
                }
                body += &format!("\r\n\r\n{}\r\n", text(&item));
            }
        }
        Ok(body + &format!("--{boundary}--\r\n"))
    }

    /// What the document says of a field, if its name can be sent.
    fn field(&self, name: &str) -> Result<Option<&Field>> {
        const MAX_NAME: usize = 256;
        if name.len() > MAX_NAME || name.contains(|it: char| it.is_control() || "\"\\".contains(it))
        {
            return Err(
                "a field's name is too long, or has a quote, a backslash or a line break".into()
            );
        }
        let field = self.fields.get(name);
        if field.is_none() && fold(name) == "_method" {
            return Err("a field named `_method` could change the request's method".into());
        }
        Ok(field)
    }
}

impl Field {
    fn all(
        media: &Value,
        schema: &Value,
        writer: &mut Writer<'_>,
    ) -> Result<HashMap<String, Self>> {
        let mut fields = HashMap::<_, Self>::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            fields.entry(name.clone()).or_default().is_file = is_file(property);
        }
        for (name, encoding) in members(media, "encoding")? {
            let media_types = encoding["contentType"].as_str().unwrap_or_default();
            writer.spend(name.len() + media_types.len())?;
            let field = fields.entry(name.clone()).or_default();
            field.media_type = media_types.split(',').find_map(concrete).map(String::from);
            if encoding.get("style").or(encoding.get("explode")).is_some() {
                field.style = Some(Style::read(encoding, style::OF_QUERY)?);
            }
        }
        Ok(fields)
    }
}

impl Format {
    fn of(media_type: &str) -> Self {
        match &*essence(media_type) {
            "application/x-www-form-urlencoded" => Self::Form,
            "multipart/form-data" => Self::Multipart,
            "*/*" => Self::Json,
            _ if is_json(media_type) => Self::Json,
            _ => Self::Text,
        }
    }
}

fn is_file(schema: &Value) -> bool {
    schema["format"] == "binary"
        || schema.get("contentMediaType").is_some_and(|it| !it.as_str().is_some_and(is_json))
        || schema.get("items").is_some_and(is_file)
        || list(&schema["anyOf"]).iter().any(is_file)
}

/// A media type that can be sent, unlike `image/*`.
fn concrete(media_type: &str) -> Option<&str> {
    let media_type = media_type.trim();
    let is_sound = media_type.contains('/') && HeaderValue::from_str(media_type).is_ok();
    (is_sound && !media_type.contains('*')).then_some(media_type)
}

/// A media type in lower case, without its parameters.
pub(crate) fn essence(media_type: &str) -> String {
    // RFC 6838 gives each half 127 characters.
    let start = &media_type[..media_type.floor_char_boundary(255)];
    start.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(crate) fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.ends_with("/json") || essence.ends_with("+json")
}
