//! The dbso coordinator: the search, its scheduler and its run store.
