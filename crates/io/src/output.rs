//! Where a writer's bytes go: memory, or a temporary file that takes the place of the real one when it is complete.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pilaster_data::{Buf, Buffer, DType, Error, Field, Result, error};
use tempfile::TempPath;

use crate::text::Packing;

pub(crate) const STANDARD_OUTPUT: &str = "/dev/stdout";

enum Sink {
    Memory(Buf<u8>),
    Draft {
        file: File,
        draft: TempPath,
        target: PathBuf,
    },
    /// A pipe or device, which cannot be replaced.
    Direct(Box<dyn Write + Send>),
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::Memory(all) => all.extend_from_slice(bytes).map(|()| bytes.len()).map_err(io::Error::other),
            Sink::Draft { file, .. } => file.write(bytes),
            Sink::Direct(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Sink::Direct(stream) = self { stream.flush() } else { Ok(()) }
    }
}

enum Stream {
    Plain(Sink),
    Gzip(flate2::write::GzEncoder<Sink>),
    Zstd(zstd::Encoder<'static, Sink>),
}

/// Unbuffered, so write large pieces. Dropping it before [`Output::finish`] leaves nothing behind.
pub struct Output {
    name: String,
    stream: Stream,
}

impl Output {
    pub fn memory() -> Output {
        Output { name: "memory".into(), stream: Stream::Plain(Sink::Memory(Buf::default())) }
    }

    /// Packs the bytes if `name` ends in `.gz` or `.zst`.
    pub(crate) fn create(name: &str, path: &Path) -> Result<Output> {
        let stream = open_sink(path).and_then(|sink| {
            Ok(match Packing::split_name(name).0 {
                None => Stream::Plain(sink),
                Some(Packing::Gzip) => Stream::Gzip(flate2::write::GzEncoder::new(sink, flate2::Compression::new(3))),
                Some(Packing::Zstd) => {
                    let mut encoder = zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                    encoder.include_checksum(true)?;
                    Stream::Zstd(encoder)
                }
            })
        });
        Ok(Output { name: name.into(), stream: stream.map_err(|cause| write_error(name, cause))? })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|cause| write_error(&self.name, cause))
    }

    /// Puts the file in its place, or returns the bytes written to memory.
    pub fn finish(self) -> Result<Option<Buffer>> {
        let sink = match self.stream {
            Stream::Plain(sink) => Ok(sink),
            Stream::Gzip(encoder) => encoder.finish(),
            Stream::Zstd(encoder) => encoder.finish(),
        };
        let bytes = sink.and_then(|sink| match sink {
            Sink::Memory(bytes) => Ok(Some(bytes.into())),
            Sink::Draft { draft, target, .. } => draft.persist(target).map(|()| None).map_err(|failure| failure.error),
            Sink::Direct(mut stream) => stream.flush().map(|()| None),
        });
        bytes.map_err(|cause| write_error(&self.name, cause))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.stream {
            Stream::Plain(sink) => sink.write(bytes),
            Stream::Gzip(encoder) => encoder.write(bytes),
            Stream::Zstd(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open_sink(path: &Path) -> io::Result<Sink> {
    if path == Path::new(STANDARD_OUTPUT) {
        return Ok(Sink::Direct(Box::new(io::stdout())));
    }
    let old = path.metadata().ok();
    if let Some(old) = &old {
        // A rename would replace even a file that its user may not write.
        let file = File::options().write(true).open(path)?;
        if !old.is_file() {
            return Ok(Sink::Direct(Box::new(file)));
        }
    }
    let create = |draft: &Path| File::options().write(true).create_new(true).open(draft);
    let (file, draft) = drafts().make_in(path.parent().unwrap_or(path), create)?.into_parts();
    old.as_ref().map(Metadata::permissions).map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    Ok(Sink::Draft { file, draft, target: path.into() })
}

/// Names unfinished output, so that globs pass it over.
pub(crate) fn drafts() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".pilaster-").suffix(".tmp");
    builder
}

pub(crate) fn write_error(name: &str, cause: io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| error!(Io, "cannot write {name}: {cause}"))
}

/// The rows in a writer's part: `most`, or fewer if they are wide, since each thread holds a few parts.
pub fn part_rows(fields: &[Field], most: usize) -> usize {
    const PART_BYTES: usize = 32 << 20;
    fn likely_bytes(dtype: &DType) -> usize {
        match dtype {
            DType::String | DType::Binary => 32,
            DType::List(item) => likely_bytes(item).saturating_add(32),
            DType::Struct(fields) => fields.iter().map(|field| likely_bytes(&field.dtype)).sum(),
            _ => dtype.width(),
        }
    }
    (PART_BYTES / likely_bytes(&DType::Struct(fields.into())).max(1)).max(256).min(most)
}

pub(crate) fn finish_buffered(output: io::BufWriter<Output>) -> Result<Option<Buffer>> {
    let name = output.get_ref().name.clone();
    output.into_inner().map_err(|cause| write_error(&name, cause.into_error()))?.finish()
}
