//! Lining things up.

use super::{Line, dim, say};

/// Something that is listed in a table.
pub(crate) trait Row {
    const HEADINGS: &[&str];

    /// One for each heading.
    fn cells(&self) -> Vec<Line>;
}

pub(crate) fn table<T: Row>(items: &[T]) {
    let headings = T::HEADINGS.iter().map(dim).collect();
    columns(&[headings].into_iter().chain(items.iter().map(T::cells)).collect::<Vec<_>>());
}

/// Prints names beside their values, leaving out those that have none.
pub(crate) fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Line)>) {
    let present = fields.into_iter().filter(|(_, value)| value.width > 0);
    columns(
        &present.map(|(name, value)| vec![dim(format!("  {name}")), value]).collect::<Vec<_>>(),
    );
}

/// Prints rows with their cells lined up.
pub(crate) fn columns(rows: &[Vec<Line>]) {
    let widest =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &Line| it.width).max();
    let widths: Vec<_> = (0..).map_while(widest).collect();
    for row in rows {
        let (mut line, mut start) = (Line::default(), 0);
        for (cell, width) in row.iter().zip(&widths) {
            if cell.width > 0 {
                let gap = " ".repeat(start - line.width);
                line = line + gap + cell.clone();
            }
            start += width + 2;
        }
        say(line);
    }
}
