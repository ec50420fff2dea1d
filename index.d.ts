// Written by `npm run generate`; do not edit.

/// <reference types="node" />

/** A method for each function. The Expr is its first argument. */
declare abstract class ExprFunctions {
    /** Whether all the conditions hold, in three-valued logic. */
    and(...others: Operand[]): Expr;
    /** Whether any of the conditions holds, in three-valued logic. */
    or(...others: Operand[]): Expr;
    /** The first argument that is not null. */
    coalesce(...others: Operand[]): Expr;
    /** The value, or the replacement where it is null. */
    fillNull(replacement: Operand): Expr;
    /** The value, or null where it equals the other. */
    nullIf(other: Operand): Expr;
    /** Whether the value lies from low to high, both included. */
    between(low: Operand, high: Operand): Expr;
    /** Whether the value equals one of the choices, which may be given as one list. */
    isIn(...choices: Operand[]): Expr;
    /** Whether the value is null or NaN. */
    isMissing(): Expr;
    /** The date of ISO text or of a timestamp. */
    date(): Expr;
    /** The sum of two numbers or intervals, or a time moved later. */
    add(b: Operand): Expr;
    /** The difference of two numbers, intervals or times, or a time moved earlier. */
    sub(b: Operand): Expr;
    /** The product of two numbers, or a multiple of an interval. */
    mul(b: Operand): Expr;
    /** The quotient as a float, or a fraction of an interval. */
    div(b: Operand): Expr;
    /** The quotient of two integers, rounded toward zero. */
    intDiv(b: Operand): Expr;
    /** The remainder, which has the sign of `a`. */
    mod(b: Operand): Expr;
    /** The negative of a number or interval. */
    neg(): Expr;
    /** `x` to a power, as a float. */
    pow(exponent: Operand): Expr;
    /** Whether `a` equals `b`. NaN equals itself. */
    eq(b: Operand): Expr;
    /** Whether `a` differs from `b`. */
    ne(b: Operand): Expr;
    /** Whether `a` is less than `b`. NaN is above every number. */
    lt(b: Operand): Expr;
    /** Whether `a` is at most `b`. */
    le(b: Operand): Expr;
    /** Whether `a` is greater than `b`. */
    gt(b: Operand): Expr;
    /** Whether `a` is at least `b`. */
    ge(b: Operand): Expr;
    /** Whether `a` equals `b` or both are null: SQL's `IS NOT DISTINCT FROM`. */
    same(b: Operand): Expr;
    /** The opposite of a boolean. */
    not(): Expr;
    /** Whether the value is null. */
    isNull(): Expr;
    /** Whether the value is not null. */
    isNotNull(): Expr;
    /** The name of the value's type. */
    typeOf(): Expr;
    /** The absolute value. */
    abs(): Expr;
    /** -1, 0 or 1, by the sign of `x`. */
    sign(): Expr;
    /** The square root. */
    sqrt(): Expr;
    /** The cube root. */
    cbrt(): Expr;
    /** e to the power `x`. */
    exp(): Expr;
    /** The natural logarithm. */
    log(): Expr;
    /** The logarithm to base 10. Given `y`, the logarithm of `y` to base `x`. */
    log10(y?: Operand): Expr;
    /** The logarithm to base 2. */
    log2(): Expr;
    /** The sine of an angle in radians. */
    sin(): Expr;
    /** The cosine of an angle in radians. */
    cos(): Expr;
    /** The tangent of an angle in radians. */
    tan(): Expr;
    /** The cotangent of an angle in radians. */
    cot(): Expr;
    /** The inverse sine, in radians. */
    asin(): Expr;
    /** The inverse cosine, in radians. */
    acos(): Expr;
    /** The inverse tangent, in radians. */
    atan(): Expr;
    /** The angle of the point (`x`, `y`), in radians. */
    atan2(x: Operand): Expr;
    /** The hyperbolic sine. */
    sinh(): Expr;
    /** The hyperbolic cosine. */
    cosh(): Expr;
    /** The hyperbolic tangent. */
    tanh(): Expr;
    /** The inverse hyperbolic sine. */
    asinh(): Expr;
    /** The inverse hyperbolic cosine. */
    acosh(): Expr;
    /** The inverse hyperbolic tangent. */
    atanh(): Expr;
    /** An angle in degrees. */
    degrees(): Expr;
    /** An angle in radians. */
    radians(): Expr;
    /** Whether `x` is NaN. */
    isNaN(): Expr;
    /** Whether `x` is neither infinite nor NaN. */
    isFinite(): Expr;
    /** Whether `x` is infinite. */
    isInfinite(): Expr;
    /** The smallest value that is not null. */
    least(...others: Operand[]): Expr;
    /** The largest value that is not null. */
    greatest(...others: Operand[]): Expr;
    /** The greatest common divisor. */
    gcd(b: Operand): Expr;
    /** The least common multiple. */
    lcm(b: Operand): Expr;
    /** The product of the integers from 1 to `n`. */
    factorial(): Expr;
    /** Rounds to a number of decimal places, halves away from zero. */
    round(places?: Operand): Expr;
    /** As `round`, with halves going to the even neighbour. */
    roundEven(places?: Operand): Expr;
    /** Rounds toward zero. */
    trunc(places?: Operand): Expr;
    /** Rounds down to a whole number. */
    floor(): Expr;
    /** Rounds up to a whole number. */
    ceil(): Expr;
    /** The bits set in both: SQL's `&`. */
    bitAnd(b: Operand): Expr;
    /** The bits set in either: SQL's `|`. */
    bitOr(b: Operand): Expr;
    /** The bits set in exactly one. */
    bitXor(b: Operand): Expr;
    /** Every bit flipped: SQL's `~`. */
    bitNot(): Expr;
    /** How many bits are set. */
    bitCount(): Expr;
    /** `x` times 2 to the power `bits`: SQL's `<<`. */
    shiftLeft(bits: Operand): Expr;
    /** `x` without its last bits: SQL's `>>`. */
    shiftRight(bits: Operand): Expr;
    /** The number of characters in text, bytes in a binary value, or items in a list. */
    length(): Expr;
    /** The number of bytes, in UTF-8. */
    byteLength(): Expr;
    /** The position of `search` in the text, or 0. */
    strpos(search: Operand): Expr;
    /** Whether the text starts with `prefix`. */
    startsWith(prefix: Operand): Expr;
    /** Whether the text ends with `suffix`. */
    endsWith(suffix: Operand): Expr;
    /** Whether `search` is in the text, or is an item of a list. */
    contains(search: Operand): Expr;
    /** The first character's code point, or 0 for empty text. */
    ascii(): Expr;
    /** The first character's code point, or -1 for empty text. */
    unicode(): Expr;
    /** The fewest insertions, deletions and replacements of characters that turn `a` into `b`. */
    levenshtein(b: Operand): Expr;
    /** The characters from position `start`, which counts from the end if negative. */
    substr(start: Operand, length?: Operand): Expr;
    /** The first characters; for a negative count, all but the last. */
    left(count: Operand): Expr;
    /** The last characters; for a negative count, all but the first. */
    right(count: Operand): Expr;
    /** The text without spaces, or the given characters, at its ends. */
    trim(characters?: Operand): Expr;
    /** As `trim`, at the start only. */
    ltrim(characters?: Operand): Expr;
    /** As `trim`, at the end only. */
    rtrim(characters?: Operand): Expr;
    /** One of the parts between separators, or empty text. A negative position counts from the end. */
    splitPart(separator: Operand, position: Operand): Expr;
    /** A list of the parts between separators. */
    split(separator: Operand): Expr;
    /** The text in upper case. */
    upper(): Expr;
    /** The text in lower case. */
    lower(): Expr;
    /** The values as text, end to end, skipping nulls. Lists give a list. */
    concat(...others: Operand[]): Expr;
    /** As `concat`, but null if any value is: SQL's `||`. */
    concatStrict(...others: Operand[]): Expr;
    /** As `concat`, with a separator between the values. */
    concatWith(x: Operand, ...others: Operand[]): Expr;
    /** The text with every `search` replaced. */
    replace(search: Operand, replacement: Operand): Expr;
    /** Swaps each character in `from` for the one at its place in `to`, or drops it if there is none. */
    translate(from: Operand, to: Operand): Expr;
    /** The text cut to a length, or filled up to it on the left. */
    lpad(length: Operand, fill?: Operand): Expr;
    /** The text cut to a length, or filled up to it on the right. */
    rpad(length: Operand, fill?: Operand): Expr;
    /** The characters in reverse order. Accents stay with their letters. */
    reverse(): Expr;
    /** The text, `count` times over. */
    repeat(count: Operand): Expr;
    /** The character with a code point. */
    chr(): Expr;
    /** An integer, or the bytes of text or a binary value, in hexadecimal. */
    hex(): Expr;
    /** The text's bytes in UTF-8, as a binary value. */
    encode(): Expr;
    /** The text whose UTF-8 bytes these are. */
    decode(): Expr;
    /** Fills in a constant template such as `'%-8s %05d %,.2f'`. */
    printf(...values: Operand[]): Expr;
    /** Fills in a constant template such as `'{} {:>8} {:,.2f}'`. */
    format(...values: Operand[]): Expr;
    /** Whether the text matches a pattern in which `%` is any characters and `_` is any one. */
    like(pattern: Operand, escape?: Operand): Expr;
    /** As `like`, ignoring case. */
    ilike(pattern: Operand, escape?: Operand): Expr;
    /** Whether a regular expression matches in the text. Flags: `i` ignores case, `s` lets `.` match a line break. */
    regexMatch(pattern: Operand, flags?: Operand): Expr;
    /** Whether a regular expression matches the whole text. */
    regexFullMatch(pattern: Operand, flags?: Operand): Expr;
    /** The first match, or one numbered group of it, or else empty text. */
    regexExtract(pattern: Operand, group?: Operand, flags?: Operand): Expr;
    /** A list of all matches, or of one numbered group of each. */
    regexExtractAll(pattern: Operand, group?: Operand, flags?: Operand): Expr;
    /** Replaces the first match, or all of them with the flag `g`. In the replacement, `\1` is group 1. */
    regexReplace(pattern: Operand, replacement: Operand, flags?: Operand): Expr;
    /** A list of the parts between matches. */
    regexSplit(pattern: Operand, flags?: Operand): Expr;
    /** The MD5 digest of text or a binary value, in hexadecimal. */
    md5(): Expr;
    /** The SHA-256 digest of text or a binary value, in hexadecimal. */
    sha256(): Expr;
    /** A quick `u64` hash of any values, nulls too, for sampling and sharding. It may change between versions. */
    hash(...others: Operand[]): Expr;
    /** The year. */
    year(zone?: Operand): Expr;
    /** The quarter, 1 to 4. */
    quarter(zone?: Operand): Expr;
    /** The month, 1 to 12. */
    month(zone?: Operand): Expr;
    /** The ISO week, 1 to 53. */
    week(zone?: Operand): Expr;
    /** The day of the month. */
    day(zone?: Operand): Expr;
    /** 1 for Monday to 7 for Sunday. */
    weekday(zone?: Operand): Expr;
    /** 0 for Sunday to 6 for Saturday. */
    dayOfWeek(zone?: Operand): Expr;
    /** The day of the year, from 1. */
    dayOfYear(zone?: Operand): Expr;
    /** The year that the ISO week belongs to. */
    isoYear(zone?: Operand): Expr;
    /** The ISO year and week, as in 202409. */
    yearWeek(zone?: Operand): Expr;
    /** The year divided by ten. */
    decade(zone?: Operand): Expr;
    /** The century; the 21st starts in 2001. */
    century(zone?: Operand): Expr;
    /** The millennium. */
    millennium(zone?: Operand): Expr;
    /** The hour, 0 to 23. */
    hour(zone?: Operand): Expr;
    /** The minute, 0 to 59. */
    minute(zone?: Operand): Expr;
    /** The whole seconds, 0 to 59. */
    second(zone?: Operand): Expr;
    /** Milliseconds into the minute. */
    millisecond(zone?: Operand): Expr;
    /** Microseconds into the minute. */
    microsecond(zone?: Operand): Expr;
    /** Nanoseconds into the minute. */
    nanosecond(zone?: Operand): Expr;
    /** Seconds since 1970, or in an interval, as a float. */
    epoch(): Expr;
    /** The field with a name, such as `'year'` or `'isodow'`. SQL puts the name first. */
    datePart(part: Operand, zone?: Operand): Expr;
    /** The day of the week, in English. */
    dayName(zone?: Operand): Expr;
    /** The month, in English. */
    monthName(zone?: Operand): Expr;
    /** The last date of the month. */
    lastDay(): Expr;
    /** The start of the year, month, week, day or other unit, as a timestamp. SQL puts the unit first. */
    dateTrunc(unit: Operand, zone?: Operand): Expr;
    /** The start of the interval-wide bucket. `origin` is a timestamp, an offset or a zone. SQL puts the width first. */
    timeBucket(width: Operand, origin?: Operand): Expr;
    /** How many boundaries of a unit lie between two times. SQL puts the unit first. */
    dateDiff(end: Operand, unit: Operand, zone?: Operand): Expr;
    /** How many whole units fit between two times. SQL puts the unit first. */
    dateSub(end: Operand, unit: Operand, zone?: Operand): Expr;
    /** The time from `start` to `end`, in years, months, days and the rest. */
    age(start: Operand): Expr;
    /** The date with these parts. */
    makeDate(month: Operand, day: Operand): Expr;
    /** The time of day with these parts. */
    makeTime(minute: Operand, seconds: Operand): Expr;
    /** The timestamp with these parts, in UTC. */
    makeTimestamp(month: Operand, day: Operand, hour: Operand, minute: Operand, seconds: Operand): Expr;
    /** The timestamp that is this many seconds after the start of 1970. */
    fromEpoch(): Expr;
    /** A timestamp as milliseconds since 1970, or such a number as a timestamp. */
    epochMs(): Expr;
    /** As `epochMs`, in microseconds. */
    epochUs(): Expr;
    /** As `epochMs`, in nanoseconds. */
    epochNs(): Expr;
    /** The instant at which clocks in a zone show this time. A time that they show twice is the later instant. */
    assumeZone(zone: Operand): Expr;
    /** What clocks in a zone show at an instant: the reverse of `assumeZone`. */
    localTime(zone: Operand): Expr;
    /** An interval of years. */
    toYears(): Expr;
    /** An interval of months. */
    toMonths(): Expr;
    /** An interval of weeks. */
    toWeeks(): Expr;
    /** An interval of days. */
    toDays(): Expr;
    /** An interval of hours. */
    toHours(): Expr;
    /** An interval of minutes. */
    toMinutes(): Expr;
    /** An interval of seconds. */
    toSeconds(): Expr;
    /** An interval of milliseconds. */
    toMilliseconds(): Expr;
    /** An interval of microseconds. */
    toMicroseconds(): Expr;
    /** A date or timestamp as text, in a format such as `'%d/%m/%Y %H:%M'`. */
    strftime(format: Operand, zone?: Operand): Expr;
    /** Reads a timestamp in a format, or the first that fits of a list. */
    strptime(format: Operand, zone?: Operand): Expr;
    /** As `strptime`, with null for text that does not fit. */
    tryStrptime(format: Operand, zone?: Operand): Expr;
    /** A list of the arguments. */
    makeList(...items: Operand[]): Expr;
    /** A struct, from constant names and values in turn. */
    makeStruct(value: Operand, ...more: Operand[]): Expr;
    /** One field of a struct. */
    field(name: Operand): Expr;
    /** One item of a list or vector, or null if there is none. A negative position counts from the end. */
    element(position: Operand): Expr;
    /** The items of a list, or characters of text, between two positions, both included. */
    listSlice(from: Operand, to?: Operand): Expr;
    /** Whether a list has an item. */
    listContains(item: Operand): Expr;
    /** The position of an item in a list, or null. */
    listPosition(item: Operand): Expr;
    /** The lists end to end, skipping nulls. */
    listConcat(...others: Operand[]): Expr;
    /** The items in reverse order. */
    listReverse(): Expr;
    /** The items in ascending order, nulls last. */
    listSort(): Expr;
    /** The items that are not null, as text with a separator between. */
    listJoin(separator: Operand): Expr;
    /** The cosine of the angle between two vectors; NaN if either is all zeros. */
    cosineSimilarity(b: Operand): Expr;
    /** One minus `cosineSimilarity`. */
    cosineDistance(b: Operand): Expr;
    /** The dot product of two vectors. */
    dot(b: Operand): Expr;
    /** The straight-line distance between two vectors. */
    euclideanDistance(b: Operand): Expr;
    /** The number of rows, or of values that are not null. */
    count(): Expr;
    /** The number of rows where the condition holds. */
    countIf(): Expr;
    /** The exact number of different values that are not null. */
    countDistinct(): Expr;
    /** An estimate of the number of different values, in at most 16 KB a group, with a standard error of 0.81%. */
    approxDistinct(): Expr;
    /** The total, which is exact for integers and decimals. */
    sum(): Expr;
    /** The arithmetic mean of numbers, times or intervals. */
    mean(): Expr;
    /** The product, as a float. */
    prod(): Expr;
    /** The least value. */
    min(): Expr;
    /** The greatest value, where NaN is above every number. */
    max(): Expr;
    /** Whether the condition holds in some row. */
    any(): Expr;
    /** Whether the condition holds in every row where it is not null. */
    all(): Expr;
    /** The value in the first row, even if it is null. */
    first(): Expr;
    /** The value in the last row, even if it is null. */
    last(): Expr;
    /** The first value that is not null. */
    anyValue(): Expr;
    /** The value in the first row where `by` is least, among the rows where neither is null. */
    argMin(by: Operand): Expr;
    /** The value in the first row where `by` is greatest, among the rows where neither is null. */
    argMax(by: Operand): Expr;
    /** The middle value, or the mean of the two middle ones. Of types without a mean, the lower. */
    median(): Expr;
    /** The quantile at a fraction from 0 to 1, interpolated between values. A list of fractions gives a list. */
    quantile(fraction: Operand): Expr;
    /** The least value that at least this fraction of the values do not exceed. Takes a list too. */
    quantileDisc(fraction: Operand): Expr;
    /** The most frequent value, and of several, the one that comes first. */
    mode(): Expr;
    /** The sample standard deviation. */
    stddev(): Expr;
    /** The population standard deviation. */
    stddevPop(): Expr;
    /** The sample variance. */
    variance(): Expr;
    /** The population variance. */
    variancePop(): Expr;
    /** Pearson's correlation, which is NaN if either side is constant. */
    corr(y: Operand): Expr;
    /** The sample covariance of the pairs in which neither is null. */
    covar(y: Operand): Expr;
    /** The population covariance of the pairs in which neither is null. */
    covarPop(y: Operand): Expr;
    /** The values as one text in input order, with a separator between them: by default, a comma. */
    stringAgg(separator?: Operand): Expr;
    /** The values in input order, nulls included. */
    list(): Expr;
    /** The value one row, or `offset` rows, earlier in the partition. Where there is no such row, the default. */
    lag(offset?: Operand, defaultValue?: Operand): Expr;
    /** The value one row, or `offset` rows, later in the partition. Where there is no such row, the default. */
    lead(offset?: Operand, defaultValue?: Operand): Expr;
    /** The value in the first row of the frame. */
    firstValue(): Expr;
    /** The value in the last row of the frame. */
    lastValue(): Expr;
    /** The value in row `n` of the frame, counting from 1. */
    nthValue(n: Operand): Expr;
}

