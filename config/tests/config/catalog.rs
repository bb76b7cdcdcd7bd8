use crate::parse;

const SERVER: &str = "servers.crm.command = 'x'\n";

#[test]
fn a_set_or_an_override_that_cannot_work_is_refused_with_its_cause() {
    for (toml, cause) in [
        ("toolsets.crm.tools = ['*']", "a server is at /mcp/crm already"),
        ("toolsets.'my set'.tools = ['*']", "try `my-set`"),
        ("toolsets.a.search = true", "a set needs `tools`"),
        ("toolsets.a.tools = ['crm__find']", "SERVER/TOOL"),
        ("toolsets.a.tools = ['cmr/*']", "did you mean `crm`?"),
        ("servers.crm.tools.a.name = 'file a bug'", "ASCII letters"),
        ("servers.crm.tools.a.name = 'lockgate__wait'", "the gateway's own"),
        ("servers.crm.tools = { a.name = 'c', b.name = 'c' }", "has that name"),
        ("servers.crm.tools = { a.name = 'b', b.read_only = true }", "has that name"),
        ("servers.crm.tools.a = { fixed.x = 1, from_caller.x = 'user' }", "in `fixed` too"),
        ("servers.crm.tools.a.fixed.x = [nan]", "JSON has no"),
        ("servers.crm.tools.a = { read_only = true, destructive = true }", "destroys nothing"),
    ] {
        let faults = parse(&format!("{SERVER}{toml}")).unwrap_err().to_string();
        assert!(faults.contains(cause), "{toml}: {faults}");
    }
}

#[test]
fn a_set_may_name_a_server_that_is_disabled() {
    let set = "servers.crm.disabled = true\ntoolsets.a.tools = ['crm/*', '*/get_*']";
    let config = parse(&format!("{SERVER}{set}")).unwrap();
    assert!(config.tool_sets["a"].holds("other", "get_a/b"));
    assert!(!config.tool_sets["a"].holds("other", "set_a"));
}

#[test]
fn two_tools_can_swap_names() {
    let config = parse(&format!("{SERVER}servers.crm.tools = {{ a.name = 'b', b.name = 'a' }}"));
    let server = &config.unwrap().servers[0];
    assert_eq!([server.offered_name("a"), server.real_name("a")], ["b", "b"]);
    assert!(server.offers("a") && server.offers("b"));
}
