//! The mail server.

use super::{Reader, destination::host_and_port};
use crate::{Email, SmtpTls, file};

const SUBMISSION_PORT: u16 = 587;
/// RFC 8314, section 3.3.
const IMPLICIT_TLS_PORT: u16 = 465;

pub(super) fn section(reader: &mut Reader<'_>, file: &file::Email) -> Option<Email> {
    let login = match (&file.username, &file.password) {
        (Some(name), Some(password)) => Some((name.to_string(), password.as_str().into())),
        (Some(half), None) | (None, Some(half)) => {
            reader.missing(half.span(), "`[email]` has both `username` and `password`, or neither");
            None
        }
        (None, None) => None,
    };
    if file.danger_plaintext {
        let password = file.password.as_ref().map(|it| it.span());
        let for_tls = [
            password,
            file.tls.as_ref().map(|it| it.span()),
            file.ca_file.as_ref().map(|it| it.span()),
        ];
        for span in for_tls.into_iter().flatten() {
            reader.fault(span, "this needs TLS; remove it, or `danger_plaintext`");
        }
    }
    let ca_file = file.ca_file.as_ref().and_then(|path| reader.trusted_path(path));
    let from = reader.parse(&file.from, sender);
    let (host, port) = reader.parse(&file.smtp, |text| host_and_port(text, SUBMISSION_PORT))?;
    let (sender_name, sender) = from?;
    let usual = if port == IMPLICIT_TLS_PORT { SmtpTls::Implicit } else { SmtpTls::Starttls };
    let tls = (!file.danger_plaintext).then(|| file.tls.as_deref().copied().unwrap_or(usual));
    Some(Email { host, port, tls, ca_file, login, sender_name, sender })
}

/// A name and an address.
fn sender(text: &str) -> Result<(String, String), &'static str> {
    let named = text.trim().strip_suffix('>').and_then(|text| text.rsplit_once('<'));
    let (name, address) = named.unwrap_or(("Lockgate", text.trim()));
    let is_dotted = |part: &str, signs: &str| {
        let fits = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
        part.split('.').all(|word| !word.is_empty() && word.chars().all(fits))
    };
    let parts = address.split_once('@');
    if !parts.is_some_and(|(user, domain)| is_dotted(user, "-_+='") && is_dotted(domain, "-"))
        || name.contains(char::is_control)
    {
        return Err("this is not a sender; write one like \"Lockgate <lockgate@example.com>\"");
    }
    Ok((name.trim().trim_matches('"').to_owned(), address.to_owned()))
}
