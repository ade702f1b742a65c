//! The gRPC protocol between a dbso coordinator and its workers.
