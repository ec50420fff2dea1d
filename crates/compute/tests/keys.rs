//! Grouping, sorting and concatenation of random columns, against plain Rust over single values.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use pilaster_compute::concat::{compact, concat};
use pilaster_compute::groups::{Finder, Grouper};
use pilaster_compute::hash::hash_rows;
use pilaster_compute::order::{OrderKey, sorted_rows};
use pilaster_compute::select::{NO_ROW, take};
use pilaster_data::{Buf, Column, DType, Dictionary, Field, Heap, Scalar, TextHeap};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn dtype(&mut self) -> DType {
        let wide = DType::Decimal { precision: 30, scale: 2 };
        let list = DType::List(Arc::new(DType::String));
        let record = DType::Struct([Field::new("a", DType::I32)].into());
        let numbers = [DType::I8, DType::I32, DType::U32, DType::I64, DType::U64, DType::F64, wide];
        self.pick(&[&numbers[..], &[DType::String, DType::String, DType::String, list, record]].concat())
    }

    fn value(&mut self, dtype: &DType, spread: usize) -> Scalar {
        let small = self.below(spread) as i128;
        let mut integer = |min: i128, max: i128| {
            let far = spread > 100 && self.below(50) == 0;
            Scalar::Int(if far { self.pick(&[min + small % 3, max - small % 3]) } else { (small - 7).clamp(min, max) })
        };
        match dtype {
            DType::I8 => integer(-128, 127),
            DType::I32 => integer(i32::MIN.into(), i32::MAX.into()),
            DType::U32 => integer(0, u32::MAX.into()),
            DType::I64 => integer(i64::MIN.into(), i64::MAX.into()),
            DType::U64 => integer(0, u64::MAX.into()),
            DType::Decimal { .. } => integer(-(10_i128.pow(29)), 10_i128.pow(29)),
            DType::F64 => {
                Scalar::Float(self.pick(&[f64::NAN, -0.0, small as f64 / 4.0, -(small as f64), 1.0 / small as f64]))
            }
            DType::List(item) => Scalar::List((0..self.below(3)).map(|_| self.value(item, 3)).collect()),
            DType::Struct(fields) => Scalar::List([self.value(&fields[0].dtype, spread)].into()),
            _ => Scalar::Text(
                format!("{}{small}", &"é-shared prefix of text"[..[0, 2, 6, 11, 23][small as usize % 5]]).into(),
            ),
        }
    }

    /// Text comes as stored views, as a reader's views, or dictionary-coded with repeated labels.
    fn column(&mut self, dtype: &DType, len: usize) -> Column {
        let (spread, nulls) = (self.pick(&[1, 3, 90, 5000, 1 << 30]), self.pick(&[0, 0, 10, 100]));
        let value = |_| if self.below(100) < nulls { Scalar::Null } else { self.value(dtype, spread) };
        let column = Column::from_scalars(dtype, &(0..len).map(value).collect::<Vec<_>>()).unwrap();
        let Heap::Text(heap) = column.heap() else { return column };
        let recoded = match self.below(3) {
            0 if len > 0 => Column::coded(
                DType::String,
                Buf::collect(0..len as u32).unwrap(),
                Dictionary::new(column.clone(), false),
            )
            .unwrap(),
            1 => {
                let heap = Heap::Text(Arc::new(TextHeap { buffers: heap.buffers.clone(), transient: true }));
                Column::from_parts(DType::String, 16, column.slots().clone(), heap)
            }
            _ => return column,
        };
        recoded.with_validity(column.validity().cloned())
    }
}

/// Values with one zero, so that equal keys are identical.
fn values(column: &Column) -> Vec<Scalar> {
    let canonical = |value| if let Scalar::Float(float) = value { Scalar::Float(float + 0.0) } else { value };
    (0..column.len()).map(|row| canonical(column.scalar_at(row))).collect()
}

fn rows(columns: &[Column]) -> Vec<Vec<Scalar>> {
    let values: Vec<_> = columns.iter().map(values).collect();
    (0..columns[0].len()).map(|row| values.iter().map(|column| column[row].clone()).collect()).collect()
}

