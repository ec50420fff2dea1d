// Written by `npm run generate`; do not edit.

import type { Expr, Operand } from './expr.js';

/** A method for each function. The Expr is its first argument. */
export abstract class ExprFunctions {
  /** @internal */
  protected abstract call(name: string, operands: (Operand | undefined)[]): Expr;

  /** Whether all the conditions hold, in three-valued logic. */
  and(...others: Operand[]): Expr {
    return this.call('and', others);
  }

  /** Whether any of the conditions holds, in three-valued logic. */
  or(...others: Operand[]): Expr {
    return this.call('or', others);
  }

  /** The first argument that is not null. */
  coalesce(...others: Operand[]): Expr {
    return this.call('coalesce', others);
  }

  /** The value, or the replacement where it is null. */
  fillNull(replacement: Operand): Expr {
    return this.call('fillNull', [replacement]);
  }

  /** The value, or null where it equals the other. */
  nullIf(other: Operand): Expr {
    return this.call('nullIf', [other]);
  }

  /** Whether the value lies from low to high, both included. */
  between(low: Operand, high: Operand): Expr {
    return this.call('between', [low, high]);
  }

  /** Whether the value equals one of the choices, which may be given as one list. */
  isIn(...choices: Operand[]): Expr {
    return this.call('isIn', choices);
  }

  /** Whether the value is null or NaN. */
  isMissing(): Expr {
    return this.call('isMissing', []);
  }

  /** The date of ISO text or of a timestamp. */
  date(): Expr {
    return this.call('date', []);
  }

  /** The sum of two numbers or intervals, or a time moved later. */
  add(b: Operand): Expr {
    return this.call('add', [b]);
  }

  /** The difference of two numbers, intervals or times, or a time moved earlier. */
  sub(b: Operand): Expr {
    return this.call('sub', [b]);
  }

  /** The product of two numbers, or a multiple of an interval. */
  mul(b: Operand): Expr {
    return this.call('mul', [b]);
  }

  /** The quotient as a float, or a fraction of an interval. */
  div(b: Operand): Expr {
    return this.call('div', [b]);
  }

  /** The quotient of two integers, rounded toward zero. */
  intDiv(b: Operand): Expr {
    return this.call('intDiv', [b]);
  }

  /** The remainder, which has the sign of `a`. */
  mod(b: Operand): Expr {
    return this.call('mod', [b]);
  }

  /** The negative of a number or interval. */
  neg(): Expr {
    return this.call('neg', []);
  }

  /** `x` to a power, as a float. */
  pow(exponent: Operand): Expr {
    return this.call('pow', [exponent]);
  }

  /** Whether `a` equals `b`. NaN equals itself. */
  eq(b: Operand): Expr {
    return this.call('eq', [b]);
  }

  /** Whether `a` differs from `b`. */
  ne(b: Operand): Expr {
    return this.call('ne', [b]);
  }

  /** Whether `a` is less than `b`. NaN is above every number. */
  lt(b: Operand): Expr {
    return this.call('lt', [b]);
  }

  /** Whether `a` is at most `b`. */
  le(b: Operand): Expr {
    return this.call('le', [b]);
  }

  /** Whether `a` is greater than `b`. */
  gt(b: Operand): Expr {
    return this.call('gt', [b]);
  }

  /** Whether `a` is at least `b`. */
  ge(b: Operand): Expr {
    return this.call('ge', [b]);
  }

  /** Whether `a` equals `b` or both are null: SQL's `IS NOT DISTINCT FROM`. */
  same(b: Operand): Expr {
    return this.call('same', [b]);
  }

  /** The opposite of a boolean. */
  not(): Expr {
    return this.call('not', []);
  }

  /** Whether the value is null. */
  isNull(): Expr {
    return this.call('isNull', []);
  }

  /** Whether the value is not null. */
  isNotNull(): Expr {
    return this.call('isNotNull', []);
  }

  /** The name of the value's type. */
  typeOf(): Expr {
    return this.call('typeOf', []);
  }

  /** The absolute value. */
  abs(): Expr {
    return this.call('abs', []);
  }

  /** -1, 0 or 1, by the sign of `x`. */
  sign(): Expr {
    return this.call('sign', []);
  }

  /** The square root. */
  sqrt(): Expr {
    return this.call('sqrt', []);
  }

