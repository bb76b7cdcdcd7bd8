//! The things that pass the door, as the text that guards scan and the log keeps.

use lockgate_wire::{InputRequest, InputResponse, Json, Notification, Object, Params, Reply};

use super::FromServer;

/// Something that can be screened.
pub trait Content: Sized {
    /// All of it that its sender has worded.
    fn text(&self) -> Json;

    /// The same thing with its text masked, if that still has its shape.
    fn masked_as(self, text: &Json) -> Option<Self>;

    /// About how many bytes its text has.
    fn bytes(&self) -> usize {
        self.text().text().len()
    }
}

/// Something whose screening takes time in proportion to its size.
pub trait Measured {
    /// About how many bytes it has.
    fn size(&self) -> usize;
}

impl<T: Content> Measured for T {
    fn size(&self) -> usize {
        self.bytes()
    }
}

impl<T: Content> Measured for FromServer<T> {
    fn size(&self) -> usize {
        self.0.size()
    }
}

impl Content for String {
    fn text(&self) -> Json {
        self.as_str().into()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        text.read()
    }
}

impl Content for Object {
    fn text(&self) -> Json {
        self.to_json()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        text.as_object()
    }

    fn bytes(&self) -> usize {
        self.size_hint()
    }
}

impl Content for Params {
    fn text(&self) -> Json {
        self.to_json()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        Self::parse(Some(text)).ok()
    }
}

impl Content for Reply {
    fn text(&self) -> Json {
        self.as_ref().map_or_else(Json::of, Object::to_json)
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        if self.is_ok() { text.as_object().map(Ok) } else { text.read().map(Err) }
    }

    fn bytes(&self) -> usize {
        self.as_ref().map_or_else(|error| Json::of(error).text().len(), Object::size_hint)
    }
}

impl Content for Notification {
    fn text(&self) -> Json {
        self.params.text()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        Some(Self { params: self.params.masked_as(text)?, ..self })
    }
}

impl Content for InputRequest {
    fn text(&self) -> Json {
        let named = Object::new().with("key", &*self.key).with("method", &*self.method);
        named.with("params", self.params.text()).into()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        let text = text.as_object()?;
        // Under another name it would be another question.
        let is_same = text.string("key")? == *self.key && text.string("method")? == *self.method;
        let params = self.params.masked_as(text.get("params")?)?;
        is_same.then_some(Self { params, ..self })
    }
}

impl Content for InputResponse {
    fn text(&self) -> Json {
        Object::new().with("key", &*self.key).with(name_of(&self.reply), self.reply.text()).into()
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        let text = text.as_object()?;
        let masked = text.get(name_of(&self.reply))?;
        Some(Self { key: text.read("key")?, reply: self.reply.masked_as(masked)? })
    }
}

/// The member of a response that holds `reply`.
pub(super) fn name_of(reply: &Reply) -> &'static str {
    if reply.is_ok() { "result" } else { "error" }
}

impl<T: Content> Content for Vec<T> {
    fn text(&self) -> Json {
        Json::array(&self.iter().map(T::text).collect::<Vec<_>>())
    }

    fn masked_as(self, text: &Json) -> Option<Self> {
        self.into_iter().zip(text.as_array()?).map(|(item, text)| item.masked_as(&text)).collect()
    }
}
