//! Detection on a stream of rows.
