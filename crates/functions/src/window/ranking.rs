//! Functions of a row's place in its partition.

use std::ops::Range;

use pilaster_data::function::{Argument, Bind, BoundWindow, Function, Ranking, WindowRows};
use pilaster_data::{Buf, Column, DType, Native, Result, bail};

use super::{expect_integer, map_rows, plain, runs};

pub const ROW_NUMBER: Function = Function {
    name: "rowNumber",
    sql_names: &["row_number"],
    parameters: &[],
    summary: "The row's number in its partition, from 1.",
    bind: Bind::Window(|_| {
        Ok(BoundWindow { ranking: Some(Ranking::RowNumber), ..plain("rowNumber", vec![], DType::I64, row_numbers) })
    }),
};

pub const RANK: Function = Function {
    name: "rank",
    sql_names: &["rank"],
    parameters: &[],
    summary: "The row number of the first row that ties with this one.",
    bind: Bind::Window(|_| {
        Ok(of_peers("rank", DType::I64, Some(Ranking::Rank), |peers| i64::from(peers.rows.start) + 1))
    }),
};

pub const DENSE_RANK: Function = Function {
    name: "denseRank",
    sql_names: &["dense_rank", "rank_dense"],
    parameters: &[],
    summary: "The rank without gaps: rows that tie count once.",
    bind: Bind::Window(|_| Ok(of_peers("denseRank", DType::I64, Some(Ranking::DenseRank), |peers| peers.number))),
};

pub const PERCENT_RANK: Function = Function {
    name: "percentRank",
    sql_names: &["percent_rank"],
    parameters: &[],
    summary: "The share of the partition's other rows that come before this one and its ties.",
    bind: Bind::Window(|_| {
        Ok(of_peers("percentRank", DType::F64, None, |peers| {
            f64::from(peers.rows.start) / f64::from((peers.partition_len - 1).max(1))
        }))
    }),
};

pub const CUME_DIST: Function = Function {
    name: "cumeDist",
    sql_names: &["cume_dist"],
    parameters: &[],
    summary: "The share of the partition's rows that come before this one or tie with it.",
    bind: Bind::Window(|_| {
        Ok(of_peers("cumeDist", DType::F64, None, |peers| f64::from(peers.rows.end) / f64::from(peers.partition_len)))
    }),
};

pub const NTILE: Function = Function {
    name: "ntile",
    sql_names: &["ntile"],
    parameters: &["buckets"],
    summary: "The row's bucket, from 1, when the partition is cut into buckets as equal as can be, the larger first.",
    bind: Bind::Window(bind_ntile),
};

fn row_numbers(rows: &WindowRows) -> Result<Column> {
    Ok(Column::new(DType::I64, map_rows(rows, |row, partition| i64::from(row - partition.start) + 1)?))
}

/// A run of rows that tie.
struct Peers {
    /// Counted from the start of the partition.
    rows: Range<u32>,
    /// Which run of the partition this is, from 1.
    number: i64,
    partition_len: u32,
}

fn of_peers<T: Native>(
    name: &'static str,
    output: DType,
    ranking: Option<Ranking>,
    value: impl Fn(Peers) -> T + Send + Sync + 'static,
) -> BoundWindow {
    let dtype = output.clone();
    let kernel = move |rows: &WindowRows| {
        let mut results = Buf::<T>::for_overwrite(rows.wanted.len())?;
        let mut all_peers = runs(rows.peers, &rows.wanted).peekable();
        // Only the first partition can have begun before the wanted rows.
        let mut first = rows.peers.partition_point(|&start| {
            runs(rows.partitions, &rows.wanted).next().is_some_and(|(_, partition, _)| start < partition.start)
        });
        for (_, partition, _) in runs(rows.partitions, &rows.wanted) {
            let mut next = first;
            while let Some((index, run, wanted)) = all_peers.next_if(|(_, run, _)| run.start < partition.end) {
                let within = run.start - partition.start..run.end - partition.start;
                let peers =
                    Peers { rows: within, number: (index - first) as i64 + 1, partition_len: partition.len() as u32 };
                results[wanted.start as usize - rows.wanted.start..][..wanted.len()].fill(value(peers));
                next = index + 1;
            }
            first = next;
        }
        Ok(Column::new(dtype.clone(), results))
    };
    BoundWindow { needs_peers: true, ranking, ..plain(name, vec![], output, kernel) }
}

fn bind_ntile(arguments: &[Argument]) -> Result<BoundWindow> {
    let inputs = vec![expect_integer("ntile", "number of buckets", &arguments[0])?];
    Ok(plain("ntile", inputs, DType::I64, |rows| {
        let argument = &rows.arguments[0];
        let counts = argument.values::<i64>();
        if let Some(row) = rows.wanted.clone().find(|&row| counts[row] <= 0 && argument.is_valid(row)) {
            bail!(BadInput, "ntile needs at least one bucket, not {}", counts[row]);
        }
        let results = map_rows(rows, |row, partition| {
            let (place, len) = (row - partition.start, partition.len() as u32);
            let buckets = counts[row as usize].clamp(1, len.into()) as u32;
            let (size, larger) = (len / buckets, len % buckets);
            let bucket = if place < larger * size + larger { place / (size + 1) } else { (place - larger) / size };
            i64::from(bucket) + 1
        })?;
        Ok(Column::new(DType::I64, results).with_validity(argument.slice(rows.wanted.clone()).validity().cloned()))
    }))
}