/** The calls that never block. Code written against these runs wherever the rows are kept. */
export declare abstract class AsyncTable<R extends object = Row> {
    #private;
    abstract readonly columnNames: string[];
    abstract filter(condition: Expression, params?: Params): AsyncTable<R>;
    abstract groupBy(keys: Expression | readonly Expression[]): {
        aggAsync(spec: Spec, params?: Params, options?: AsyncOptions): Promise<Table>;
    };
    abstract collectAsync(options?: AsyncOptions): Promise<AsyncTable<R>>;
    abstract deriveAsync(name: string, value: Expression, params?: Params, options?: AsyncOptions): Promise<AsyncTable>;
    abstract topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>>;
    abstract dispose(): void | Promise<void>;
    /** The first `limit` rows, or all, as plain objects. */
    toRowsAsync(limit?: number, options?: ValueForms & AsyncOptions): Promise<R[]>;
    toRowsAsync(options: ValueForms & AsyncOptions): Promise<R[]>;
    toColumnsAsync(options?: ValueForms & AsyncOptions): Promise<Record<Name<R>, ColumnValues>>;
    /** Totals over all rows, as a plain object. */
    aggAsync<S extends Spec>(spec: S, params?: Params, options?: ValueForms & AsyncOptions): Promise<Totals<S>>;
    aggAsync(aggregates: Expression | readonly Expression[], params?: Params, options?: ValueForms & AsyncOptions): Promise<Row>;
    aggAsync(...aggregates: Expression[]): Promise<Row>;
    sumAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null>;
    meanAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null>;
    minAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null>;
    maxAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null>;
    countAsync(value?: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<number>;
    /** Arrow IPC bytes, in the stream framing unless `file` is set. */
    toArrowAsync(options?: ArrowWriteOptions & AsyncOptions): Promise<Uint8Array>;
    toCsvAsync(options?: CsvWriteOptions & AsyncOptions): Promise<string>;
}

export type Contents = string | ArrayBuffer | ArrayBufferView;
/** A Node or web stream, or any other async iterable. */
export type ContentStream = AsyncIterable<string | Uint8Array>;

export interface ContextOptions extends ValueForms {
    /** The most cores that one query uses. By default, all. */
    threads?: number;
    /** In bytes. All Contexts together also stay within 75% of the machine's or the container's memory. */
    memoryLimit?: number;
    /** The folders that SQL text may read and write. By default, none. */
    allowFiles?: Path | readonly Path[];
    /** For testing the engine: run plans as written, or in blocks of another size. */
    debug?: {
        optimize?: boolean;
        blockRows?: number;
    };
}
/** An engine with its own thread, memory budget and SQL catalog. */
export declare class Context {
    #private;
    constructor(options?: ContextOptions);
    /** The bytes that tables and running queries hold. */
    get memoryUsage(): number;
    /** A Table with a copy of these columns. */
    table<Columns extends Record<keyof Columns, ColumnInput>>(columns: Columns, options?: TableOptions): Table<RowOf<Columns>>;
    tableAsync<Columns extends Record<keyof Columns, ColumnInput>>(columns: Columns, options?: TableOptions & AsyncOptions): Promise<Table<RowOf<Columns>>>;
    /** A Table with a column for every key of any row. */
    tableFromRows<R extends object>(rows: Iterable<R>, options?: TableOptions): Table<R>;
    tableFromRowsAsync<R extends object>(rows: Iterable<R>, options?: TableOptions & AsyncOptions): Promise<Table<R>>;
    /** Reads CSV from its contents, never from a path. */
    parseCSV<R extends object = Row>(contents: Contents, options?: CsvOptions & SyncOptions): Table<R>;
    parseCSVAsync<R extends object = Row>(contents: Contents | ContentStream, options?: CsvOptions & AsyncOptions): Promise<Table<R>>;
    /** Reads Arrow IPC bytes, in the file or the stream framing. */
    fromArrow<R extends object = Row>(bytes: Exclude<Contents, string>, options?: ReadOptions & SyncOptions): Table<R>;
    fromArrowAsync<R extends object = Row>(bytes: Exclude<Contents, string> | ContentStream, options?: ReadOptions & AsyncOptions): Promise<Table<R>>;
    /** Reads CSV into a Table. */
    readCsv<R extends object = Row>(paths: Paths, options?: CsvOptions & AsyncOptions): Promise<Table<R>>;
    readCsvSync<R extends object = Row>(paths: Paths, options?: CsvOptions & SyncOptions): Table<R>;
    /** A Query that streams the files each time it runs. */
    scanCsv<R extends object = Row>(paths: Paths, options?: CsvOptions): Query<R>;
    writeCsv<R extends object>(rows: Query<R>, path: Path, options?: CsvWriteOptions & AsyncOptions): Promise<void>;
    writeCsvSync<R extends object>(rows: Query<R>, path: Path, options?: CsvWriteOptions & SyncOptions): void;
    /** Reads JSON, as an array or as lines, into a Table. */
    readJson<R extends object = Row>(paths: Paths, options?: JsonOptions & AsyncOptions): Promise<Table<R>>;
    readJsonSync<R extends object = Row>(paths: Paths, options?: JsonOptions & SyncOptions): Table<R>;
    /** A Query that streams the files each time it runs. */
    scanJson<R extends object = Row>(paths: Paths, options?: JsonOptions): Query<R>;
    writeJson<R extends object>(rows: Query<R>, path: Path, options?: JsonWriteOptions & AsyncOptions): Promise<void>;
    writeJsonSync<R extends object>(rows: Query<R>, path: Path, options?: JsonWriteOptions & SyncOptions): void;
    /** Reads Parquet into a Table. */
    readParquet<R extends object = Row>(paths: Paths, options?: ReadOptions & AsyncOptions): Promise<Table<R>>;
    readParquetSync<R extends object = Row>(paths: Paths, options?: ReadOptions & SyncOptions): Table<R>;
    /** A Query that streams the files each time it runs. */
    scanParquet<R extends object = Row>(paths: Paths, options?: ReadOptions): Query<R>;
    writeParquet<R extends object>(rows: Query<R>, path: Path, options?: ParquetWriteOptions & AsyncOptions): Promise<void>;
    writeParquetSync<R extends object>(rows: Query<R>, path: Path, options?: ParquetWriteOptions & SyncOptions): void;
    /** Reads Arrow IPC into a Table. */
    readArrow<R extends object = Row>(paths: Paths, options?: ReadOptions & AsyncOptions): Promise<Table<R>>;
    readArrowSync<R extends object = Row>(paths: Paths, options?: ReadOptions & SyncOptions): Table<R>;
    /** A Query that streams the files each time it runs. */
    scanArrow<R extends object = Row>(paths: Paths, options?: ReadOptions): Query<R>;
    writeArrow<R extends object>(rows: Query<R>, path: Path, options?: ArrowWriteOptions & AsyncOptions): Promise<void>;
    writeArrowSync<R extends object>(rows: Query<R>, path: Path, options?: ArrowWriteOptions & SyncOptions): void;
    /** Names a Table, or a Query as a view, for SQL. The catalog keeps the data even if the Table is disposed of. */
    registerTable<R extends object>(name: string, rows: Query<R>): void;
    get tableNames(): string[];
    /** One SELECT, as a lazy Query. `tables` adds names for this query alone. */
    sql<R extends object = Row>(text: string, params?: SqlParams, options?: {
        tables?: Readonly<Record<string, Query<object>>>;
    }): Query<R>;
    /** Runs any statements, and gives the last one's rows, or null if it has none. */
    execute<R extends object = Row>(text: string, params?: SqlParams, options?: AsyncOptions): Promise<Table<R> | null>;
    executeSync<R extends object = Row>(text: string, params?: SqlParams, options?: SyncOptions): Table<R> | null;
    /** Cancels work, rejects pending calls, frees memory and ends the thread. The process can exit without it. */
    destroy(): void;
    [Symbol.dispose](): void;
}

export type ErrorCode = 'SYNTAX' | 'UNKNOWN_NAME' | 'TYPE' | 'OVERFLOW' | 'BAD_INPUT' | 'IO' | 'FORBIDDEN' | 'LIMIT' | 'OUT_OF_MEMORY' | 'DISPOSED' | 'WORKER_FAILED' | 'UNSUPPORTED' | 'INTERNAL';
/** An error from the engine. A misused argument is a `TypeError` instead. */
export declare class PilasterError extends Error {
    readonly code: ErrorCode;
    constructor(code: ErrorCode, message: string, options?: ErrorOptions);
}

/** An argument of an Expr method. A bare value, a string included, is a literal. */
export type Operand = Expr | Literal;
/** An Expr, or a string that is either a column's name or expression text. */
export type Expression = Expr | string;
export interface SortOptions {
    /** For all keys, or for each. A leading `-` on a text key also means descending. */
    descending?: boolean | readonly boolean[];
    nullsFirst?: boolean | readonly boolean[];
}
/** Offsets from the current row: negative before it, `null` for no bound. */
export type FrameBounds<Offset> = readonly [start: Offset | null, end: Offset | null];
export interface WindowOptions extends SortOptions {
    partitionBy?: Expression | readonly Expression[];
    orderBy?: Expression | readonly Expression[];
    frame?: {
        rows: FrameBounds<number>;
    } | {
        range: FrameBounds<number | bigint | Expr>;
    };
}
export declare class Expr extends ExprFunctions {
    #private;
    /** Names the result. */
    alias(name: string): Expr;
    /** Converts to another type. A value that does not convert is an error. */
    cast(dtype: DType): Expr;
    /** Converts to another type. A value that does not convert becomes null. */
    tryCast(dtype: DType): Expr;
    /** Computes an aggregate or a window function for each row, over the rows around it. */
    over(options?: WindowOptions): Expr;
}
/** `when(…)`, waiting for its result. */
export interface When {
    then(result: Operand): Case;
}
/** A choice between results. Used as it is, it gives null where no condition holds. */
export declare class Case extends Expr {
    #private;
    when(condition: Expression): When;
    otherwise(result: Operand): Expr;
}
/** Starts `when(a).then(x).when(b).then(y).otherwise(z)`. */
export declare function when(condition: Expression): When;
export declare function col(name: string): Expr;
export declare function lit(value: Literal): Expr;
/** Expression text, such as `'price * qty > lo'`. */
export declare function expr(text: string, params?: Params): Expr;
/** A length of time, such as `'30 minutes'` or `'1 month 2 days'`. */
export declare function interval(text: string): Expr;
/** The number of rows, or with an argument, as `Expr.count`. */
export declare function count(value?: Expression): Expr;

export type Path = string | URL;
/** A file, a glob, or a list of either. */
export type Paths = Path | readonly Path[];
export interface ReadOptions {
    /** The columns to read, in this order. */
    columns?: readonly string[];
    /** `Float32Array` stores floats in half the memory. */
    type?: Float32ArrayConstructor | Float64ArrayConstructor;
    /** Whether `key=value` folders become columns. */
    hivePartitioning?: boolean;
    /** Takes the notices, which are otherwise emitted as process warnings. */
    onNotice?: (notice: Notice) => void;
}
export interface CsvOptions extends ReadOptions {
    /** `null` makes each line one row. */
    delimiter?: string | null;
    quote?: string | null;
    comment?: string;
    header?: boolean;
    names?: readonly string[];
    skipRows?: number;
    skipFooter?: number;
    keepEmptyRows?: boolean;
    onBadRow?: 'error' | 'skip' | 'pad';
    encoding?: string;
    /** By column, or one for all. */
    types?: DType | Readonly<Record<string, DType>>;
    trim?: boolean;
    nullValues?: readonly string[];
    decimalMark?: '.' | ',';
    thousands?: string | null;
    dateFormat?: string;
    timeZone?: string;
}
export interface JsonOptions extends ReadOptions {
    /** One object a line, rather than an array. By default the first character decides. */
    lines?: boolean;
    encoding?: string;
    onBadRow?: 'error' | 'skip';
    types?: Readonly<Record<string, DType>>;
}
export interface CsvWriteOptions {
    delimiter?: string;
    header?: boolean;
    /** Adds a byte-order mark, and makes text that would start a formula inert. */
    spreadsheet?: boolean;
}
export interface JsonWriteOptions {
    /** One object a line, rather than an array. It is the default for `.ndjson` and `.jsonl`. */
    lines?: boolean;
}
export interface ParquetWriteOptions {
    compression?: 'snappy' | 'zstd' | 'gzip' | 'lz4' | 'none';
    /** Writes a folder, with a `key=value` folder for each value of these columns. */
    partitionBy?: string | readonly string[];
    rowGroupSize?: number;
    /** Replaces a `partitionBy` folder that has files. */
    overwrite?: boolean;
}
export interface ArrowWriteOptions {
    /** The file framing rather than the stream framing. It is the default for a path. */
    file?: boolean;
    compression?: 'none' | 'lz4' | 'zstd';
}

/** The number π. */
export declare function pi(): Expr;
/** The row's number in its partition, from 1. */
export declare function rowNumber(): Expr;
/** The row number of the first row that ties with this one. */
export declare function rank(): Expr;
/** The rank without gaps: rows that tie count once. */
export declare function denseRank(): Expr;
/** The share of the partition's other rows that come before this one and its ties. */
export declare function percentRank(): Expr;
/** The share of the partition's rows that come before this one or tie with it. */
export declare function cumeDist(): Expr;
/** The row's bucket, from 1, when the partition is cut into buckets as equal as can be, the larger first. */
export declare function ntile(buckets: Operand): Expr;

/** Rows with their group keys, waiting for aggregates. */
export declare class GroupBy<Keys extends object = Row> {
    #private;
    /** One row for each group, sorted by key: the keys, then the aggregates. */
    agg<S extends Spec>(spec: S, params?: Params, options?: GroupOptions): Query<Extended<Keys, Totals<S>>>;
    agg(aggregates: Expression | readonly Expression[], params?: Params, options?: GroupOptions): Query;
    agg(...aggregates: Expression[]): Query;
    aggAsync<S extends Spec>(spec: S, params?: Params, options?: GroupOptions & AsyncOptions): Promise<Table<Extended<Keys, Totals<S>>>>;
    aggAsync(aggregates: Expression | readonly Expression[], params?: Params, options?: GroupOptions & AsyncOptions): Promise<Table>;
    aggAsync(...aggregates: Expression[]): Promise<Table>;
}

export interface PrintOptions {
    /** Of more rows than this, the first and the last are shown. 20 by default, and `Infinity` for all. */
    maxRows?: number;
    /** Columns that do not fit in this many characters are left out. 120 by default. */
    maxWidth?: number;
}

export type Name<R> = keyof R & string;
/** Offers the row's names, and accepts any other text or Expr. */
export type Key<R> = Name<R> | (string & {}) | Expr;
export type Totals<S> = {
    -readonly [Column in keyof S]: unknown;
};
export interface TopOptions extends SortOptions {
    /** The columns to return. */
    columns?: readonly string[];
}
export interface GroupOptions {
    /** `false` waives sorting the groups by key, which can be faster. */
    ordered?: boolean;
}
/** An immutable recipe for rows. Nothing is read or computed until a call asks for a result. */
export declare class Query<R extends object = Row> extends AsyncTable<R> {
    #private;
    get columnNames(): string[];
    /** For a scan of text files, this reads them through, since every row has a say in the types. */
    get schema(): Schema;
    /** The rows where the condition is true. */
    filter(condition: Expression, params?: Params): Query<R>;
    /** These columns or expressions, in this order. */
    select<K extends Name<R>>(...columns: (K | readonly K[])[]): Query<Pick<R, K>>;
    select<S extends Spec>(spec: S): Query<Totals<S>>;
    select(...columns: (Expression | Spec | readonly Expression[])[]): Query;
    drop<K extends Name<R>>(...columns: (K | readonly K[])[]): Query<Omit<R, K>>;
    /** Takes `{ old: 'new' }`, or the two names. */
    rename(names: Readonly<Record<string, string>>): Query;
    rename(from: Name<R>, to: string): Query;
    /** Adds a column, or replaces the one of that name. */
    derive<N extends string, Value = unknown>(name: N, value: Expression, params?: Params): Query<Extended<R, Record<N, Value>>>;
    derive<S extends Spec>(spec: S, params?: Params): Query<Extended<R, Totals<S>>>;
    /** A stable sort. Nulls come last. */
    sort(by: Key<R> | readonly Key<R>[], options?: SortOptions): Query<R>;
    /** The first `k` rows in the order of `by`, so `'-price'` gives the highest prices. */
    top(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions): Query<R>;
    head(rows?: number): Query<R>;
    tail(rows?: number): Query<R>;
    /** The rows from `start` up to `end`, counted from 0. As with arrays, a negative position counts from the end. */
    slice(start?: number, end?: number): Query<R>;
    /** The first row for each value of the keys, or with none, of the whole row. */
    distinct(...keys: (Key<R> | readonly Key<R>[])[]): Query<R>;
    /** These rows, then the others'. Columns are matched by name. */
    concat(...others: (Query<R> | readonly Query<R>[])[]): Query<R>;
    groupBy<K extends Name<R>>(...keys: (K | readonly K[] | GroupOptions)[]): GroupBy<Pick<R, K>>;
    groupBy(...keys: (Expression | Spec | readonly Expression[] | GroupOptions)[]): GroupBy;
    join<Other extends object>(other: Query<Other>, options: JoinOptions): Query;
    /** Adds to each row the other table's row that is nearest in `on`, or nulls. */
    joinAsof<Other extends object>(other: Query<Other>, options: AsofOptions): Query;
    /** Turns these columns into rows of a `name` and a `value`. */
    unpivot(columns: Name<R> | readonly Name<R>[], options?: {
        name?: string;
        value?: string;
    }): Query;
    /** One row for each item of a list column. A null or empty list gives one row, with a null. */
    explode(column: Name<R>): Query;
    collect(options?: AsyncOptions): Promise<Table<R>>;
    collectSync(options?: SyncOptions): Table<R>;
    collectAsync(options?: AsyncOptions): Promise<Table<R>>;
    deriveAsync<N extends string, Value = unknown>(name: N, value: Expression, params?: Params, options?: AsyncOptions): Promise<Table<Extended<R, Record<N, Value>>>>;
    topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>>;
    /** The optimized plan. With `analyze`, the query is run, and the plan shows rows and times. */
    explain(options?: {
        analyze?: boolean;
    }): string;
    /** The result as Tables of `rows` rows, computed no faster than they are taken. */
    batches(options?: {
        rows?: number;
        signal?: AbortSignal;
    }): AsyncGenerator<Table<R>, void, void>;
    /** The first `limit` rows, or all, as plain objects. */
    toRows(limit?: number, options?: ValueForms & SyncOptions): R[];
    toRows(options: ValueForms & SyncOptions): R[];
    /** Copies of the columns: a typed array for numbers without nulls, else a plain array. */
    toColumns(options?: ValueForms & SyncOptions): Record<Name<R>, ColumnValues>;
    /** Totals over all rows, as a plain object. */
    agg<S extends Spec>(spec: S, params?: Params, options?: ValueForms & SyncOptions): Totals<S>;
    agg(...aggregates: (Expression | readonly Expression[])[]): Row;
    /** Null for no values. Integers follow the `int64` rule, so a sum past 2^53 is a bigint. */
    sum<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null;
    mean<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null;
    min<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null;
    max<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null;
    /** All rows, the rows where a condition holds, or the values that are not null. */
    count(value?: Key<R>, params?: Params, options?: ValueForms & SyncOptions): number;
    /** Arrow IPC bytes, in the stream framing unless `file` is set. */
    toArrow(options?: ArrowWriteOptions & SyncOptions): Uint8Array;
    toCsv(options?: CsvWriteOptions & SyncOptions): string;
    /** Does nothing, since a Query owns no memory. It lets the same code take a Table or a Query. */
    dispose(): void;
    [Symbol.dispose](): void;
}

/** `validity` has one byte a row, 0 for null, and is itself null where no row is. Values under nulls mean nothing. */
export type Buffers = {
    values: TypedArray;
    validity: Uint8Array | null;
} | {
    codes: Uint32Array;
    labels: string[];
    validity: Uint8Array | null;
};
/** One column of a Table. */
export declare class Series<T = unknown> {
    #private;
    readonly name: string;
    readonly dtype: DType;
    readonly length: number;
    get nullCount(): number;
    /** The engine's own memory, uncopied. It stays valid after `dispose()`. A column with nulls has none. */
    get data(): TypedArray;
    /** The values as in `.data`, or text as codes into distinct labels, with the nulls told apart. */
    buffers(): Buffers;
    /** The value in one row, or undefined past the end. A negative row counts from the end. */
    get(row: number): T | undefined;
    toArray(options?: ValueForms): T[];
    /** A copy as numbers, with NaN for null. Dates and timestamps give milliseconds. */
    toFloat64Array(): Float64Array;
    [Symbol.iterator](): Generator<T, void, void>;
}

export interface SplitEngineOptions {
    /** By default, one for each core. */
    workers?: number;
    /** Starts one worker, which must call `serveSplitWorker`. By default, `spawnSplitWorker`. */
    spawn?: (index: number) => SplitWorker;
    /** For each worker's Context. */
    engineOptions?: ContextOptions;
}
/** Workers that each hold a part of every table, and answer every query for their own rows. */
export declare class SplitEngine {
    #private;
    /** The workers start in the background, and every method waits for them. */
    constructor(options?: SplitEngineOptions);
    /** The number of workers. */
    get size(): number;
    get workers(): readonly SplitWorker[];
    /** Resolves once every worker has started, and rejects if one cannot. */
    get ready(): Promise<void>;
    /** For each worker, the error that stopped it, if any has. */
    get failed(): readonly (Error | undefined)[];
    /** The one-thread Context that merges the workers' answers and holds the resulting Tables. */
    get local(): Context;
    /** Deals a copy of these columns to the workers, in blocks of 4,096 rows. */
    tableAsync<Columns extends Record<keyof Columns, ColumnInput>>(columns: Columns, options?: TableOptions & AsyncOptions): Promise<SplitTable<RowOf<Columns>>>;
    /** Reads Arrow IPC bytes, in the file or the stream framing, and deals out their rows. */
    fromArrowAsync<R extends object = Row>(bytes: Exclude<Contents, string> | ContentStream, options?: ReadOptions & AsyncOptions): Promise<SplitTable<R>>;
    /** Has every worker parse its pieces of the CSV contents. */
    parseCSVAsync<R extends object = Row>(contents: Contents | ContentStream, given?: CsvOptions & AsyncOptions): Promise<SplitTable<R>>;
    /** Fetches CSV, and parses it as `parseCSVAsync` does. */
    loadCSV<R extends object = Row>(url: string | URL, options?: CsvOptions & AsyncOptions): Promise<SplitTable<R>>;
    /** Has every worker read its pieces of the files. */
    readCsv<R extends object = Row>(paths: Paths, given?: CsvOptions & AsyncOptions): Promise<SplitTable<R>>;
    /** Has every worker read its row groups of the files. */
    readParquet<R extends object = Row>(paths: Paths, given?: ReadOptions & AsyncOptions): Promise<SplitTable<R>>;
    /** Opens a live table, which `push`, `writable` and `connect` feed. */
    streamAsync<R extends object = Row>(options: StreamOptions): Promise<StreamTable<R>>;
    /** Rejects pending calls, ends the workers and destroys `local`. An idle engine lets the process exit without it. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

/** A worker's line to its SplitEngine. */
export interface SplitPort {
    post(message: object): void;
    onMessage(listener: (message: unknown) => void): void;
}
/** Makes this thread or process a worker of the SplitEngine whose `spawn` started it. */
export declare function serveSplitWorker(port: SplitPort): void;

/** What `spawn` returns: the line to one worker. Messages must arrive in order, as structured clones. */
export interface SplitWorker {
    post(message: object, transfer: ArrayBuffer[]): void;
    onMessage(listener: (message: unknown) => void): void;
    terminate(): unknown;
    /** The listener is to be called if the worker fails to start, or stops. */
    onError?(listener: (error: unknown) => void): void;
    /** Called when the engine starts to wait for the worker, and when it stops, so that an idle process can exit. */
    ref?(): void;
    unref?(): void;
}
/** Starts a worker thread. It is the default `spawn`. */
export declare function spawnSplitWorker(): SplitWorker;

/** The groups of a split table, waiting for aggregates. The result is a Table of `engine.local`. */
export interface SplitGroupBy<Keys extends object = Row> {
    aggAsync<S extends Spec>(spec: S, params?: Params, options?: GroupOptions & AsyncOptions): Promise<Table<Extended<Keys, Totals<S>>>>;
    aggAsync(aggregates: Expression | readonly Expression[], params?: Params, options?: GroupOptions & AsyncOptions): Promise<Table>;
    aggAsync(...aggregates: Expression[]): Promise<Table>;
}
/** Rows that are spread over the workers of a SplitEngine, or a lazy view of them. Results equal a Table's. */
export declare class SplitTable<R extends object = Row> extends AsyncTable<R> {
    #private;
    /** The rows that the workers hold, whatever a view does with them. */
    get length(): number;
    get columnNames(): string[];
    get schema(): Schema;
    /** What the reader behind this table decided about its input. */
    get notices(): readonly Notice[];
    /** The rows where the condition is true. */
    filter(condition: Expression, params?: Params): SplitTable<R>;
    /** These columns or expressions, in this order. */
    select<K extends Name<R>>(...columns: (K | readonly K[])[]): SplitTable<Pick<R, K>>;
    select<S extends Spec>(spec: S): SplitTable<Totals<S>>;
    select(...columns: (Expression | Spec | readonly Expression[])[]): SplitTable;
    head(rows?: number): SplitTable<R>;
    /** Joins with a Table of any Context, which each query sends to every worker. */
    join<Other extends object>(other: Table<Other>, options: JoinOptions): SplitTable;
    groupBy<K extends Name<R>>(...keys: (K | readonly K[] | GroupOptions)[]): SplitGroupBy<Pick<R, K>>;
    groupBy(...keys: (Expression | Spec | readonly Expression[] | GroupOptions)[]): SplitGroupBy;
    /** The rows as a new split table. Each worker keeps its own. */
    collectAsync(options?: AsyncOptions): Promise<SplitTable<R>>;
    /** A new split table with one more column, or with the one of that name replaced. */
    deriveAsync<N extends string, Value = unknown>(name: N, value: Expression, params?: Params, options?: AsyncOptions): Promise<SplitTable<Extended<R, Record<N, Value>>>>;
    /** The first `k` rows in the order of `by`, as a Table of `engine.local`. Ties keep table order. */
    topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>>;
    /** The `k` rows whose vectors are nearest, best first, with `score` in place of the column. Ties keep table order. */
    vectorSearchAsync(column: Name<R>, query: Vector, options?: SearchOptions & {
        metric?: Metric;
    }): Promise<Row[]>;
    /** Frees the rows on every worker. A view owns none, so for it this does nothing. */
    dispose(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

export interface StreamOptions {
    /** Names and types. `'number'` is f64, `'category'` is string and `'date'` is timestamp. */
    columns: Readonly<Record<string, DType | 'number' | 'category'>>;
    /** By default, `'csv'`. */
    format?: 'csv' | 'ndjson' | 'arrow' | 'vectro';
    /** Whether each CSV feed starts with a line of names, by which the columns are then found. */
    header?: boolean;
    /** Keeps only this many of the latest rows. */
    keepRows?: number;
    /** Keeps only the rows that are at most this much older than the newest event time. */
    keepMs?: number;
    /** It holds dates, or milliseconds since 1970. By default, the only column of dates. */
    timeColumn?: string;
}
/** A TCP server, or a WebSocket one. */
export type StreamAddress = {
    host: string;
    port: number;
} | {
    url: string | URL;
};
export interface StreamConnection {
    /** Resolves once the connection is over, for whatever reason, and queries see its rows. */
    readonly closed: Promise<void>;
    /** Hangs up, and gives `closed`. */
    close(): Promise<void>;
}
export interface StreamError {
    code: 'BAD_LINE' | 'BAD_HEADER' | 'BAD_FRAME' | 'CONNECTION';
    message: string;
    /** `'push'`, or the connection's address. */
    source: string;
}
export interface StreamStats {
    /** The rows kept now. */
    rows: number;
    /** The good rows that have ever come. */
    rowsIn: number;
    badLines: number;
    bytesIn: number;
    perWorker: {
        rows: number;
        rowsIn: number;
    }[];
    /** Up to 100 of the latest. */
    errors: StreamError[];
}
/** A split table that rows keep arriving in. Each query sees the rows that are kept at one moment. */
export declare class StreamTable<R extends object = Row> extends SplitTable<R> {
    #private;
    /** A live view of the rows where the condition is true. */
    filter(condition: Expression, params?: Params): StreamTable<R>;
    /** Adds text or bytes, cut anywhere. The promise waits while the workers are behind; keep the bytes until then. */
    push(chunk: Contents): Promise<void>;
    /** A Node stream to write or pipe a feed into. Each pipeline gets a feed of its own, so several can run at once. */
    get writable(): import('node:stream').Writable;
    /** Has a worker, given by its number or its handle, read a feed by itself. Failures show in `statsAsync()`. */
    connect(worker: number | SplitWorker, to: StreamAddress): StreamConnection;
    /** Resolves once queries and windows see every whole record that has been pushed. */
    flushAsync(): Promise<StreamStats>;
    /** The counts so far, without waiting for what is on its way. */
    statsAsync(): Promise<StreamStats>;
    /** The rows kept now, as a split table that no longer changes. */
    snapshotAsync(options?: AsyncOptions): Promise<SplitTable<R>>;
    /** Keeps totals of this view's rows for each slice of event time, from the rows kept now on. */
    windowAsync(options: StreamWindowOptions): Promise<StreamWindow>;
    /** Closes the connections, and frees the rows and the windows. A view owns none, so for it this does nothing. */
    dispose(): Promise<void>;
}

export interface StreamWindowOptions {
    /** The keys of the groups. Without any, the totals are one row. */
    by?: Expression | readonly Expression[];
    /** The milliseconds in one slice. Slices start at its multiples. */
    every: number;
    /** The milliseconds in the window, rounded up to whole slices. The last slice holds the newest time. */
    last: number;
    /** By default, the stream's. */
    timeColumn?: string;
    agg: Spec;
    /** For `agg`. */
    params?: Params;
}
/** Totals over the newest stretch of event time, which are kept up to date for each slice of it. */
export declare class StreamWindow {
    #private;
    /**
     * One row for each group, sorted by key, as a Table of `engine.local`. With `series`, one for each slice and group,
     * with the slice's start first, under the name of the time column.
     */
    readAsync(options?: {
        series?: boolean;
    } & AsyncOptions): Promise<Table>;
    /** Stops keeping the totals, and frees them. */
    dispose(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

/** `min` and `max` are text, since columns differ in type. The statistics from `mean` on are for numbers. */
export interface ColumnSummary {
    column: string;
    dtype: DType;
    /** Values that are not null. */
    count: number;
    nulls: number;
    distinct: number | null;
    min: string | null;
    max: string | null;
    mean: number | null;
    stddev: number | null;
    p25: number | null;
    median: number | null;
    p75: number | null;
}
/** Rows in the engine's memory. A Table never changes, and has every member of a Query. */
export declare class Table<R extends object = Row> extends Query<R> {
    #private;
    get length(): number;
    get columnNames(): string[];
    get schema(): Schema;
    /** What the readers behind this table decided about their input. */
    get notices(): readonly Notice[];
    col<K extends Name<R>>(name: K): Series<R[K]>;
    /** One row of statistics for each column. */
    describe(): Table<ColumnSummary>;
    /** One row for each value of `index`, and one column for each value of `on`. */
    pivot(options: PivotOptions): Table;
    /** Converts the rows a piece at a time. */
    [Symbol.iterator](): Generator<R, void, void>;
    /** The rows, with bigints as text and bytes and vectors as arrays, since JSON has none of them. */
    toJSON(): unknown[];
    /** An aligned table. */
    toString(options?: PrintOptions): string;
    /** Frees the columns that no other table shares, without waiting for garbage collection. */
    dispose(): void;
}

export type DType = 'null' | 'bool' | `${'i' | 'u'}${8 | 16 | 32 | 64}` | 'f32' | 'f64' | `decimal(${number},${number})` | 'string' | 'binary' | 'date' | 'timestamp' | `timestamp(${'s' | 'ms' | 'us' | 'ns'})` | 'time' | 'interval' | `vector(${number})` | 'list' | 'struct';
/** Each column's type, by name. */
export type Schema = Record<string, DType>;
export type Row = Record<string, unknown>;
export type TypedArray = Int8Array | Int16Array | Int32Array | BigInt64Array | Uint8Array | Uint16Array | Uint32Array | BigUint64Array | Float32Array | Float64Array;
export type Literal = number | bigint | string | boolean | Date | null | TypedArray | readonly Literal[] | Set<Literal>;
export type Params = Readonly<Record<string, Literal>>;
/** By name for `$name`, or by position for `?` and `$1`. */
export type SqlParams = Params | readonly Literal[];
export type ColumnValues = TypedArray | unknown[];
export interface CodedColumn {
    /** Positions in `labels`. A negative or null code is a null. */
    codes: TypedArray | readonly (number | null)[];
    labels: readonly string[];
    validity?: Uint8Array | null;
}
export type ColumnInput = TypedArray | readonly unknown[] | CodedColumn | {
    values: TypedArray;
    validity?: Uint8Array | null;
};
export type ValueOf<Column> = Column extends CodedColumn ? string : Column extends BigInt64Array | BigUint64Array ? number | bigint : Column extends ArrayLike<infer Value> ? Value : unknown;
export type RowOf<Columns> = {
    -readonly [Name in keyof Columns]: ValueOf<Columns[Name]>;
};
/** The row with the columns of `Added` set. */
export type Extended<R, Added> = string extends keyof R | keyof Added ? Row : {
    [Name in keyof R | keyof Added]: Name extends keyof Added ? Added[Name] : R[Name & keyof R];
};
/** How values that have no exact JavaScript number come out. */
export interface ValueForms {
    /** By default, 64-bit integers are numbers if all in their column are safe integers, and else bigints. */
    int64?: 'bigint' | 'string';
    /** By default, decimals are the nearest number. */
    decimal?: 'number' | 'string';
}
export interface SyncOptions {
    /** Called now and then with the share of the input that has been read, and with 1 at the end. */
    onProgress?: (fraction: number) => void;
}
export interface AsyncOptions extends SyncOptions {
    /** Stops the work, and rejects with the signal's reason. */
    signal?: AbortSignal;
}
export interface TableOptions {
    /** `Float32Array` stores floats in half the memory. `Float64Array` stores plain whole numbers as floats too. */
    type?: Float32ArrayConstructor | Float64ArrayConstructor;
    /** Columns of milliseconds or ISO text to store as timestamps. */
    dates?: string | readonly string[];
    nanAsNull?: boolean;
}
/** Something that a reader decided about its input. */
export interface Notice {
    code: string;
    message: string;
    line?: number;
    column?: string;
}

export interface VectorBatch {
    /** One array for each row, or all the rows in one flat Float32Array. */
    vectors: Float32Array | readonly Vector[];
    /** Values to filter by and to return, one for each row. */
    columns?: Readonly<Record<string, ColumnInput>>;
}

export interface VectorIndexOptions extends VectorBatch {
    /** The numbers in each vector. */
    dim: number;
    /** By default, `'cosine'`. */
    metric?: Metric;
}
/** A row's columns, its number in the index, and its similarity or, for `'l2'`, its distance. */
export type Match = Row & {
    row: number;
    score: number;
};
/** Exact nearest-neighbour search over vectors and their columns. */
export declare class VectorIndex {
    #private;
    readonly dim: number;
    readonly metric: Metric;
    private constructor();
    /** An index with a copy of these vectors and columns. */
    static create(host: Context | SplitEngine, options: VectorIndexOptions): Promise<VectorIndex>;
    get length(): number;
    /** Appends all of the rows, or on an error none. Calls take effect in the order in which they are made. */
    addAsync(batch: VectorBatch): Promise<void>;
    /** The `k` best rows, best first. Equal scores come in row order. */
    searchAsync(query: Vector, options?: SearchOptions): Promise<Match[]>;
    /** Frees the rows. On a Context that happens at once, without waiting for the promise. */
    dispose(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

export type Metric = 'cosine' | 'dot' | 'l2';
export type Vector = Float32Array | Float64Array | readonly number[];
export interface SearchOptions extends AsyncOptions {
    /** The most rows to return. By default, 10. */
    k?: number;
    /** Only the rows where this is true are scored. */
    filter?: Expression;
    /** For `filter`. */
    params?: Params;
}

/** Output columns by name. */
export type Spec = Readonly<Record<string, Expression>>;
export interface JoinOptions {
    /** Columns that both sides have. They come out once. */
    on?: string | readonly string[];
    leftOn?: Expression | readonly Expression[];
    rightOn?: Expression | readonly Expression[];
    how?: 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti' | 'cross';
    /** Added to the name of a right column that the left side has too. */
    suffix?: string;
    /** A further condition on a pair of rows, with the columns under their output names. */
    where?: Expression;
    /** For `where`. */
    params?: Params;
    /** Makes a repeated key an error on each side marked `1`. */
    validate?: 'm:1' | '1:1' | '1:m';
    /** `false` waives the left table's order, which can be faster. */
    ordered?: boolean;
}
export interface PivotOptions {
    /** The keys of the rows. */
    index: Expression | readonly Expression[];
    /** Each of its values becomes a column, in sorted order. */
    on: Expression;
    /** Aggregates such as `'mean(price)'`. A plain column is summed if it holds numbers; otherwise the first is taken. */
    values: Expression | readonly Expression[] | Spec;
}
export interface AsofOptions {
    /** The column of both sides whose nearest value matches. */
    on: string;
    /** Columns of both sides that must be equal. */
    by?: string | readonly string[];
    direction?: 'backward' | 'forward' | 'nearest';
    /** The greatest distance that matches: a number, or an interval such as `'5 minutes'`. */
    tolerance?: number | bigint | string | Expr;
    suffix?: string;
}

export {};