  /** The cube root. */
  cbrt(): Expr {
    return this.call('cbrt', []);
  }

  /** e to the power `x`. */
  exp(): Expr {
    return this.call('exp', []);
  }

  /** The natural logarithm. */
  log(): Expr {
    return this.call('log', []);
  }

  /** The logarithm to base 10. Given `y`, the logarithm of `y` to base `x`. */
  log10(y?: Operand): Expr {
    return this.call('log10', [y]);
  }

  /** The logarithm to base 2. */
  log2(): Expr {
    return this.call('log2', []);
  }

  /** The sine of an angle in radians. */
  sin(): Expr {
    return this.call('sin', []);
  }

  /** The cosine of an angle in radians. */
  cos(): Expr {
    return this.call('cos', []);
  }

  /** The tangent of an angle in radians. */
  tan(): Expr {
    return this.call('tan', []);
  }

  /** The cotangent of an angle in radians. */
  cot(): Expr {
    return this.call('cot', []);
  }

  /** The inverse sine, in radians. */
  asin(): Expr {
    return this.call('asin', []);
  }

  /** The inverse cosine, in radians. */
  acos(): Expr {
    return this.call('acos', []);
  }

  /** The inverse tangent, in radians. */
  atan(): Expr {
    return this.call('atan', []);
  }

  /** The angle of the point (`x`, `y`), in radians. */
  atan2(x: Operand): Expr {
    return this.call('atan2', [x]);
  }

  /** The hyperbolic sine. */
  sinh(): Expr {
    return this.call('sinh', []);
  }

  /** The hyperbolic cosine. */
  cosh(): Expr {
    return this.call('cosh', []);
  }

  /** The hyperbolic tangent. */
  tanh(): Expr {
    return this.call('tanh', []);
  }

  /** The inverse hyperbolic sine. */
  asinh(): Expr {
    return this.call('asinh', []);
  }

  /** The inverse hyperbolic cosine. */
  acosh(): Expr {
    return this.call('acosh', []);
  }

  /** The inverse hyperbolic tangent. */
  atanh(): Expr {
    return this.call('atanh', []);
  }

  /** An angle in degrees. */
  degrees(): Expr {
    return this.call('degrees', []);
  }

  /** An angle in radians. */
  radians(): Expr {
    return this.call('radians', []);
  }

  /** Whether `x` is NaN. */
  isNaN(): Expr {
    return this.call('isNaN', []);
  }

  /** Whether `x` is neither infinite nor NaN. */
  isFinite(): Expr {
    return this.call('isFinite', []);
  }

  /** Whether `x` is infinite. */
  isInfinite(): Expr {
    return this.call('isInfinite', []);
  }

  /** The smallest value that is not null. */
  least(...others: Operand[]): Expr {
    return this.call('least', others);
  }

  /** The largest value that is not null. */
  greatest(...others: Operand[]): Expr {
    return this.call('greatest', others);
  }

  /** The greatest common divisor. */
  gcd(b: Operand): Expr {
    return this.call('gcd', [b]);
  }

  /** The least common multiple. */
  lcm(b: Operand): Expr {
    return this.call('lcm', [b]);
  }

  /** The product of the integers from 1 to `n`. */
  factorial(): Expr {
    return this.call('factorial', []);
  }

  /** Rounds to a number of decimal places, halves away from zero. */
  round(places?: Operand): Expr {
    return this.call('round', [places]);
  }

  /** As `round`, with halves going to the even neighbour. */
  roundEven(places?: Operand): Expr {
    return this.call('roundEven', [places]);
  }

  /** Rounds toward zero. */
  trunc(places?: Operand): Expr {
    return this.call('trunc', [places]);
  }

  /** Rounds down to a whole number. */
  floor(): Expr {
    return this.call('floor', []);
  }

  /** Rounds up to a whole number. */
  ceil(): Expr {
    return this.call('ceil', []);
  }

  /** The bits set in both: SQL's `&`. */
  bitAnd(b: Operand): Expr {
    return this.call('bitAnd', [b]);
  }

  /** The bits set in either: SQL's `|`. */
  bitOr(b: Operand): Expr {
    return this.call('bitOr', [b]);
  }

  /** The bits set in exactly one. */
  bitXor(b: Operand): Expr {
    return this.call('bitXor', [b]);
  }

