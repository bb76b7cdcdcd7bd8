//! How long a server asks to be left alone.

use std::time::Duration;

use http::HeaderMap;
use http::header::RETRY_AFTER;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// The `Retry-After` of a response, if it has one that lies ahead.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    parse(headers.get(RETRY_AFTER)?.to_str().ok()?, Timestamp::now())
}

/// It is a number of seconds or a date.
fn parse(text: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    // RFC 9110, section 5.6.7, has a recipient read all three.
    let forms = ["%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"];
    let date = forms.into_iter().find_map(|form| DateTime::strptime(form, text).ok())?;
    Offset::UTC.to_timestamp(date).ok()?.duration_since(now).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_to_come() {
        let now = Timestamp::from_second(784_111_700).unwrap();
        let seconds = |text| parse(text, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:49:37 GMT"), Some(77));
        assert_eq!(seconds("Sunday, 06-Nov-94 08:49:37 GMT"), Some(77));
        assert_eq!(seconds("Sun Nov  6 08:49:37 1994"), Some(77));
        for useless in ["Sat, 05 Nov 1994 08:49:37 GMT", "-1", "soon", ""] {
            assert_eq!(seconds(useless), None, "{useless}");
        }
    }
}
