//! What a message will cost, told from its punctuation before anything is parsed.

/// What an open request holds besides its message: tasks, channels and its call.
const REQUEST: usize = 8 << 10;
/// What a parser makes of one more value, and of an object, however short their text.
const VALUE: usize = 64;
const OBJECT: usize = 512;

/// What is known of a message before it is parsed.
#[derive(Debug)]
pub struct Shape {
    /// How many messages it holds, which is one unless it is a batch.
    pub messages: usize,
    /// Whether there is a line break between its tokens.
    pub has_breaks: bool,
    /// The bytes that it counts for.
    pub weight: usize,
}

impl Shape {
    /// It is right for JSON, and anything else is refused by the parser.
    pub fn of(text: &[u8]) -> Self {
        let mut shape = Self { messages: 1, has_breaks: false, weight: text.len() + REQUEST };
        let mut rest = text.trim_ascii();
        let is_batch = rest.starts_with(b"[");
        let mut depth = 0_usize;
        while let Some(byte) = rest.split_off_first() {
            let mut cost = 0;
            match byte {
                b'"' => rest = after_string(rest),
                b'[' | b'{' => {
                    depth += 1;
                    cost = if *byte == b'{' { OBJECT } else { VALUE };
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                b',' if is_batch && depth == 1 => {
                    shape.messages += 1;
                    cost = REQUEST;
                }
                b',' => cost = VALUE,
                b'\n' | b'\r' => shape.has_breaks = true,
                _ => {}
            }
            shape.weight = shape.weight.saturating_add(cost);
        }
        shape
    }
}

/// What follows the string that `text` is the inside of.
fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        match &text[at..] {
            [b'"', rest @ ..] => return rest,
            escape => text = escape.get(2..).unwrap_or_default(),
        }
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_within_strings_counts_for_nothing() {
        let text = br#"{"a\\":"[{,\",\\","b":[1,2]}"#;
        assert_eq!(Shape::of(text).weight, 28 + REQUEST + 3 * VALUE + OBJECT);
    }

    #[test]
    fn a_batch_has_as_many_messages_as_members() {
        assert_eq!(Shape::of(br#" [{"a":1,"b":[1,2]},2,"3,4"]"#).messages, 3);
    }

    #[test]
    fn only_line_breaks_between_tokens_are_noted() {
        assert!(Shape::of(b"{\n}").has_breaks);
        assert!(!Shape::of(b"\n{}\r\n").has_breaks);
    }

    #[test]
    fn text_that_ends_anywhere_has_a_shape() {
        let text = br#"]}{"a":"\"\\"}"#;
        for end in 0..=text.len() {
            assert!(Shape::of(&text[..end]).weight >= end + REQUEST);
        }
    }
}