fn compare(a: &Scalar, b: &Scalar) -> Ordering {
    match (a, b) {
        (Scalar::Int(a), Scalar::Int(b)) => a.cmp(b),
        (Scalar::Float(a), Scalar::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        (Scalar::Text(a), Scalar::Text(b)) => a.cmp(b),
        (Scalar::List(a), Scalar::List(b)) => a
            .iter()
            .zip(b.iter())
            .map(|(a, b)| compare(a, b))
            .find(|order| order.is_ne())
            .unwrap_or(a.len().cmp(&b.len())),
        _ => unreachable!("nulls are ordered by the caller"),
    }
}

fn block(random: &mut Random, types: &[DType]) -> Vec<Column> {
    let len = random.pick(&[1, 2, 40, 300]);
    types.iter().map(|dtype| random.column(dtype, len)).collect()
}

fn key_types(random: &mut Random) -> Vec<DType> {
    (0..=random.below(3)).map(|_| random.dtype()).collect()
}

#[test]
fn groups_are_numbered_in_order_of_first_sight_and_found_again() {
    for seed in 0..300 {
        let random = &mut Random(seed);
        let types = key_types(random);
        let mut grouper = Grouper::new(types.clone());
        let mut known: HashMap<Vec<Scalar>, (u32, u64)> = HashMap::new();
        for _ in 0..5 {
            let keys = block(random, &types);
            grouper.seal().unwrap();
            let expected: Vec<u32> =
                rows(&keys).iter().map(|row| known.get(row).map_or(NO_ROW, |known| known.0)).collect();
            assert_eq!(grouper.find(&keys, &mut Finder::default()).unwrap()[..], expected, "seed {seed}");
            let (groups, hashes) = (grouper.assign(&keys).unwrap(), hash_rows(&keys).unwrap());
            for (index, row) in rows(&keys).into_iter().enumerate() {
                let next = known.len() as u32;
                assert_eq!(
                    *known.entry(row).or_insert((next, hashes[index])),
                    (groups[index], hashes[index]),
                    "seed {seed}"
                );
            }
            assert_eq!(rows(&grouper.keys(&groups).unwrap()), rows(&keys), "seed {seed}");
        }
    }
}

#[test]
fn sparse_numbers_follow_their_keys_through_renumbering() {
    for seed in 0..300 {
        let random = &mut Random(seed);
        let types = key_types(random);
        let mut grouper = Grouper::new(types.clone()).expecting(random.pick(&[0, 10_000]));
        let mut known: HashMap<Vec<Scalar>, u32> = HashMap::new();
        for _ in 0..6 {
            let keys = block(random, &types);
            let (groups, renumbering) =
                grouper.assign_sparse(&keys, &|| Buf::collect(known.values().copied())).unwrap();
            if let Some(renumbering) = renumbering {
                let moved: HashMap<u32, u32> =
                    renumbering.old.iter().copied().zip(renumbering.new.iter().copied()).collect();
                known.values_mut().for_each(|group| *group = moved[group]);
            }
            for (row, &group) in rows(&keys).into_iter().zip(groups.iter()) {
                assert!((group as usize) < grouper.len());
                assert_eq!(*known.entry(row).or_insert(group), group, "seed {seed}");
            }
            let (expected, groups): (Vec<_>, Vec<_>) = known.iter().map(|(row, &group)| (row.clone(), group)).unzip();
            assert_eq!(rows(&grouper.keys(&groups).unwrap()), expected, "seed {seed}");
        }
    }
}

#[test]
fn sorting_is_stable_and_orders_every_type() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let len = random.pick(&[0, 5, 70, 3000]);
        let key = |dtype: &DType| OrderKey {
            column: random.column(dtype, len),
            descending: random.below(2) == 0,
            nulls_first: random.below(2) == 0,
        };
        let keys: Vec<OrderKey> = key_types(&mut Random(seed + 999)).iter().map(key).collect();
        let rows = rows(&keys.iter().map(|key| key.column.clone()).collect::<Vec<_>>());
        let by_key = |key: &OrderKey, a: &Scalar, b: &Scalar| match (a.is_null(), b.is_null()) {
            (false, false) if key.descending => compare(b, a),
            (false, false) => compare(a, b),
            (a, b) if key.nulls_first => b.cmp(&a),
            (a, b) => a.cmp(&b),
        };
        let mut expected: Vec<u32> = (0..len as u32).collect();
        expected.sort_by(|&a, &b| {
            let orders =
                keys.iter().zip(&rows[a as usize]).zip(&rows[b as usize]).map(|((key, a), b)| by_key(key, a, b));
            orders.fold(Ordering::Equal, Ordering::then)
        });
        assert_eq!(sorted_rows(&keys, len).unwrap()[..], expected, "seed {seed}");
    }
}

#[test]
fn concatenation_and_compaction_keep_every_value() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let dtype = random.dtype();
        let sizes: &[usize] = if seed % 10 == 0 { &[9000] } else { &[0, 1, 30, 400] };
        let lens: Vec<usize> = (0..=random.below(6)).map(|_| random.pick(sizes)).collect();
        let pieces: Vec<Column> = lens.into_iter().map(|len| random.column(&dtype, len)).collect();
        let whole = concat(&pieces).unwrap();
        assert_eq!(values(&whole), pieces.iter().flat_map(values).collect::<Vec<_>>(), "seed {seed}");
        let few = take(&whole, &(0..whole.len() as u32).step_by(37).collect::<Vec<_>>()).unwrap();
        assert_eq!(values(&compact(&few).unwrap()), values(&few), "seed {seed}");
    }
}
