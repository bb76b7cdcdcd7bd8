//! The examples of the RFCs.

use lockgate_net::oauth::{basic_authorization, pkce_challenge};

#[test]
fn a_challenge_is_that_of_rfc_7636_appendix_b() {
    let [challenge, method] = pkce_challenge("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
    assert_eq!(challenge, ("code_challenge", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM".into()));
    assert_eq!(method, ("code_challenge_method", "S256".into()));
}

#[test]
fn a_colon_in_a_clients_id_is_not_taken_for_the_separator() {
    // That is `a%3Ab:c+d`.
    assert_eq!(basic_authorization("a:b", "c d"), "Basic YSUzQWI6Yytk");
}
