//! The stateless dbso worker.
