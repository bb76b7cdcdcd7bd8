//! The console that `lockgate demo` opens onto.

use lockgate_tests::built;

use super::browser::Browser;
use crate::terminal::Terminal;

#[tokio::test]
async fn the_demos_link_opens_onto_real_calls_on_every_page() {
    let mut demo = Terminal::open(Terminal::command(built("lockgate")).arg("demo"));
    demo.read_until("[Y/n]").await;
    demo.press("y\n").await;
    let said = demo.read_until("Ctrl-C").await;
    let link = said.split_whitespace().find(|word| word.contains("/sign-in#")).unwrap();

    let mut visitor = Browser::at(link.split_once("/sign-in").unwrap().0);
    visitor.open(link).await.click("Continue").await.see("wants to call shop/refund").await;
    for (page, text) in [
        ("Grants", "billing-bot"),
        ("Overview", "18,900"),
        ("Runs", "untrusted"),
        ("Tasks", "shop/send_email"),
        ("Servers", "every customer's address"),
        ("Policy", "orders are kept"),
        ("Audit", "shop/delete_order"),
        ("Keys", "support-bot"),
        ("Connect", "mcpServers"),
    ] {
        visitor.click(page).await.see(text).await;
    }
}
