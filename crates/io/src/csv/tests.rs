//! Seeded property tests: rows against the `csv` crate wherever chunks are cut, and quick parsers against general ones.

use std::sync::Arc;

use pilaster_compute::value::{parse_bool, parse_date, parse_moment};
use pilaster_data::{Buf, TimeUnit, View};

use super::chunks::Chunks;
use super::file::{CsvFile, END_MARGIN, MARGIN};
use super::number::{COMMA, POINT};
use super::options::{OnBadRow, ReadOptions};
use super::rows::{Oddity, Rows};
use super::{quick, short};
use crate::input::Input;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..self.below(most + 1)).map(|_| self.pick(pieces)).collect()
    }
}

fn file(text: &str, width: usize, options: ReadOptions) -> Arc<CsvFile> {
    Arc::new(CsvFile {
        header: Default::default(),
        input: Input::from_bytes("test", Buf::copied(text.as_bytes()).unwrap().into()),
        dialect: ReadOptions { delimiter: Some(Some(',')), ..options.clone() }.dialect().unwrap(),
        body: 0..text.len() as u64,
        width,
        trailing_separator: false,
        keep_empty_rows: options.keep_empty_rows,
        on_bad_row: options.on_bad_row,
    })
}

type Contents = (Vec<Vec<String>>, Vec<(u64, Oddity)>);

fn contents(parts: impl Iterator<Item = Rows>, width: usize) -> Contents {
    let mut all = Contents::default();
    for rows in parts {
        let columns: Vec<Vec<_>> = (0..width).map(|column| rows.cells(column).unwrap().bounds().collect()).collect();
        let cell = |row: usize, column: usize| {
            let (start, end) = columns[column][row];
            let text = str::from_utf8(&rows.bytes[start..end]).unwrap();
            if rows.has_escapes && rows.bounds(row, column).1 { text.replace("\"\"", "\"") } else { text.into() }
        };
        all.0.extend((0..rows.len).map(|row| (0..width).map(|column| cell(row, column)).collect::<Vec<_>>()));
        all.1.extend(rows.oddities.iter());
    }
    all
}

/// Two threads take the chunks in a shuffled order.
fn read_in_chunks(file: &Arc<CsvFile>, size: usize, random: &mut Random) -> Contents {
    let chunks = Chunks::new(file.clone(), size as u64);
    let mut order: Vec<usize> = (0..chunks.count()).collect();
    (0..order.len()).for_each(|at| order.swap(at, at - random.below(at.min(5) + 1)));
    let read = |first: usize| order.iter().skip(first).step_by(2).map(|&at| (at, chunks.rows(at).unwrap())).collect();
    let mut parts: Vec<(usize, Rows)> = std::thread::scope(|scope| {
        let other = scope.spawn(|| read(1));
        let mut parts: Vec<_> = read(0);
        parts.extend(other.join().unwrap());
        parts
    });
    parts.sort_by_key(|&(at, _)| at);
    contents(parts.into_iter().map(|(_, rows)| rows), file.width)
}

#[test]
fn rows_agree_with_the_csv_crate_at_any_chunk_size() {
    for seed in 0..300 {
        let random = &mut Random(seed);
        let width = 2 + random.below(4);
        let ends = [&["\n"][..], &["\r\n"], &["\r"], &["\n", "\r\n", "\r", "\n\n"]][random.below(4)];
        let (kinds, longest) = (1 + random.below(4), [3, 10, 90][random.below(3)]);
        let mut text = String::new();
        for _ in 0..random.below(25) {
            let fields = (0..width).map(|_| match random.below(kinds) {
                0 => random.text(&["a", "7", "é", " "], longest),
                1 => format!("\"{}\"", random.text(&["a", ",", "\n", "\r\n", "\"\"", "x,y\n"], longest)),
                2 => format!("5{}", random.text(&["\"", "a"], 3)),
                _ => format!("\"a,\"\"\"b{}", random.text(&["\"", "a"], 3)),
            });
            text += &fields.collect::<Vec<_>>().join(",");
            text += random.pick(ends);
        }
        let text = if random.below(2) == 0 { text.trim_end_matches(['\r', '\n']) } else { &text };
        let oracle = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
        let expected: Vec<Vec<String>> = oracle.into_deserialize().map(Result::unwrap).collect();
        let file = file(text, width, ReadOptions { trim: Some(false), keep_empty_rows: true, ..Default::default() });
        for size in [1 + text.len() / 200 + random.below(8), 1 + random.below(300), 1 << 20] {
            assert_eq!(read_in_chunks(&file, size, random).0, expected, "seed {seed}, size {size}: {text:?}");
        }
    }
}

