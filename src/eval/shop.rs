//! A generated database whose schema does not tell the whole truth.
//!
//! Amounts are in cents, but in dollars for the `legacy` channel. Status 7 is a refund. Orders that
//! were retried are there twice under one reference. Accounts at one domain are tests.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rusqlite::{Connection, InterruptHandle, types::Value};

use super::pick;
use crate::{Error, Result, task::blocking};

const REGIONS: [&str; 4] = ["north", "south", "east", "west"];
const PRODUCTS: [&str; 4] = ["kettle", "lamp", "rug", "stool"];
const SCHEMA: &str = "CREATE TABLE customers (id INTEGER, email TEXT, region TEXT);
CREATE TABLE orders (id INTEGER, ref TEXT, customer INTEGER, product TEXT, amount INTEGER, channel TEXT, status INTEGER);";

pub(super) struct Shop {
    database: Arc<Mutex<Connection>>,
    interrupt: InterruptHandle,
    /// The region, product and dollars of each real sale.
    sales: Vec<(&'static str, &'static str, usize)>,
    seed: u64,
}

pub(super) struct Question {
    pub text: String,
    pub answer: f64,
    /// What a colleague would say on seeing a wrong answer: one quirk at a time.
    pub hint: &'static str,
}

impl Shop {
    pub fn generate(seed: u64) -> Result<Self> {
        let (mut script, mut sales) = (SCHEMA.to_owned(), Vec::new());
        let (region, is_test) = (|customer: usize| REGIONS[customer % 4], |customer: usize| customer % 7 == 3);
        for id in 0..60 {
            let domain = if is_test(id) { "brightpath.example" } else { ["mail.example", "post.example"][id % 2] };
            script += &format!("INSERT INTO customers VALUES ({id}, 'c{id}@{domain}', '{}');", region(id));
        }
        for n in 0..600 {
            let roll = |what: &str, bound| pick(seed, format_args!("{what} {n}"), bound);
            let (customer, product, dollars) =
                (roll("customer", 60), PRODUCTS[roll("product", 4)], 5 + roll("price", 400));
            let (channel, amount) =
                [("legacy", dollars), ("web", dollars * 100), ("app", dollars * 100)][roll("channel", 3)];
            let status = [1, 2, 2, 3, 7][roll("status", 5)];
            for copy in 0..1 + usize::from(roll("retry", 6) == 0) {
                let id = 2 * n + copy;
                script += &format!(
                    "INSERT INTO orders VALUES ({id}, 'R{n}', {customer}, '{product}', {amount}, '{channel}', {status});"
                );
            }
            sales.extend((status != 7 && !is_test(customer)).then_some((region(customer), product, dollars)));
        }
        let database = Connection::open_in_memory()
            .and_then(|database| database.execute_batch(&(script + "PRAGMA query_only = ON;")).map(|()| database));
        let database = database.map_err(|e| Error::storage("the evaluation's database", e))?;
        Ok(Self { interrupt: database.get_interrupt_handle(), database: Arc::new(database.into()), sales, seed })
    }

    pub fn question(&self, number: usize) -> Question {
        let place = pick(self.seed, "first question", 16) + number * 5;
        let (region, product) = (REGIONS[place % 4], PRODUCTS[place / 4 % 4]);
        let sold: Vec<_> =
            self.sales.iter().filter(|sale| (sale.0, sale.1) == (region, product)).map(|sale| sale.2).collect();
        let (asked, answer) = match number % 2 {
            0 => ("How many real sales were there", sold.len()),
            _ => ("What was the revenue, in dollars, from real sales", sold.iter().sum()),
        };
        let hints = [
            "Status 7 is a refund, and the brightpath.example accounts are our own tests.",
            "A retried order is there twice, under one ref.",
            "The legacy channel stores dollars, and the others cents.",
        ];
        let text = format!(
            "{asked} of the {product} in the {region} region? Answer with the number alone. The schema:\n{SCHEMA}"
        );
        Question { text, answer: answer as f64, hint: hints[number % hints.len()] }
    }

    /// Runs the model's query. Its faults are text for the model.
    pub async fn query(&self, sql: &str) -> Result<String> {
        let (database, sql) = (self.database.clone(), sql.to_owned());
        let mut running =
            std::pin::pin!(blocking(move || Ok(select(&database.lock(), &sql).unwrap_or_else(|e| e.to_string()))));
        match tokio::time::timeout(Duration::from_secs(5), &mut running).await {
            Ok(rows) => rows,
            Err(_) => {
                self.interrupt.interrupt();
                running.await
            }
        }
    }
}

fn select(database: &Connection, sql: &str) -> rusqlite::Result<String> {
    // As a subquery it can only read: `ATTACH` and `VACUUM INTO` would reach files.
    let mut statement =
        database.prepare(&format!("SELECT * FROM ({}\n) LIMIT 30", sql.trim().trim_end_matches(';')))?;
    let (width, mut lines) = (statement.column_count(), vec![Vec::from_iter(statement.column_names()).join("|")]);
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let cell = |column| match row.get(column) {
            Ok(Value::Integer(number)) => number.to_string(),
            Ok(Value::Real(number)) => number.to_string(),
            Ok(Value::Text(text)) => text,
            _ => "NULL".into(),
        };
        lines.push((0..width).map(cell).collect::<Vec<_>>().join("|"));
    }
    Ok(lines.join("\n"))
}
