//! Reading, labelling, splitting and encoding, through the public interface.

mod consistency;
mod exports;
mod folders;
mod formats;
mod labels;
mod layouts;
mod leaks;
mod limits;
mod memory;
mod parquet_files;
mod properties;
mod selecting;
mod splitting;
mod spreadsheets;
mod support;
mod values;
mod wild_cells;
