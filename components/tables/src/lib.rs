//! Tables on disk: the `logger` that writes them, `replay` that reads them, and the summaries that
//! snapshots compare. This is the only crate that uses Polars.

mod arrow;
mod dates;
mod frame;
mod layout;
mod logged;
mod logger;
mod pages;
mod read;
mod replay;
mod summary;
mod writer;

pub use arrow::arrow_stream;
pub use dates::Spelling;
pub use layout::Format;
pub use logged::Logged;
pub use logger::LoggerConfig;
pub use read::read_parquet;
pub use replay::ReplayConfig;
pub use summary::{ColumnSummary, Difference, Summary, Tolerance};
pub use writer::write_parquet;
