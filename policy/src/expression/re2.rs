//! CEL's patterns are RE2's, whose `\d`, `\w`, `\s` and `\b` know only ASCII. The engine's know Unicode.

use std::convert::Infallible;

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSetItem, Span, Visitor,
};

/// A pattern that is not valid stays as it is, for the engine to say why.
pub(super) fn as_in_re2(pattern: &str) -> String {
    let Ok(tree) = Parser::new().parse(pattern) else { return pattern.to_owned() };
    let Ok(rewritten) = ast::visit(&tree, Rewriter { pattern, done: 0, out: String::new() });
    rewritten
}

struct Rewriter<'a> {
    pattern: &'a str,
    /// How many bytes of the pattern `out` stands for.
    done: usize,
    out: String,
}

impl Rewriter<'_> {
    fn replace(&mut self, span: Span, replacement: &str) {
        self.out += self.pattern.get(self.done..span.start.offset).unwrap_or_default();
        self.out += replacement;
        self.done = span.end.offset;
    }

    fn class(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        let not = if class.negated { "^" } else { "" };
        self.replace(class.span, &format!("[{not}{members}]"));
    }
}

impl Visitor for Rewriter<'_> {
    type Output = String;
    type Err = Infallible;

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        match node {
            Ast::ClassPerl(class) => self.class(class),
            Ast::Assertion(it) if it.kind == AssertionKind::WordBoundary => {
                self.replace(it.span, r"(?-u:\b)");
            }
            Ast::Assertion(it) if it.kind == AssertionKind::NotWordBoundary => {
                self.replace(it.span, r"(?-u:\B)");
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.class(class);
        }
        Ok(())
    }

    fn finish(self) -> Result<String, Infallible> {
        Ok(self.out + self.pattern.get(self.done..).unwrap_or_default())
    }
}
