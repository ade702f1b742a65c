//! Tables of typed columns: Arrow record batches in memory, Parquet files and folders of them.

pub(super) mod batches;
pub(super) mod folder;
pub(super) mod parquet;
pub(super) mod values;
