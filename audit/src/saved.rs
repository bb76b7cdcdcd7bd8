//! Text that a person has saved, with what editors and shells add to it.

/// Undoes a byte order mark, UTF-16 (which Windows PowerShell's `>` writes), CRLF, and white space
/// at either end. What cannot be decoded is left for the parser to refuse.
pub(crate) fn restore(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect()
}
