// TPC-H as Polars lazy frames with the published parameters, joins ordered by hand. Its SQL runs only 7 of the 22.
// Money is f64: Polars rounds a product of decimals to the operands' scale, which changes the answers.

export function polarsQueries({ region, nation, supplier, customer, part, partsupp, orders, lineitem }, pl, scale) {
  const { col, lit, len, when } = pl;
  const day = (text) => lit(Date.parse(text) / 86_400_000).cast(pl.Date);
  const is = (name, text) => col(name).eq(lit(text));
  const all = (...conditions) => conditions.reduce((a, b) => a.and(b));
  const during = (name, from, until) =>
    col(name)
      .gtEq(day(from))
      .and(col(name).lt(day(until)));
  const between = (name, low, high) => col(name).gtEq(low).and(col(name).ltEq(high));
  const on = (leftOn, rightOn, how = 'inner') => ({ leftOn, rightOn, how });
  const totals = (frame, keys, ...aggregates) => frame.groupBy(keys, false).agg(...aggregates);
  const only = (condition, value) => when(condition).then(value).otherwise(lit(0));
  const volume = col('l_extendedprice').mul(lit(1).sub(col('l_discount')));
  const revenue = volume.sum().alias('revenue');
  const late = col('l_commitdate').lt(col('l_receiptdate'));
  const nationsOf = (name) => nation.join(region.filter(is('r_name', name)), on('n_regionkey', 'r_regionkey'));
  const suppliersOf = (name) => supplier.join(nation.filter(is('n_name', name)), on('s_nationkey', 'n_nationkey'));

  return {
    q1: () =>
      totals(
        lineitem.filter(col('l_shipdate').ltEq(day('1998-09-02'))),
        ['l_returnflag', 'l_linestatus'],
        col('l_quantity').sum(),
        col('l_extendedprice').sum(),
        revenue,
        volume.mul(col('l_tax').add(1)).sum().alias('charge'),
        ...['l_quantity', 'l_extendedprice', 'l_discount'].map((name) => col(name).mean().alias(`mean_${name}`)),
        len(),
      ).sort(['l_returnflag', 'l_linestatus']),
    q2: () =>
      part
        .filter(col('p_size').eq(15).and(col('p_type').cast(pl.String).str.endsWith('BRASS')))
        .join(partsupp, on('p_partkey', 'ps_partkey'))
        .join(supplier, on('ps_suppkey', 's_suppkey'))
        .join(nationsOf('EUROPE'), on('s_nationkey', 'n_nationkey'))
        .filter(col('ps_supplycost').eq(col('ps_supplycost').min().over('p_partkey')))
        .select('s_acctbal', 's_name', 'n_name', 'p_partkey', 'p_mfgr', 's_address', 's_phone', 's_comment')
        .sort(['s_acctbal', 'n_name', 's_name', 'p_partkey'], [true, false, false, false])
        .head(100),
    q3: () =>
      totals(
        customer
          .filter(is('c_mktsegment', 'BUILDING'))
          .join(orders.filter(col('o_orderdate').lt(day('1995-03-15'))), on('c_custkey', 'o_custkey'))
          .join(lineitem.filter(col('l_shipdate').gt(day('1995-03-15'))), on('o_orderkey', 'l_orderkey')),
        ['o_orderkey', 'o_orderdate', 'o_shippriority'],
        revenue,
      )
        .select('o_orderkey', 'revenue', 'o_orderdate', 'o_shippriority')
        .sort(['revenue', 'o_orderdate'], [true, false])
        .head(10),
    q4: () =>
      totals(
        orders
          .filter(during('o_orderdate', '1993-07-01', '1993-10-01'))
          .join(lineitem.filter(late), on('o_orderkey', 'l_orderkey'))
          .select('o_orderkey', 'o_orderpriority')
          .unique(),
        'o_orderpriority',
        len(),
      ).sort('o_orderpriority'),
    q5: () =>
      totals(
        nationsOf('ASIA')
          .join(customer, on('n_nationkey', 'c_nationkey'))
          .join(orders.filter(during('o_orderdate', '1994-01-01', '1995-01-01')), on('c_custkey', 'o_custkey'))
          .join(lineitem, on('o_orderkey', 'l_orderkey'))
          .join(supplier, on(['l_suppkey', 'n_nationkey'], ['s_suppkey', 's_nationkey'])),
        'n_name',
        revenue,
      ).sort('revenue', true),
    q6: () =>
      lineitem
        .filter(
          all(
            during('l_shipdate', '1994-01-01', '1995-01-01'),
            between('l_discount', 0.05, 0.07),
            col('l_quantity').lt(24),
          ),
        )
        .select(col('l_extendedprice').mul(col('l_discount')).sum()),
    q7() {
      const pair = (alias) =>
        nation.filter(col('n_name').isIn(['FRANCE', 'GERMANY'])).select('n_nationkey', col('n_name').alias(alias));
      const shipped = lineitem
        .filter(during('l_shipdate', '1995-01-01', '1997-01-01'))
        .join(supplier.join(pair('seller'), on('s_nationkey', 'n_nationkey')), on('l_suppkey', 's_suppkey'))
        .join(
          customer.join(pair('buyer'), on('c_nationkey', 'n_nationkey')).join(orders, on('c_custkey', 'o_custkey')),
          on('l_orderkey', 'o_orderkey'),
        )
        .filter(col('seller').neq(col('buyer')))
        .withColumn(col('l_shipdate').dt.year().alias('year'));
      return totals(shipped, ['seller', 'buyer', 'year'], revenue).sort(['seller', 'buyer', 'year']);
    },
    q8: () =>
      totals(
        part
          .filter(is('p_type', 'ECONOMY ANODIZED STEEL'))
          .join(lineitem, on('p_partkey', 'l_partkey'))
          .join(orders.filter(during('o_orderdate', '1995-01-01', '1997-01-01')), on('l_orderkey', 'o_orderkey'))
          .join(customer, on('o_custkey', 'c_custkey'))
          .join(nationsOf('AMERICA').select('n_nationkey'), on('c_nationkey', 'n_nationkey'))
          .join(supplier, on('l_suppkey', 's_suppkey'))
          .join(nation, on('s_nationkey', 'n_nationkey')),
        col('o_orderdate').dt.year(),
        only(is('n_name', 'BRAZIL'), volume).sum().div(volume.sum()),
      ).sort('o_orderdate'),
    q9: () =>
      totals(
        part
          .filter(col('p_name').str.contains('green', true))
          .join(partsupp, on('p_partkey', 'ps_partkey'))
          .join(supplier, on('ps_suppkey', 's_suppkey'))
          .join(nation, on('s_nationkey', 'n_nationkey'))
          .join(lineitem, on(['p_partkey', 'ps_suppkey'], ['l_partkey', 'l_suppkey']))
          .join(orders, on('l_orderkey', 'o_orderkey'))
          .withColumn(col('o_orderdate').dt.year().alias('year')),
        ['n_name', 'year'],
        volume.sub(col('ps_supplycost').mul(col('l_quantity'))).sum(),
      ).sort(['n_name', 'year'], [false, true]),
    q10: () =>
      totals(
        orders
          .filter(during('o_orderdate', '1993-10-01', '1994-01-01'))
          .join(lineitem.filter(is('l_returnflag', 'R')), on('o_orderkey', 'l_orderkey'))
          .join(customer, on('o_custkey', 'c_custkey'))
          .join(nation, on('c_nationkey', 'n_nationkey')),
        ['o_custkey', 'c_name', 'c_acctbal', 'c_phone', 'n_name', 'c_address', 'c_comment'],
        revenue,
      )
        .select('o_custkey', 'c_name', 'revenue', 'c_acctbal', 'n_name', 'c_address', 'c_phone', 'c_comment')
        .sort('revenue', true)
        .head(20),
    q11: () =>
      totals(
        partsupp.join(suppliersOf('GERMANY'), on('ps_suppkey', 's_suppkey')),
        'ps_partkey',
        col('ps_supplycost').mul(col('ps_availqty')).sum().alias('value'),
      )
        .filter(
          col('value').gt(
            col('value')
              .sum()
              .mul(0.0001 / scale),
          ),
        )
        .sort('value', true),
    q12() {
      const urgent = col('o_orderpriority').isIn(['1-URGENT', '2-HIGH']);
      const received = all(
        col('l_shipmode').isIn(['MAIL', 'SHIP']),
        late,
        col('l_shipdate').lt(col('l_commitdate')),
        during('l_receiptdate', '1994-01-01', '1995-01-01'),
      );
      const lines = orders.join(lineitem.filter(received), on('o_orderkey', 'l_orderkey'));
      return totals(lines, 'l_shipmode', urgent.sum().alias('high'), urgent.not().sum()).sort('l_shipmode');
    },
    q13() {
      const ordinary = orders.filter(col('o_comment').str.contains('special.*requests').not());
      const counts = customer.join(
        totals(ordinary, 'o_custkey', len().alias('n')),
        on('c_custkey', 'o_custkey', 'left'),
      );
      return totals(counts, col('n').fillNull(0), len()).sort(['len', 'n'], [true, true]);
    },
    q14: () =>
      lineitem
        .filter(during('l_shipdate', '1995-09-01', '1995-10-01'))
        .join(part, on('l_partkey', 'p_partkey'))
        .select(only(col('p_type').cast(pl.String).str.startsWith('PROMO'), volume).sum().mul(100).div(volume.sum())),
    q15: () =>
      supplier
        .join(
          totals(lineitem.filter(during('l_shipdate', '1996-01-01', '1996-04-01')), 'l_suppkey', revenue).filter(
            col('revenue').eq(col('revenue').max()),
          ),
          on('s_suppkey', 'l_suppkey'),
        )
        .select('s_suppkey', 's_name', 's_address', 's_phone', 'revenue')
        .sort('s_suppkey'),
    q16: () =>
      totals(
        part
          .filter(
            all(
              is('p_brand', 'Brand#45').not(),
              col('p_type').cast(pl.String).str.startsWith('MEDIUM POLISHED').not(),
              col('p_size').isIn([49, 14, 23, 45, 19, 3, 36, 9]),
            ),
          )
          .join(partsupp, on('p_partkey', 'ps_partkey'))
          .join(
            supplier.filter(col('s_comment').str.contains('Customer.*Complaints')),
            on('ps_suppkey', 's_suppkey', 'anti'),
          ),
        ['p_brand', 'p_type', 'p_size'],
        col('ps_suppkey').nUnique(),
      ).sort(['ps_suppkey', 'p_brand', 'p_type', 'p_size'], [true, false, false, false]),
    q17: () =>
      part
        .filter(is('p_brand', 'Brand#23').and(is('p_container', 'MED BOX')))
        .join(lineitem, on('p_partkey', 'l_partkey'))
        .filter(col('l_quantity').lt(col('l_quantity').mean().over('p_partkey').mul(0.2)))
        .select(when(len().gt(0)).then(col('l_extendedprice').sum().div(7)).otherwise(lit(null))),
    q18: () =>
      orders
        .join(
          totals(lineitem, 'l_orderkey', col('l_quantity').sum()).filter(col('l_quantity').gt(300)),
          on('o_orderkey', 'l_orderkey'),
        )
        .join(customer, on('o_custkey', 'c_custkey'))
        .select('c_name', 'o_custkey', 'o_orderkey', 'o_orderdate', 'o_totalprice', 'l_quantity')
        .sort(['o_totalprice', 'o_orderdate'], [true, false])
        .head(100),
    q19() {
      const kind = (brand, containers, quantity, size) =>
        all(
          is('p_brand', brand),
          col('p_container').isIn(containers),
          between('l_quantity', quantity, quantity + 10),
          between('p_size', 1, size),
        );
      return lineitem
        .filter(col('l_shipmode').isIn(['AIR', 'AIR REG']).and(is('l_shipinstruct', 'DELIVER IN PERSON')))
        .join(part, on('l_partkey', 'p_partkey'))
        .filter(
          kind('Brand#12', ['SM CASE', 'SM BOX', 'SM PACK', 'SM PKG'], 1, 5)
            .or(kind('Brand#23', ['MED BAG', 'MED BOX', 'MED PKG', 'MED PACK'], 10, 10))
            .or(kind('Brand#34', ['LG CASE', 'LG BOX', 'LG PACK', 'LG PKG'], 20, 15)),
        )
        .select(revenue);
    },
    q20() {
      const shipped = lineitem
        .filter(during('l_shipdate', '1994-01-01', '1995-01-01'))
        .join(part.filter(col('p_name').str.startsWith('forest')), on('l_partkey', 'p_partkey', 'semi'));
      const overstocked = partsupp
        .join(
          totals(shipped, ['l_partkey', 'l_suppkey'], col('l_quantity').sum()),
          on(['ps_partkey', 'ps_suppkey'], ['l_partkey', 'l_suppkey']),
        )
        .filter(col('ps_availqty').gt(col('l_quantity').mul(0.5)));
      return suppliersOf('CANADA')
        .join(overstocked, on('s_suppkey', 'ps_suppkey', 'semi'))
        .select('s_name', 's_address')
        .sort('s_name');
    },
    q21() {
      const waiting = lineitem
        .filter(late)
        .join(suppliersOf('SAUDI ARABIA'), on('l_suppkey', 's_suppkey'))
        .join(orders.filter(is('o_orderstatus', 'F')), on('l_orderkey', 'o_orderkey', 'semi'))
        .select('l_orderkey', 's_name');
      const loneCulprit = totals(
        lineitem.join(waiting, { on: 'l_orderkey', how: 'semi' }),
        'l_orderkey',
        col('l_suppkey').nUnique().alias('suppliers'),
        col('l_suppkey').filter(late).nUnique().alias('late'),
      ).filter(col('suppliers').gt(1).and(col('late').eq(1)));
      return totals(waiting.join(loneCulprit, { on: 'l_orderkey' }), 's_name', len())
        .sort(['len', 's_name'], [true, false])
        .head(100);
    },
    q22: () =>
      totals(
        customer
          .withColumn(col('c_phone').str.slice(0, 2).alias('code'))
          .filter(col('code').isIn(['13', '31', '23', '29', '30', '18', '17']))
          .filter(col('c_acctbal').gt(col('c_acctbal').filter(col('c_acctbal').gt(0)).mean()))
          .join(orders, on('c_custkey', 'o_custkey', 'anti')),
        'code',
        len(),
        col('c_acctbal').sum(),
      ).sort('code'),
  };
}
