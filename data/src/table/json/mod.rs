//! JSON: one object a line, or the objects of an array or of an indented document.

pub(super) mod document;
mod shortcut;
mod split;

pub(super) use split::{header, split};
