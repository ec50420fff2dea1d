//! `pilaster-tpch SCALE FOLDER` writes each table as `NAME.csv`, and each query as `qN.template` and `qN.answer`.

use std::error::Error;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tpchgen::q_and_a::QueryAndAnswer;
use tpchgen::{csv, generators};

fn write_csv(path: &Path, header: &str, mut rows: impl Iterator<Item = impl Display>) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    writeln!(file, "{header}")?;
    rows.try_for_each(|row| writeln!(file, "{row}"))?;
    file.flush()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [scale, folder] = arguments.as_slice() else {
        return Err("usage: pilaster-tpch SCALE FOLDER".into());
    };
    let (scale, folder) = (scale.parse::<f64>()?, PathBuf::from(folder));
    fs::create_dir_all(&folder)?;

    macro_rules! table {
        ($file:literal, $generator:ident, $row:ident) => {
            let rows = generators::$generator::new(scale, 1, 1).into_iter().map(csv::$row::new);
            write_csv(&folder.join($file), csv::$row::header(), rows)?;
        };
    }
    table!("region.csv", RegionGenerator, RegionCsv);
    table!("nation.csv", NationGenerator, NationCsv);
    table!("supplier.csv", SupplierGenerator, SupplierCsv);
    table!("customer.csv", CustomerGenerator, CustomerCsv);
    table!("part.csv", PartGenerator, PartCsv);
    table!("partsupp.csv", PartSuppGenerator, PartSuppCsv);
    table!("orders.csv", OrderGenerator, OrderCsv);
    table!("lineitem.csv", LineItemGenerator, LineItemCsv);

    for number in 1..=22 {
        let published = QueryAndAnswer::new(number, 1.0)?;
        fs::write(folder.join(format!("q{number}.template")), published.query())?;
        fs::write(folder.join(format!("q{number}.answer")), published.answer())?;
    }
    Ok(())
}