#[test]
fn malformed_text_reads_alike_wherever_it_is_cut() {
    for seed in 0..400 {
        let random = &mut Random(seed);
        let text = random.text(&["a", "a,b\n", ",", "\"", "\"q\"", "\n", "\r", "\r\n", " ", "#"], 60);
        let on_bad_row = [OnBadRow::Skip, OnBadRow::Pad][random.below(2)];
        let comment = (seed % 2 == 0).then(|| "#".into());
        let file = file(&text, 1 + random.below(3), ReadOptions { on_bad_row, comment, ..Default::default() });
        let whole = contents(file.rows_from(file.body.clone()).into_iter(), file.width);
        for size in [1, 2 + random.below(30)] {
            assert_eq!(read_in_chunks(&file, size, random), whole, "seed {seed}, size {size}: {text:?}");
        }
    }
}

#[test]
fn quick_parsers_agree_with_the_general_ones() {
    let (random, mut plain, mut accepted) = (&mut Random(1), Vec::new(), [0; 7]);
    for _ in 0..20_000 {
        let mut cell = match random.below(4) {
            0 => random.text(&["0", "1", "9", "37", "4096", "-", ".", ",", "e"], 9),
            1 => random.text(&["0", "5", "92", "233"], 10),
            2 => random.text(&["true", "FALSE", "e"], 2),
            _ => [
                random.pick(&["2024-02-29", "2023-02-29", "1969-12-31", "0001-13-01"]),
                random.pick(&["", "T23:59:59", " 00:00:00", " 12:60:00"]),
                random.pick(&["", "", ".5", ".123456", ".123456789", "."]),
                random.pick(&["", "", "Z", "+05:30", "-08"]),
            ]
            .concat(),
        }
        .into_bytes();
        if random.below(5) == 0 && !cell.is_empty() {
            let at = random.below(cell.len());
            cell[at] = b"/:0a -"[random.below(6)];
        }
        let bytes = [&[0; MARGIN][..], &cell, b";12345678", &[0; END_MARGIN]].concat();
        let (start, end, shown) = (MARGIN, MARGIN + cell.len(), String::from_utf8_lossy(&cell));
        let mut check = |parser: usize, agrees: Option<bool>| {
            assert_ne!(agrees, Some(false), "parser {parser} on {shown:?}");
            accepted[parser] += usize::from(agrees.is_some());
        };
        for notation in [POINT, COMMA] {
            let is_number = notation.respell(&cell, &mut plain).is_some_and(|shape| !shape.is_code);
            let text = if is_number { str::from_utf8(&plain).unwrap() } else { "" };
            check(0, quick::integer(&bytes, start, end).map(|value| text.parse() == Ok(value)));
            check(1, quick::float(&bytes, start, end, notation.decimal).map(|value| text.parse() == Ok(value)));
            let (mut integers, mut floats) = ([0; short::RUN], [0.0; short::RUN]);
            let is_read = short::integers(&bytes, [(start, end)].into_iter(), &mut integers)[0] == 1;
            check(5, is_read.then(|| text.parse() == Ok(integers[0])));
            let is_read = short::floats(&bytes, [(start, end)].into_iter(), &mut floats, notation.decimal)[0] == 1;
            check(6, is_read.then(|| text.parse() == Ok(floats[0])));
        }
        check(2, quick::boolean(&bytes, start, end).map(|value| parse_bool(&cell) == Some(value == 1)));
        check(3, quick::date(&bytes, start, end).map(|days| parse_date(&cell) == Some(days)));
        for unit in [TimeUnit::Micro, TimeUnit::Nano] {
            let expected = parse_moment(&cell).and_then(|moment| moment.timestamp(unit));
            check(4, quick::timestamp(&bytes, start, end, unit, true).map(|value| expected == Some(value)));
        }
        assert_eq!(quick::view(&bytes, start, end), View::new(&cell, 0, start as u32));
    }
    assert!(accepted.iter().all(|&count| count > 50), "{accepted:?}");
}