  /** Every bit flipped: SQL's `~`. */
  bitNot(): Expr {
    return this.call('bitNot', []);
  }

  /** How many bits are set. */
  bitCount(): Expr {
    return this.call('bitCount', []);
  }

  /** `x` times 2 to the power `bits`: SQL's `<<`. */
  shiftLeft(bits: Operand): Expr {
    return this.call('shiftLeft', [bits]);
  }

  /** `x` without its last bits: SQL's `>>`. */
  shiftRight(bits: Operand): Expr {
    return this.call('shiftRight', [bits]);
  }

  /** The number of characters in text, bytes in a binary value, or items in a list. */
  length(): Expr {
    return this.call('length', []);
  }

  /** The number of bytes, in UTF-8. */
  byteLength(): Expr {
    return this.call('byteLength', []);
  }

  /** The position of `search` in the text, or 0. */
  strpos(search: Operand): Expr {
    return this.call('strpos', [search]);
  }

  /** Whether the text starts with `prefix`. */
  startsWith(prefix: Operand): Expr {
    return this.call('startsWith', [prefix]);
  }

  /** Whether the text ends with `suffix`. */
  endsWith(suffix: Operand): Expr {
    return this.call('endsWith', [suffix]);
  }

  /** Whether `search` is in the text, or is an item of a list. */
  contains(search: Operand): Expr {
    return this.call('contains', [search]);
  }

  /** The first character's code point, or 0 for empty text. */
  ascii(): Expr {
    return this.call('ascii', []);
  }

  /** The first character's code point, or -1 for empty text. */
  unicode(): Expr {
    return this.call('unicode', []);
  }

  /** The fewest insertions, deletions and replacements of characters that turn `a` into `b`. */
  levenshtein(b: Operand): Expr {
    return this.call('levenshtein', [b]);
  }

  /** The characters from position `start`, which counts from the end if negative. */
  substr(start: Operand, length?: Operand): Expr {
    return this.call('substr', [start, length]);
  }

  /** The first characters; for a negative count, all but the last. */
  left(count: Operand): Expr {
    return this.call('left', [count]);
  }

  /** The last characters; for a negative count, all but the first. */
  right(count: Operand): Expr {
    return this.call('right', [count]);
  }

  /** The text without spaces, or the given characters, at its ends. */
  trim(characters?: Operand): Expr {
    return this.call('trim', [characters]);
  }

  /** As `trim`, at the start only. */
  ltrim(characters?: Operand): Expr {
    return this.call('ltrim', [characters]);
  }

  /** As `trim`, at the end only. */
  rtrim(characters?: Operand): Expr {
    return this.call('rtrim', [characters]);
  }

  /** One of the parts between separators, or empty text. A negative position counts from the end. */
  splitPart(separator: Operand, position: Operand): Expr {
    return this.call('splitPart', [separator, position]);
  }

  /** A list of the parts between separators. */
  split(separator: Operand): Expr {
    return this.call('split', [separator]);
  }

  /** The text in upper case. */
  upper(): Expr {
    return this.call('upper', []);
  }

  /** The text in lower case. */
  lower(): Expr {
    return this.call('lower', []);
  }

  /** The values as text, end to end, skipping nulls. Lists give a list. */
  concat(...others: Operand[]): Expr {
    return this.call('concat', others);
  }

  /** As `concat`, but null if any value is: SQL's `||`. */
  concatStrict(...others: Operand[]): Expr {
    return this.call('concatStrict', others);
  }

  /** As `concat`, with a separator between the values. */
  concatWith(x: Operand, ...others: Operand[]): Expr {
    return this.call('concatWith', [x, ...others]);
  }

  /** The text with every `search` replaced. */
  replace(search: Operand, replacement: Operand): Expr {
    return this.call('replace', [search, replacement]);
  }

  /** Swaps each character in `from` for the one at its place in `to`, or drops it if there is none. */
  translate(from: Operand, to: Operand): Expr {
    return this.call('translate', [from, to]);
  }

  /** The text cut to a length, or filled up to it on the left. */
  lpad(length: Operand, fill?: Operand): Expr {
    return this.call('lpad', [length, fill]);
  }

