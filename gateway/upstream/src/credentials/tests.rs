use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use url::Url;

use super::challenge;
use super::discovery::covers;

#[test]
fn only_the_bearer_challenges_own_parameters_count() {
    let text = r#"Basic scope="no", bearer error_description="scope=\"no\", ", Scope="b a""#;
    let headers = HeaderMap::from_iter([(WWW_AUTHENTICATE, text.parse().unwrap())]);
    let scopes = Some(["a".into(), "b".into()].into());
    assert_eq!(challenge::scopes(&headers), scopes);
    assert_eq!(challenge::parameter(&headers, "error"), None);
    assert_eq!(challenge::parameter(&headers, "resource_metadata"), None);
}

#[test]
fn a_resource_covers_only_what_lies_within_it() {
    let server = Url::parse("https://example.com/team/mcp").unwrap();
    for (resource, is_covered) in [
        ("https://example.com", true),
        ("https://EXAMPLE.com:443/team/", true),
        ("https://example.com/team/mcp", true),
        ("https://example.com/te", false),
        ("https://example.com/team/mcp/more", false),
        ("https://example.com:8443/team/mcp", false),
        ("example.com", false),
    ] {
        assert_eq!(covers(resource, &server), is_covered, "{resource}");
    }
}
