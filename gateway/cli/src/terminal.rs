//! All output.
//!
//! Text becomes a [`Line`] only with its hidden characters spelt out, so nothing that a server or
//! an agent wrote can drive the terminal. Colour is dropped where there is no terminal, and a
//! write that fails never panics.

mod keyboard;
mod line;
mod table;
pub(crate) mod time;

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};
pub(crate) use keyboard::Keyboard;
pub(crate) use line::{Line, bad, bold, dim, good, mark, notable, plain};
use lockgate_admin::text::{is_hidden, outline};
use lockgate_wire::Json;
use serde::Serialize;
pub(crate) use table::{Row, columns, fields, table};

/// Why stdout can no longer be written.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints a line on stdout.
pub(crate) fn say(line: impl Into<Line>) {
    write(&format!("{}\n", line.into()));
}

/// Prints text of our own making that has several lines.
pub(crate) fn paragraph(text: impl Display) {
    text.to_string().lines().for_each(say);
}

/// Prints a JSON value readably, under a heading.
pub(crate) fn value(heading: &str, value: &Json) {
    say(dim(format!("  {heading}")));
    outline(value).lines().for_each(|line| say(format!("    {line}")));
}

/// Prints JSON. Hidden characters stand only in strings, where an escape means the same.
pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    write(&(escape_hidden(&serde_json::to_string_pretty(value)?) + "\n"));
    Ok(())
}

/// Prints JSON on one line.
pub(crate) fn json_line(value: &impl Serialize) -> Result<()> {
    write(&(escape_hidden(&serde_json::to_string(value)?) + "\n"));
    Ok(())
}

/// Prints TOML of our own making, whose hidden characters are in strings, and so can be escaped.
pub(crate) fn toml(text: &str) {
    toml_lines(text).for_each(say);
}

/// The same on stderr, set off from what stands around it.
pub(crate) fn note_toml(text: &str) {
    note("");
    toml_lines(text).for_each(|line| note(format!("  {line}").trim_end()));
    note("");
}

fn toml_lines(text: &str) -> impl Iterator<Item = String> {
    let escape = |c| if is_hidden(c) { format!("\\U{:08X}", u32::from(c)) } else { c.into() };
    text.lines().map(move |line| line.chars().map(escape).collect())
}

/// Prints a line on stderr, which is for people and never for scripts.
pub(crate) fn note(line: impl Into<Line>) {
    let _ = writeln!(anstream::stderr(), "{}", line.into());
}

pub(crate) fn warning(text: impl Display) {
    note(notable("warning: ") + text.to_string());
}

/// Faults in files keep their own form, `FILE:LINE:COLUMN: ...`, which editors can follow.
pub(crate) fn error(error: &anyhow::Error) {
    if let Some(faults) = error.downcast_ref::<lockgate_config::Diagnostics>() {
        return faults.iter().for_each(|fault| note(fault.to_string()));
    }
    let mut text = String::new();
    for cause in error.chain().map(ToString::to_string) {
        if !text.contains(&cause) {
            text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
        }
    }
    text.lines().for_each(|line| note(bad("error: ") + line));
}

/// Whether nobody reads stdout any more.
pub(crate) fn is_closed() -> bool {
    FAILURE.get().is_some()
}

/// Fails if output was lost, unless its reader just left, as `head` does.
pub(crate) fn finish() -> Result<()> {
    match FAILURE.get().filter(|failure| failure.kind() != io::ErrorKind::BrokenPipe) {
        Some(failure) => bail!("cannot write the output: {failure}"),
        None => Ok(()),
    }
}

/// `1 call` or `2 calls`.
pub(crate) fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

fn write(text: &str) {
    let mut stdout = anstream::stdout().lock();
    if let Err(failure) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        let _ = FAILURE.set(failure);
    }
}

fn escape_hidden(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_hidden(c) && !c.is_ascii_whitespace() {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_json_hides_nothing_and_means_the_same() {
        let text = "é\u{9b}\u{202e}\u{e0041}\n";
        let printed = escape_hidden(&serde_json::to_string(text).unwrap());
        assert_eq!(printed, r#""é\u009b\u202e\udb40\udc41\n""#);
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
    }
}
