//! Where bytes come from, and how they become UTF-8 text.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::DataError;
use dbso_common::text::printable;

pub(super) type Stream = Box<dyn Read + Send>;
pub(super) type Batches = Box<dyn RecordBatchReader + Send>;

/// Where a table comes from, with the name that messages give it.
pub struct Input {
    pub(super) name: String,
    origin: Origin,
}

enum Origin {
    File(File),
    Folder(PathBuf),
    Stream(Stream),
    Batches(Batches),
}

/// What an input turns out to hold.
pub(super) enum Content {
    Text(Stream),
    Parquet(File),
    Folder(PathBuf),
    Batches(Batches),
}

impl Input {
    /// Opens a file, a folder of Parquet parts, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, DataError> {
        if path == Path::new("-") {
            return Ok(Self::stream("standard input", io::stdin()));
        }
        let name = printable(&path.to_string_lossy()).into_owned();
        if path.is_dir() {
            return Ok(Self { name, origin: Origin::Folder(path.to_owned()) });
        }
        match File::open(path) {
            Ok(file) => Ok(Self { name, origin: Origin::File(file) }),
            Err(error) => Err(DataError(format!("cannot open {name}: {error}"))),
        }
    }

    pub fn stream(name: &str, bytes: impl Read + Send + 'static) -> Self {
        Self { name: printable(name).into_owned(), origin: Origin::Stream(Box::new(bytes)) }
    }

    /// A table in memory, as a stream of Arrow record batches.
    pub fn batches(name: &str, batches: impl RecordBatchReader + Send + 'static) -> Self {
        let origin = Origin::Batches(Box::new(batches));
        Self { name: printable(name).into_owned(), origin }
    }

    /// Whether all of it is there already, unlike a pipe or a followed file.
    pub(super) fn is_stored(&self) -> bool {
        matches!(&self.origin, Origin::File(file) if file.metadata().is_ok_and(|m| m.is_file()))
    }

    /// Tells the content by its first bytes, so that a file's name does not matter.
    pub(super) fn content(mut self) -> Result<Content, DataError> {
        let mut magic = Vec::new();
        let bytes: &mut dyn Read = match &mut self.origin {
            Origin::File(file) => file,
            Origin::Stream(stream) => stream,
            Origin::Batches(_) | Origin::Folder(_) => &mut io::empty(),
        };
        let failed = |cause: &str| DataError::in_file(&self.name, cause);
        bytes.take(5).read_to_end(&mut magic).map_err(|error| failed(&error.to_string()))?;
        // A header may start with a column named PAR1, but Parquet goes on in binary.
        let is_parquet = matches!(magic[..], [b'P', b'A', b'R', b'1', 0x15..0x20]);
        let rest: Stream = match self.origin {
            Origin::Folder(path) => return Ok(Content::Folder(path)),
            Origin::Batches(batches) => return Ok(Content::Batches(batches)),
            Origin::File(file) if is_parquet => return Ok(Content::Parquet(file)),
            Origin::Stream(_) if is_parquet => {
                return Err(failed("Parquet cannot be read as a stream; give the file's path"));
            }
            Origin::File(file) => Box::new(file),
            Origin::Stream(stream) => stream,
        };
        let is_gzip = magic.starts_with(&[0x1f, 0x8b]);
        let mut bytes: Stream = Box::new(Cursor::new(magic).chain(rest));
        if is_gzip {
            bytes = Box::new(Gzip(MultiGzDecoder::new(bytes)));
        }
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Content::Text(Box::new(text)))
    }
}

/// Says that an error comes from gzip, whose own messages do not.
struct Gzip(MultiGzDecoder<Stream>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let message = format!("the gzip data is truncated or damaged ({error})");
            io::Error::new(error.kind(), message)
        })
    }
}
