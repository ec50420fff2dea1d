//! Distances between vectors.

use std::sync::Arc;

use pilaster_compute::simd::{prefetch, vectorized};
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

/// Enough separate sums to fill the vector units, since float addition is never reordered for us.
const LANES: usize = 32;
const AHEAD: usize = 1024;

#[inline(always)]
fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_runs.iter().zip(b_runs) {
        // The end of each row stalls the loads, so later rows are asked for ahead of time.
        prefetch(a, AHEAD);
        prefetch(a, AHEAD + LANES / 2);
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let eight: [f32; 8] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]));
    a_rest.iter().zip(b_rest).fold(eight.iter().sum(), |total, (&a, &b)| total + term(a, b))
}

fn vectors(call: &Arguments, size: usize, metric: Metric) -> Result<Column> {
    // Every metric is symmetric, so a constant goes second and its length is measured once.
    let swap = usize::from(call.columns[0].len() == 1);
    let (left, right) = (call.columns[swap], call.columns[1 - swap]);
    let (left_floats, right_floats) = (left.values::<f32>(), right.values::<f32>());
    let (left_mask, right_mask) = (row_mask(left), row_mask(right));
    let mut scores = Buf::<f32>::for_overwrite(call.len)?;
    vectorized(
        #[inline(always)]
        || {
            let mut b_squared = 0.0;
            for (row, score) in scores.iter_mut().enumerate() {
                let a = &left_floats[(row & left_mask) * size..][..size];
                let b = &right_floats[(row & right_mask) * size..][..size];
                *score = match metric {
                    Metric::Dot => sum(a, b, |a, b| a * b),
                    Metric::Euclidean => sum(a, b, |a, b| (a - b) * (a - b)).sqrt(),
                    Metric::Cosine | Metric::CosineDistance => {
                        if row & right_mask == row {
                            b_squared = sum(b, b, |b, _| b * b);
                        }
                        let (dot, a_squared) = (sum(a, b, |a, b| a * b), sum(a, a, |a, _| a * a));
                        metric.of_angle(dot.into(), a_squared.into(), b_squared.into()) as f32
                    }
                };
            }
        },
    );
    Ok(Column::new(DType::F32, scores))
}

fn lists(call: &Arguments, metric: Metric) -> Result<Column> {
    let numbers = |index: usize, row| {
        let Heap::Items(items) = call.columns[index].heap() else { unreachable!("the argument is a list") };
        let range = values::<Span>(call, index).at(row).range();
        if items.validity().is_some_and(|validity| validity[range.clone()].contains(&0)) {
            bail!(BadInput, "a list with a null in it is not a vector; filter such rows out");
        }
        Ok(&items.values::<f64>()[range])
    };
    rows(call, &DType::F64, |row| {
        let (a, b) = (numbers(0, row)?, numbers(1, row)?);
        if a.len() != b.len() {
            bail!(BadInput, "one list has {} numbers and the other {}; they must have as many", a.len(), b.len());
        }
        let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).fold(0.0, |total, (&a, &b)| total + term(a, b));
        Ok(match metric {
            Metric::Dot => sum(|a, b| a * b),
            Metric::Euclidean => sum(|a, b| (a - b) * (a - b)).sqrt(),
            _ => metric.of_angle(sum(|a, b| a * b), sum(|a, _| a * a), sum(|_, b| b * b)),
        })
    })
}