  /** The text cut to a length, or filled up to it on the right. */
  rpad(length: Operand, fill?: Operand): Expr {
    return this.call('rpad', [length, fill]);
  }

  /** The characters in reverse order. Accents stay with their letters. */
  reverse(): Expr {
    return this.call('reverse', []);
  }

  /** The text, `count` times over. */
  repeat(count: Operand): Expr {
    return this.call('repeat', [count]);
  }

  /** The character with a code point. */
  chr(): Expr {
    return this.call('chr', []);
  }

  /** An integer, or the bytes of text or a binary value, in hexadecimal. */
  hex(): Expr {
    return this.call('hex', []);
  }

  /** The text's bytes in UTF-8, as a binary value. */
  encode(): Expr {
    return this.call('encode', []);
  }

  /** The text whose UTF-8 bytes these are. */
  decode(): Expr {
    return this.call('decode', []);
  }

  /** Fills in a constant template such as `'%-8s %05d %,.2f'`. */
  printf(...values: Operand[]): Expr {
    return this.call('printf', values);
  }

  /** Fills in a constant template such as `'{} {:>8} {:,.2f}'`. */
  format(...values: Operand[]): Expr {
    return this.call('format', values);
  }

  /** Whether the text matches a pattern in which `%` is any characters and `_` is any one. */
  like(pattern: Operand, escape?: Operand): Expr {
    return this.call('like', [pattern, escape]);
  }

  /** As `like`, ignoring case. */
  ilike(pattern: Operand, escape?: Operand): Expr {
    return this.call('ilike', [pattern, escape]);
  }

  /** Whether a regular expression matches in the text. Flags: `i` ignores case, `s` lets `.` match a line break. */
  regexMatch(pattern: Operand, flags?: Operand): Expr {
    return this.call('regexMatch', [pattern, flags]);
  }

  /** Whether a regular expression matches the whole text. */
  regexFullMatch(pattern: Operand, flags?: Operand): Expr {
    return this.call('regexFullMatch', [pattern, flags]);
  }

  /** The first match, or one numbered group of it, or else empty text. */
  regexExtract(pattern: Operand, group?: Operand, flags?: Operand): Expr {
    return this.call('regexExtract', [pattern, group, flags]);
  }

  /** A list of all matches, or of one numbered group of each. */
  regexExtractAll(pattern: Operand, group?: Operand, flags?: Operand): Expr {
    return this.call('regexExtractAll', [pattern, group, flags]);
  }

  /** Replaces the first match, or all of them with the flag `g`. In the replacement, `\1` is group 1. */
  regexReplace(pattern: Operand, replacement: Operand, flags?: Operand): Expr {
    return this.call('regexReplace', [pattern, replacement, flags]);
  }

  /** A list of the parts between matches. */
  regexSplit(pattern: Operand, flags?: Operand): Expr {
    return this.call('regexSplit', [pattern, flags]);
  }

  /** The MD5 digest of text or a binary value, in hexadecimal. */
  md5(): Expr {
    return this.call('md5', []);
  }

  /** The SHA-256 digest of text or a binary value, in hexadecimal. */
  sha256(): Expr {
    return this.call('sha256', []);
  }

  /** A quick `u64` hash of any values, nulls too, for sampling and sharding. It may change between versions. */
  hash(...others: Operand[]): Expr {
    return this.call('hash', others);
  }

  /** The year. */
  year(zone?: Operand): Expr {
    return this.call('year', [zone]);
  }

  /** The quarter, 1 to 4. */
  quarter(zone?: Operand): Expr {
    return this.call('quarter', [zone]);
  }

  /** The month, 1 to 12. */
  month(zone?: Operand): Expr {
    return this.call('month', [zone]);
  }

  /** The ISO week, 1 to 53. */
  week(zone?: Operand): Expr {
    return this.call('week', [zone]);
  }

  /** The day of the month. */
  day(zone?: Operand): Expr {
    return this.call('day', [zone]);
  }

  /** 1 for Monday to 7 for Sunday. */
  weekday(zone?: Operand): Expr {
    return this.call('weekday', [zone]);
  }

  /** 0 for Sunday to 6 for Saturday. */
  dayOfWeek(zone?: Operand): Expr {
    return this.call('dayOfWeek', [zone]);
  }

  /** The day of the year, from 1. */
  dayOfYear(zone?: Operand): Expr {
    return this.call('dayOfYear', [zone]);
  }

