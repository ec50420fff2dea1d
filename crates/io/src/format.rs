//! The list of formats.

use std::sync::Arc;

use pilaster_data::source::Writer;
use pilaster_data::{Result, Schema};

use crate::arrow::{self, ArrowFile};
use crate::options::{NoOptions, Options};
use crate::parquet::{self, ParquetFile};
use crate::reader::Reader;
use crate::text::Packing;
use crate::{Access, Destination, Input};
use crate::{json, typed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Csv,
    /// An array, or one value a line.
    Json,
    Parquet,
    Arrow,
}

impl Format {
    /// The format that a file's ending names, before any `.gz` or `.zst`.
    pub fn from_name(name: &str) -> Option<Format> {
        Some(match ending(name).as_str() {
            "csv" | "tsv" | "tab" | "psv" | "txt" => Format::Csv,
            "json" | "jsonl" | "ndjson" => Format::Json,
            "parquet" | "parq" | "pq" => Format::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Format::Arrow,
            _ => return None,
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Format::Csv => "CSV",
            Format::Json => "JSON",
            Format::Parquet => "Parquet",
            Format::Arrow => "Arrow",
        }
    }

    pub(crate) fn reader(self, inputs: Vec<Input>, options: Options) -> Result<Arc<dyn Reader>> {
        match self {
            Format::Csv => crate::csv::open(inputs, options.finish()?),
            Format::Json => json::reader(inputs, options.finish()?),
            Format::Parquet => options.finish().and_then(|NoOptions {}| typed::reader(inputs, ParquetFile::open)),
            Format::Arrow => options.finish().and_then(|NoOptions {}| typed::reader(inputs, ArrowFile::open)),
        }
    }

    pub(crate) fn writer(
        self,
        schema: &Schema,
        destination: &Destination,
        mut options: Options,
        access: Access,
    ) -> Result<Box<dyn Writer>> {
        match (self, destination.path().map(ending).as_deref()) {
            (Format::Csv, Some("tsv" | "tab")) => options.suggest("delimiter", "\t"),
            (Format::Csv, Some("psv")) => options.suggest("delimiter", "|"),
            (Format::Json, Some("jsonl" | "ndjson")) => options.suggest("lines", true),
            (Format::Arrow, Some(ending)) => options.suggest("file", ending != "arrows"),
            _ => {}
        }
        let output = || destination.open(access);
        match self {
            Format::Csv => crate::csv::writer(schema, &options.finish()?, output),
            Format::Json => options.finish().and_then(|options| json::writer(schema, output()?, &options)),
            Format::Parquet => parquet::writer(schema, destination, &options.finish()?, access),
            Format::Arrow => options.finish().and_then(|options| arrow::writer(schema, output()?, &options)),
        }
    }
}

fn ending(name: &str) -> String {
    Packing::split_name(name).1.rsplit_once('.').map_or(String::new(), |(_, ending)| ending.to_ascii_lowercase())
}
