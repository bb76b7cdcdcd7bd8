//! The count of a body's shape: it knows a batch's size, and weighs at least what parsing holds.

use bytes::Bytes;
use lockgate_wire::{Body, Shape};

use super::Verdict;
use crate::memory;
use crate::tree::Tree;

pub(super) fn check(input: &[u8]) -> Verdict {
    let shape = memory::within(0, || Shape::of(input));
    assert!(shape.weight >= input.len());
    let Some(tree) = Tree::read(input) else { return Verdict::Refused };
    let messages = match &tree {
        Tree::Array(members) => members.len().max(1),
        _ => 1,
    };
    assert_eq!(shape.messages, messages);
    assert_eq!(shape.has_breaks, input.trim_ascii().iter().any(|byte| b"\r\n".contains(byte)));

    // A list or a table that grows holds up to twice what it needs, and its old room while it moves.
    let body = Bytes::copy_from_slice(input);
    memory::within(3 * shape.weight, || Body::from_client(body).is_ok()).into()
}