  /** The year that the ISO week belongs to. */
  isoYear(zone?: Operand): Expr {
    return this.call('isoYear', [zone]);
  }

  /** The ISO year and week, as in 202409. */
  yearWeek(zone?: Operand): Expr {
    return this.call('yearWeek', [zone]);
  }

  /** The year divided by ten. */
  decade(zone?: Operand): Expr {
    return this.call('decade', [zone]);
  }

  /** The century; the 21st starts in 2001. */
  century(zone?: Operand): Expr {
    return this.call('century', [zone]);
  }

  /** The millennium. */
  millennium(zone?: Operand): Expr {
    return this.call('millennium', [zone]);
  }

  /** The hour, 0 to 23. */
  hour(zone?: Operand): Expr {
    return this.call('hour', [zone]);
  }

  /** The minute, 0 to 59. */
  minute(zone?: Operand): Expr {
    return this.call('minute', [zone]);
  }

  /** The whole seconds, 0 to 59. */
  second(zone?: Operand): Expr {
    return this.call('second', [zone]);
  }

  /** Milliseconds into the minute. */
  millisecond(zone?: Operand): Expr {
    return this.call('millisecond', [zone]);
  }

  /** Microseconds into the minute. */
  microsecond(zone?: Operand): Expr {
    return this.call('microsecond', [zone]);
  }

  /** Nanoseconds into the minute. */
  nanosecond(zone?: Operand): Expr {
    return this.call('nanosecond', [zone]);
  }

  /** Seconds since 1970, or in an interval, as a float. */
  epoch(): Expr {
    return this.call('epoch', []);
  }

  /** The field with a name, such as `'year'` or `'isodow'`. SQL puts the name first. */
  datePart(part: Operand, zone?: Operand): Expr {
    return this.call('datePart', [part, zone]);
  }

  /** The day of the week, in English. */
  dayName(zone?: Operand): Expr {
    return this.call('dayName', [zone]);
  }

  /** The month, in English. */
  monthName(zone?: Operand): Expr {
    return this.call('monthName', [zone]);
  }

  /** The last date of the month. */
  lastDay(): Expr {
    return this.call('lastDay', []);
  }

  /** The start of the year, month, week, day or other unit, as a timestamp. SQL puts the unit first. */
  dateTrunc(unit: Operand, zone?: Operand): Expr {
    return this.call('dateTrunc', [unit, zone]);
  }

  /** The start of the interval-wide bucket. `origin` is a timestamp, an offset or a zone. SQL puts the width first. */
  timeBucket(width: Operand, origin?: Operand): Expr {
    return this.call('timeBucket', [width, origin]);
  }

  /** How many boundaries of a unit lie between two times. SQL puts the unit first. */
  dateDiff(end: Operand, unit: Operand, zone?: Operand): Expr {
    return this.call('dateDiff', [end, unit, zone]);
  }

  /** How many whole units fit between two times. SQL puts the unit first. */
  dateSub(end: Operand, unit: Operand, zone?: Operand): Expr {
    return this.call('dateSub', [end, unit, zone]);
  }

  /** The time from `start` to `end`, in years, months, days and the rest. */
  age(start: Operand): Expr {
    return this.call('age', [start]);
  }

  /** The date with these parts. */
  makeDate(month: Operand, day: Operand): Expr {
    return this.call('makeDate', [month, day]);
  }

  /** The time of day with these parts. */
  makeTime(minute: Operand, seconds: Operand): Expr {
    return this.call('makeTime', [minute, seconds]);
  }

  /** The timestamp with these parts, in UTC. */
  makeTimestamp(month: Operand, day: Operand, hour: Operand, minute: Operand, seconds: Operand): Expr {
    return this.call('makeTimestamp', [month, day, hour, minute, seconds]);
  }

  /** The timestamp that is this many seconds after the start of 1970. */
  fromEpoch(): Expr {
    return this.call('fromEpoch', []);
  }

  /** A timestamp as milliseconds since 1970, or such a number as a timestamp. */
  epochMs(): Expr {
    return this.call('epochMs', []);
  }

  /** As `epochMs`, in microseconds. */
  epochUs(): Expr {
    return this.call('epochUs', []);
  }

