//! Shapes in a parsed expression.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

use super::Number;

pub(super) const COMPARISONS: [&str; 6] = ["_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_"];
pub(super) const LOOKUPS: [&str; 3] =
    [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT];

/// The two names in `a.b`, `a.?b`, `a['b']` or `has(a.b)`.
pub(super) fn member(expr: &Expr) -> Option<(&str, &str)> {
    match expr {
        Expr::Select(select) => Some((identifier(&select.operand)?, &select.field)),
        Expr::Call(call) if LOOKUPS.contains(&call.func_name.as_str()) => {
            Some((identifier(call.args.first()?)?, literal(call.args.get(1)?)?))
        }
        _ => None,
    }
}

pub(super) fn identifier(node: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &node.expr { Some(name) } else { None }
}

pub(super) fn literal(node: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text) } else { None }
}

pub(super) fn height(node: &IdedExpr) -> usize {
    let children: Vec<&IdedExpr> = match &node.expr {
        Expr::Select(select) => vec![&select.operand],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_cond, &each.loop_step],
        Expr::Map(map) => {
            let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        _ => Vec::new(),
    };
    1 + children.into_iter().map(height).max().unwrap_or(0)
}

/// CEL would round a large integer in order to compare it with a double such as `1e16`.
pub(super) fn compare_exactly(node: &mut IdedExpr) {
    if let Expr::Literal(LiteralValue::Double(double)) = &node.expr
        && let Number::Int(whole) = Number::from(*double.inner())
    {
        node.expr = Expr::Literal(LiteralValue::Int(whole.into()));
    }
}

pub(super) fn is_not_null(field: Expr) -> Expr {
    let args = [field, Expr::Literal(LiteralValue::Null)].map(|expr| IdedExpr { id: 0, expr });
    Expr::Call(CallExpr {
        func_name: operators::NOT_EQUALS.into(),
        target: None,
        args: args.into(),
    })
}
