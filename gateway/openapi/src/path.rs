//! A path's template, and keeping each value within its segment.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::form_urlencoded;

use crate::Result;
use crate::style::{Pair, encode};

/// What a URI's path cannot hold.
const ENCODED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'^').add(b'|');
/// A proxy decodes a path, then the server, and perhaps the application once more.
const DECODINGS: usize = 3;

/// A path such as `/orders/{id}`.
#[derive(Debug)]
pub(crate) struct Template {
    segments: Vec<Segment>,
    /// What follows a `?`. OpenAPI has no such thing, but documents tell operations apart by it.
    pub(crate) query: Vec<Pair>,
}

/// A name stands between each two texts, which may be empty.
#[derive(Debug)]
struct Segment {
    texts: Vec<String>,
    names: Vec<String>,
}

impl Template {
    pub(crate) fn parse(path: &str) -> Result<Self> {
        let Some(rest) = path.strip_prefix('/') else {
            return Err("its path does not begin with `/`".into());
        };
        // A fragment is never sent. It only lets a document have two operations at one path.
        let rest = rest.split_once('#').map_or(rest, |(rest, _)| rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        if query.contains('{') {
            return Err("its path has a template after a `?`".into());
        }
        if rest.contains('\\') || rest.split('/').any(|it| is_dots(&decode(it))) {
            return Err("its path has a backslash or a segment of dots".into());
        }
        let segments = rest.split('/').map(Segment::parse).collect::<Option<_>>();
        let query = form_urlencoded::parse(query.as_bytes());
        Ok(Self {
            segments: segments.ok_or("the braces in its path do not match")?,
            query: query.map(|(name, value)| (name.into_owned(), encode(&value))).collect(),
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().flat_map(|segment| &segment.names).map(String::as_str)
    }

    /// The segments, with the encoded text that `value_of` gives for each name.
    pub(crate) fn fill(&self, value_of: impl Fn(&str) -> Result<String>) -> Result<Vec<String>> {
        self.segments.iter().map(|segment| segment.fill(&value_of)).collect()
    }

    /// Whether a router might prefer this to the `intended` template, which has made `segments`.
    /// Many routers ignore case, and a slash at the end.
    pub(crate) fn takes(&self, segments: &[String], intended: &Self) -> bool {
        let own = || self.segments.iter().filter(|segment| segment.texts != [""]);
        let given = || segments.iter().zip(&intended.segments).filter(|(text, _)| !text.is_empty());
        own().count() == given().count()
            && own().zip(given()).any(|(own, (_, other))| own.is_narrower_than(other))
            && own().zip(given()).all(|(own, (text, _))| own.matches(text))
    }
}

impl Segment {
    fn parse(mut rest: &str) -> Option<Self> {
        let mut texts = Vec::new();
        let mut names = Vec::new();
        while let Some((text, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}')?;
            texts.push(text.to_owned());
            names.push(name.to_owned());
            rest = after;
        }
        texts.push(rest.to_owned());
        texts.iter().all(|text| !text.contains('}')).then_some(Self { texts, names })
    }

    fn fill(&self, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
        let mut segment = String::new();
        let mut names = self.names.iter();
        for text in &self.texts {
            segment.extend(utf8_percent_encode(text, ENCODED));
            if let Some(name) = names.next() {
                segment += &value_of(name)?;
            }
        }
        let Some(name) = self.names.first() else { return Ok(segment) };
        // To encode a slash is not enough: uvicorn, for one, decodes a path before it is routed.
        let plain = decode(&segment);
        if plain.contains(['/', '\\']) || plain.contains(char::is_control) || is_dots(&plain) {
            return Err(format!(
                "`{name}` is one segment of the path, so it cannot be blank or only dots, or hold \
                 a slash, a backslash or a control character, even encoded"
            ));
        }
        Ok(segment)
    }

    fn is_narrower_than(&self, other: &Self) -> bool {
        let fixed = |segment: &Self| segment.texts.iter().map(String::len).sum::<usize>();
        !other.names.is_empty() && fixed(self) > fixed(other)
    }

    fn matches(&self, segment: &str) -> bool {
        let segment = decode(segment).to_lowercase();
        let mut texts = self.texts.iter().map(|text| decode(text).to_lowercase());
        let Some(rest) = texts.next().and_then(|first| segment.strip_prefix(&first)) else {
            return false;
        };
        let Some(last) = texts.next_back() else { return rest.is_empty() };
        let between = rest.strip_suffix(&last);
        between
            .and_then(|it| texts.try_fold(it, |it, text| Some(it.split_once(&text)?.1)))
            .is_some()
    }
}

fn decode(segment: &str) -> String {
    let once = |text: String, _| percent_decode_str(&text).decode_utf8_lossy().into_owned();
    (0..DECODINGS).fold(segment.to_owned(), once)
}

/// Servlet containers drop what follows a `;`, and Windows drops spaces.
fn is_dots(segment: &str) -> bool {
    let head = segment.split(';').next().unwrap_or_default();
    !head.is_empty() && head.chars().all(|it| it == '.' || it == ' ')
}