  /** As `epochMs`, in nanoseconds. */
  epochNs(): Expr {
    return this.call('epochNs', []);
  }

  /** The instant at which clocks in a zone show this time. A time that they show twice is the later instant. */
  assumeZone(zone: Operand): Expr {
    return this.call('assumeZone', [zone]);
  }

  /** What clocks in a zone show at an instant: the reverse of `assumeZone`. */
  localTime(zone: Operand): Expr {
    return this.call('localTime', [zone]);
  }

  /** An interval of years. */
  toYears(): Expr {
    return this.call('toYears', []);
  }

  /** An interval of months. */
  toMonths(): Expr {
    return this.call('toMonths', []);
  }

  /** An interval of weeks. */
  toWeeks(): Expr {
    return this.call('toWeeks', []);
  }

  /** An interval of days. */
  toDays(): Expr {
    return this.call('toDays', []);
  }

  /** An interval of hours. */
  toHours(): Expr {
    return this.call('toHours', []);
  }

  /** An interval of minutes. */
  toMinutes(): Expr {
    return this.call('toMinutes', []);
  }

  /** An interval of seconds. */
  toSeconds(): Expr {
    return this.call('toSeconds', []);
  }

  /** An interval of milliseconds. */
  toMilliseconds(): Expr {
    return this.call('toMilliseconds', []);
  }

  /** An interval of microseconds. */
  toMicroseconds(): Expr {
    return this.call('toMicroseconds', []);
  }

  /** A date or timestamp as text, in a format such as `'%d/%m/%Y %H:%M'`. */
  strftime(format: Operand, zone?: Operand): Expr {
    return this.call('strftime', [format, zone]);
  }

  /** Reads a timestamp in a format, or the first that fits of a list. */
  strptime(format: Operand, zone?: Operand): Expr {
    return this.call('strptime', [format, zone]);
  }

  /** As `strptime`, with null for text that does not fit. */
  tryStrptime(format: Operand, zone?: Operand): Expr {
    return this.call('tryStrptime', [format, zone]);
  }

  /** A list of the arguments. */
  makeList(...items: Operand[]): Expr {
    return this.call('makeList', items);
  }

  /** A struct, from constant names and values in turn. */
  makeStruct(value: Operand, ...more: Operand[]): Expr {
    return this.call('makeStruct', [value, ...more]);
  }

  /** One field of a struct. */
  field(name: Operand): Expr {
    return this.call('field', [name]);
  }

  /** One item of a list or vector, or null if there is none. A negative position counts from the end. */
  element(position: Operand): Expr {
    return this.call('element', [position]);
  }

  /** The items of a list, or characters of text, between two positions, both included. */
  listSlice(from: Operand, to?: Operand): Expr {
    return this.call('listSlice', [from, to]);
  }

  /** Whether a list has an item. */
  listContains(item: Operand): Expr {
    return this.call('listContains', [item]);
  }

  /** The position of an item in a list, or null. */
  listPosition(item: Operand): Expr {
    return this.call('listPosition', [item]);
  }

  /** The lists end to end, skipping nulls. */
  listConcat(...others: Operand[]): Expr {
    return this.call('listConcat', others);
  }

  /** The items in reverse order. */
  listReverse(): Expr {
    return this.call('listReverse', []);
  }

  /** The items in ascending order, nulls last. */
  listSort(): Expr {
    return this.call('listSort', []);
  }

  /** The items that are not null, as text with a separator between. */
  listJoin(separator: Operand): Expr {
    return this.call('listJoin', [separator]);
  }

  /** The cosine of the angle between two vectors; NaN if either is all zeros. */
  cosineSimilarity(b: Operand): Expr {
    return this.call('cosineSimilarity', [b]);
  }

  /** One minus `cosineSimilarity`. */
  cosineDistance(b: Operand): Expr {
    return this.call('cosineDistance', [b]);
  }

  /** The dot product of two vectors. */
  dot(b: Operand): Expr {
    return this.call('dot', [b]);
  }

  /** The straight-line distance between two vectors. */
  euclideanDistance(b: Operand): Expr {
    return this.call('euclideanDistance', [b]);
  }

  /** The number of rows, or of values that are not null. */
  count(): Expr {
    return this.call('count', []);
  }

  /** The number of rows where the condition holds. */
  countIf(): Expr {
    return this.call('countIf', []);
  }

