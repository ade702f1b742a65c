//! Text with a separator between its cells, such as CSV. The rows of ARFF and of Zeek's logs are
//! split in the same way.

pub(super) mod asides;
pub(super) mod decimal_mark;
pub(super) mod sniff;
mod split;

pub(super) use split::split;
