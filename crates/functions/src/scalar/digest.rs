//! Hashes and digests.

use md5::{Digest, Md5};
use pilaster_compute::hash::hash_rows;
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{Column, DType, Result};
use sha2::Sha256;

use super::text::build::write_hex;
use crate::binding::{Properties, accept, bound, functions, types_of};
use crate::kernel::{check_if_long, full, texts};
use crate::text_kernel::build_text;

functions! {
    "md5" ("text") ["md5"] "The MD5 digest of text or a binary value, in hexadecimal." => digest::<Md5>;
    "sha256" ("text") ["sha256"] "The SHA-256 digest of text or a binary value, in hexadecimal." => digest::<Sha256>;
    "hash" ("x", "...others") ["hash"]
        "A quick `u64` hash of any values, nulls too, for sampling and sharding. It may change between versions."
        => |a| {
            bound(types_of(a), DType::U64, |call| {
                let columns = (0..call.columns.len()).map(|index| full(call, index)).collect::<Result<Vec<_>>>()?;
                Ok(Column::new(DType::U64, hash_rows(&columns)?))
            })
            .sees_nulls()
        };
}

fn digest<D: Digest>(arguments: &[Argument]) -> Result<BoundScalar> {
    let input =
        if *arguments[0].dtype == DType::Binary { DType::Binary } else { accept(&arguments[0], &DType::String)? };
    bound([input], DType::String, |call| {
        let text = texts(call, 0);
        build_text(call, |row, out| {
            check_if_long(text.at(row))?;
            write_hex(&D::digest(text.at(row)), b'a', out)
        })
    })
}
