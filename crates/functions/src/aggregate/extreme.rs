//! `min`, `max`, `any` and `all`.

use std::marker::PhantomData;

use pilaster_data::function::{Bind, BoundAggregate, Function};
use pilaster_data::{Buf, Column, DType, Native, Physical, Result};

use super::binding::expect_boolean;
use super::choice::bind_extreme_value;
use super::fold::{Fold, bind_fold};

pub const MIN: Function = Function {
    name: "min",
    sql_names: &["min"],
    parameters: &["value"],
    summary: "The least value.",
    bind: Bind::Aggregate(|arguments| Ok(bind::<false>("min", arguments[0].dtype))),
};

pub const MAX: Function = Function {
    name: "max",
    sql_names: &["max"],
    parameters: &["value"],
    summary: "The greatest value, where NaN is above every number.",
    bind: Bind::Aggregate(|arguments| Ok(bind::<true>("max", arguments[0].dtype))),
};

pub const ANY: Function = Function {
    name: "any",
    sql_names: &["bool_or"],
    parameters: &["condition"],
    summary: "Whether the condition holds in some row.",
    bind: Bind::Aggregate(|arguments| expect_boolean("any", &arguments[0]).map(|()| bind::<true>("any", &DType::Bool))),
};

pub const ALL: Function = Function {
    name: "all",
    sql_names: &["bool_and"],
    parameters: &["condition"],
    summary: "Whether the condition holds in every row where it is not null.",
    bind: Bind::Aggregate(|arguments| {
        expect_boolean("all", &arguments[0]).map(|()| bind::<false>("all", &DType::Bool))
    }),
};

fn bind<const MAX: bool>(name: &'static str, dtype: &DType) -> BoundAggregate {
    let bind = match dtype.physical() {
        Some(Physical::I8) => integers::<i8, MAX>,
        Some(Physical::I16) => integers::<i16, MAX>,
        Some(Physical::I32) => integers::<i32, MAX>,
        Some(Physical::I64) => integers::<i64, MAX>,
        Some(Physical::I128) => integers::<i128, MAX>,
        Some(Physical::U8) => integers::<u8, MAX>,
        Some(Physical::U16) => integers::<u16, MAX>,
        Some(Physical::U32) => integers::<u32, MAX>,
        Some(Physical::U64) => integers::<u64, MAX>,
        Some(Physical::F32) => floats::<f32, MAX>,
        Some(Physical::F64) => floats::<f64, MAX>,
        None => |name, dtype: &DType| bind_extreme_value(name, dtype, MAX),
    };
    BoundAggregate { ignores_repeats: true, rolls_up_with: Some(name), needs_counts: false, ..bind(name, dtype) }
}

fn integers<T: Native + Ord, const MAX: bool>(name: &'static str, dtype: &DType) -> BoundAggregate {
    bind_fold::<Extreme<T, T, MAX>>(name, dtype, finish::<T, T>)
}

fn floats<T: Native, const MAX: bool>(name: &'static str, dtype: &DType) -> BoundAggregate {
    bind_fold::<Extreme<T, i64, MAX>>(name, dtype, finish::<T, i64>)
}

fn finish<T: Native, Key: Native>(keys: Buf<Key>, counts: &[i64], dtype: DType) -> Result<Column> {
    // The identity need not be a value of the type.
    let value = |(&key, &count): (&Key, &i64)| if count == 0 { T::default() } else { from_order_key::<T, Key>(key) };
    Ok(Column::new(dtype, Buf::collect(keys.iter().zip(counts).map(value))?))
}

/// An integer that orders as the value does. `Key` holds every `T`, and is `i64` for floats.
#[inline(always)]
pub fn order_key<T: Native, Key: Native>(value: T) -> Key {
    if !T::IS_FLOAT {
        return Key::from_i128(value.to_i128());
    }
    let bits = value.to_f64().to_bits() as i64;
    Key::from_i64(std::hint::select_unpredictable(value.is_nan(), i64::MAX, flip_negative(bits)))
}

#[inline(always)]
pub fn from_order_key<T: Native, Key: Native>(key: Key) -> T {
    if T::IS_FLOAT {
        T::from_f64(f64::from_bits(flip_negative(key.to_i64()) as u64))
    } else {
        T::from_i128(key.to_i128())
    }
}

#[inline(always)]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

struct Extreme<T, Key, const MAX: bool>(PhantomData<(T, Key)>);

impl<T: Native, Key: Native + Ord, const MAX: bool> Fold for Extreme<T, Key, MAX> {
    type Value = T;
    type Total = Key;
    const IDENTITY: Key = if MAX { Key::MIN } else { Key::MAX };

    #[inline(always)]
    fn lift(value: T) -> Key {
        order_key(value)
    }

    #[inline(always)]
    fn combine(a: Key, b: Key) -> Key {
        std::hint::select_unpredictable(if MAX { b > a } else { b < a }, b, a)
    }
}