  /** The exact number of different values that are not null. */
  countDistinct(): Expr {
    return this.call('countDistinct', []);
  }

  /** An estimate of the number of different values, in at most 16 KB a group, with a standard error of 0.81%. */
  approxDistinct(): Expr {
    return this.call('approxDistinct', []);
  }

  /** The total, which is exact for integers and decimals. */
  sum(): Expr {
    return this.call('sum', []);
  }

  /** The arithmetic mean of numbers, times or intervals. */
  mean(): Expr {
    return this.call('mean', []);
  }

  /** The product, as a float. */
  prod(): Expr {
    return this.call('prod', []);
  }

  /** The least value. */
  min(): Expr {
    return this.call('min', []);
  }

  /** The greatest value, where NaN is above every number. */
  max(): Expr {
    return this.call('max', []);
  }

  /** Whether the condition holds in some row. */
  any(): Expr {
    return this.call('any', []);
  }

  /** Whether the condition holds in every row where it is not null. */
  all(): Expr {
    return this.call('all', []);
  }

  /** The value in the first row, even if it is null. */
  first(): Expr {
    return this.call('first', []);
  }

  /** The value in the last row, even if it is null. */
  last(): Expr {
    return this.call('last', []);
  }

  /** The first value that is not null. */
  anyValue(): Expr {
    return this.call('anyValue', []);
  }

  /** The value in the first row where `by` is least, among the rows where neither is null. */
  argMin(by: Operand): Expr {
    return this.call('argMin', [by]);
  }

  /** The value in the first row where `by` is greatest, among the rows where neither is null. */
  argMax(by: Operand): Expr {
    return this.call('argMax', [by]);
  }

  /** The middle value, or the mean of the two middle ones. Of types without a mean, the lower. */
  median(): Expr {
    return this.call('median', []);
  }

  /** The quantile at a fraction from 0 to 1, interpolated between values. A list of fractions gives a list. */
  quantile(fraction: Operand): Expr {
    return this.call('quantile', [fraction]);
  }

  /** The least value that at least this fraction of the values do not exceed. Takes a list too. */
  quantileDisc(fraction: Operand): Expr {
    return this.call('quantileDisc', [fraction]);
  }

  /** The most frequent value, and of several, the one that comes first. */
  mode(): Expr {
    return this.call('mode', []);
  }

  /** The sample standard deviation. */
  stddev(): Expr {
    return this.call('stddev', []);
  }

  /** The population standard deviation. */
  stddevPop(): Expr {
    return this.call('stddevPop', []);
  }

  /** The sample variance. */
  variance(): Expr {
    return this.call('variance', []);
  }

  /** The population variance. */
  variancePop(): Expr {
    return this.call('variancePop', []);
  }

  /** Pearson's correlation, which is NaN if either side is constant. */
  corr(y: Operand): Expr {
    return this.call('corr', [y]);
  }

  /** The sample covariance of the pairs in which neither is null. */
  covar(y: Operand): Expr {
    return this.call('covar', [y]);
  }

  /** The population covariance of the pairs in which neither is null. */
  covarPop(y: Operand): Expr {
    return this.call('covarPop', [y]);
  }

  /** The values as one text in input order, with a separator between them: by default, a comma. */
  stringAgg(separator?: Operand): Expr {
    return this.call('stringAgg', [separator]);
  }

  /** The values in input order, nulls included. */
  list(): Expr {
    return this.call('list', []);
  }

  /** The value one row, or `offset` rows, earlier in the partition. Where there is no such row, the default. */
  lag(offset?: Operand, defaultValue?: Operand): Expr {
    return this.call('lag', [offset, defaultValue]);
  }

  /** The value one row, or `offset` rows, later in the partition. Where there is no such row, the default. */
  lead(offset?: Operand, defaultValue?: Operand): Expr {
    return this.call('lead', [offset, defaultValue]);
  }

  /** The value in the first row of the frame. */
  firstValue(): Expr {
    return this.call('firstValue', []);
  }

  /** The value in the last row of the frame. */
  lastValue(): Expr {
    return this.call('lastValue', []);
  }

  /** The value in row `n` of the frame, counting from 1. */
  nthValue(n: Operand): Expr {
    return this.call('nthValue', [n]);
  }
}
