//! Distances between vectors.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use pilaster_compute::simd::{level, prefetch};
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Heap, Result, Span, bail};

use super::nested::item_type;
use crate::binding::{Properties, bound, functions};
use crate::kernel::{row_mask, rows, values};

functions! {
    "cosineSimilarity" ("a", "b") ["cosine_similarity", "array_cosine_similarity", "list_cosine_similarity"]
        "The cosine of the angle between two vectors; NaN if either is all zeros." => |a| bind(a, Metric::Cosine);
    "cosineDistance" ("a", "b") ["cosine_distance", "array_cosine_distance", "list_cosine_distance"]
        "One minus `cosineSimilarity`." => |a| bind(a, Metric::CosineDistance);
    "dot" ("a", "b") ["dot", "array_inner_product", "array_dot_product", "list_inner_product", "list_dot_product"]
        "The dot product of two vectors." => |a| bind(a, Metric::Dot);
    "euclideanDistance" ("a", "b") ["euclidean_distance", "array_distance", "list_distance"]
        "The straight-line distance between two vectors." => |a| bind(a, Metric::Euclidean);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Metric {
    Cosine,
    CosineDistance,
    Dot,
    Euclidean,
}

impl Metric {
    #[inline(always)]
    fn of_angle(self, dot: f64, a_squared: f64, b_squared: f64) -> f64 {
        let cosine = (dot / (a_squared * b_squared).sqrt()).clamp(-1.0, 1.0);
        if self == Metric::Cosine { cosine } else { 1.0 - cosine }
    }
}

fn bind(arguments: &[Argument], metric: Metric) -> Result<BoundScalar> {
    for argument in arguments {
        if !item_type(argument.dtype).is_ok_and(|item| item.is_numeric() || item == DType::Null) {
            bail!(Type, "expected a vector or a list of numbers, not {}", argument.dtype);
        }
    }
    match (arguments[0].dtype, arguments[1].dtype) {
        (DType::Vector(a), DType::Vector(b)) if a != b => bail!(Type, "one vector has {a} dimensions, the other {b}"),
        (&DType::Vector(size), _) | (_, &DType::Vector(size)) => {
            bound(vec![DType::Vector(size); 2], DType::F32, move |call| vectors(call, size as usize, metric))
        }
        _ => bound(vec![DType::List(Arc::new(DType::F64)); 2], DType::F64, move |call| lists(call, metric)).fallible(),
    }
}

const LANES: usize = 16;
/// How many floats ahead memory is asked for, since the end of each row stalls the loads.
const AHEAD: usize = 1024;

/// Adds up `N` terms of each pair of floats. The number of partial sums is fixed, so every CPU gives the same result.
#[inline(always)]
fn sums<S: Simd, const N: usize>(
    simd: S,
    a: &[f32],
    b: &[f32],
    terms: impl Fn(f32x16<S>, f32x16<S>) -> [f32x16<S>; N],
) -> [f32; N] {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut totals = [f32x16::splat(simd, 0.0); N];
    let padded = |rest: &[f32]| -> [f32; LANES] { std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0)) };
    if !a_rest.is_empty() {
        totals = terms(f32x16::from_slice(simd, &padded(a_rest)), f32x16::from_slice(simd, &padded(b_rest)));
    }
    for (a, b) in a_runs.iter().zip(b_runs) {
        prefetch(a, AHEAD);
        let terms = terms(f32x16::from_slice(simd, a), f32x16::from_slice(simd, b));
        for at in 0..N {
            totals[at] += terms[at];
        }
    }
    let mut results = [0.0; N];
    for at in 0..N {
        let lanes: [f32; LANES] = totals[at].into();
        let four: [f32; 4] =
            std::array::from_fn(|lane| (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12]));
        results[at] = (four[0] + four[2]) + (four[1] + four[3]);
    }
    results
}

fn vectors(call: &Arguments, size: usize, metric: Metric) -> Result<Column> {
    let mut scores = Buf::<f32>::for_overwrite(call.len)?;
    dispatch!(level(), simd => score(simd, call, size, metric, &mut scores));
    Ok(Column::new(DType::F32, scores))
}

#[inline(always)]
fn score<S: Simd>(simd: S, call: &Arguments, size: usize, metric: Metric, scores: &mut [f32]) {
    // Every metric is symmetric, so a constant goes second and its length is measured once.
    let swap = usize::from(call.columns[0].len() == 1);
    let (left, right) = (call.columns[swap], call.columns[1 - swap]);
    let (left_floats, right_floats) = (left.values::<f32>(), right.values::<f32>());
    let (left_mask, right_mask) = (row_mask(left), row_mask(right));
    let mut b_squared = 0.0;
    for (row, score) in scores.iter_mut().enumerate() {
        let a = &left_floats[(row & left_mask) * size..][..size];
        let b = &right_floats[(row & right_mask) * size..][..size];
        *score = match metric {
            Metric::Dot => sums(
                simd,
                a,
                b,
                #[inline(always)]
                |a, b| [a * b],
            )[0],
            Metric::Euclidean => sums(
                simd,
                a,
                b,
                #[inline(always)]
                |a, b| [(a - b) * (a - b)],
            )[0]
            .sqrt(),
            Metric::Cosine | Metric::CosineDistance => {
                if row & right_mask == row {
                    [b_squared] = sums(
                        simd,
                        b,
                        b,
                        #[inline(always)]
                        |b, _| [b * b],
                    );
                }
                let [dot, a_squared] = sums(
                    simd,
                    a,
                    b,
                    #[inline(always)]
                    |a, b| [a * b, a * a],
                );
                metric.of_angle(dot.into(), a_squared.into(), b_squared.into()) as f32
            }
        };
    }
}

fn lists(call: &Arguments, metric: Metric) -> Result<Column> {
    let [left, right] = [0, 1].map(|index| {
        let Heap::Items(items) = call.columns[index].heap() else { unreachable!("the argument is a list") };
        let (spans, floats, validity) = (values::<Span>(call, index), items.values::<f64>(), items.validity());
        move |row| {
            let range = spans.at(row).range();
            if validity.is_some_and(|validity| validity[range.clone()].contains(&0)) {
                bail!(BadInput, "a list with a null in it is not a vector; filter such rows out");
            }
            Ok(&floats[range])
        }
    });
    rows(call, &DType::F64, |row| {
        let (a, b) = (left(row)?, right(row)?);
        if a.len() != b.len() {
            bail!(BadInput, "one list has {} numbers and the other {}; they must have as many", a.len(), b.len());
        }
        Ok(match metric {
            Metric::Dot => sum_of(a, b, |a, b| a * b),
            Metric::Euclidean => sum_of(a, b, |a, b| (a - b) * (a - b)).sqrt(),
            _ => metric.of_angle(sum_of(a, b, |a, b| a * b), sum_of(a, b, |a, _| a * a), sum_of(a, b, |_, b| b * b)),
        })
    })
}

#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut totals = [0.0; 4];
    for (a, b) in a_runs.iter().zip(b_runs) {
        (0..4).for_each(|lane| totals[lane] += term(a[lane], b[lane]));
    }
    let total = (totals[0] + totals[2]) + (totals[1] + totals[3]);
    a_rest.iter().zip(b_rest).fold(total, |total, (&a, &b)| total + term(a, b))
}
