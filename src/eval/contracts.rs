//! A generated set of 19 contracts with three facts in each, and questions that span them.

use super::{agent::is_number, pick};
use crate::dream::RequiredFacts;

const VENDORS: [&str; 19] = [
    "Alderon", "Brixley", "Corvane", "Dunmoor", "Elsworth", "Fenwick", "Garrity", "Holloway", "Iverton", "Jessop",
    "Kestrel", "Larkin", "Marlowe", "Norcott", "Oakhurst", "Pellam", "Quarles", "Rushden", "Selwyn",
];
const LAWS: [&str; 4] = ["Ohio", "Delaware", "Ontario", "Scotland"];
const NOTICES: [usize; 4] = [30, 45, 60, 90];

pub(super) struct Contract {
    vendor: &'static str,
    cap_thousands: usize,
    notice_days: usize,
    law: &'static str,
    /// Contracts say the same things in different words.
    wording: usize,
}

pub(super) enum ExpectedAnswer {
    Number(usize),
    Vendors(Vec<&'static str>),
}

pub(super) fn generate(seed: u64) -> Vec<Contract> {
    let contract = |(n, vendor)| {
        let roll = |what: &str, bound| pick(seed, format_args!("{what} {vendor}"), bound);
        // The first four make sure that every law and period occurs.
        let either = |what| if n < 4 { n } else { roll(what, 4) };
        let (notice_days, law) = (NOTICES[either("notice")], LAWS[either("law")]);
        Contract { vendor, cap_thousands: 100 + 5 * roll("cap", 170), notice_days, law, wording: roll("wording", 2) }
    };
    VENDORS.into_iter().enumerate().map(contract).collect()
}

impl Contract {
    pub fn text(&self) -> String {
        let Self { vendor, cap_thousands, notice_days, law, wording } = self;
        let cap = [
            "The Supplier's total liability is capped at ${},000.",
            "The Buyer may recover no more than ${},000 in all.",
        ];
        let notice = [
            "Either party may also terminate on {} days notice.",
            "Otherwise it ends {} days after either party says so in writing.",
        ];
        let governed =
            ["This agreement is governed by the law of {}.", "The statutes and courts of {} decide any dispute."];
        include_str!("contract.md")
            .replace("{vendor}", vendor)
            .replace("{cap}", &cap[*wording].replace("{}", &cap_thousands.to_string()))
            .replace("{notice}", &notice[*wording].replace("{}", &notice_days.to_string()))
            .replace("{law}", &governed[*wording].replace("{}", law))
    }
}

/// All 57.
pub(super) fn facts(contracts: &[Contract]) -> RequiredFacts {
    let three = |Contract { vendor, cap_thousands, notice_days, law, .. }: &Contract| {
        [format!("{cap_thousands},000"), notice_days.to_string(), law.to_string()]
            .map(|value| vec![vendor.to_string(), value])
    };
    RequiredFacts(contracts.iter().flat_map(three).collect())
}

pub(super) fn question(contracts: &[Contract], number: usize) -> (String, ExpectedAnswer) {
    let (law, days) = (LAWS[(number + number / 4) % 4], NOTICES[number / 4 % 4]);
    let under_law = || contracts.iter().filter(|contract| contract.law == law);
    let vendors = |wanted: &dyn Fn(&Contract) -> bool| {
        ExpectedAnswer::Vendors(
            contracts.iter().filter(|contract| wanted(contract)).map(|contract| contract.vendor).collect(),
        )
    };
    let (text, answer) = match number % 4 {
        0 => (format!("Which suppliers' contracts are under the law of {law}?"), vendors(&|c| c.law == law)),
        1 => (
            format!("What is the sum, in dollars, of the liability caps of the contracts under the law of {law}?"),
            ExpectedAnswer::Number(under_law().map(|contract| contract.cap_thousands * 1000).sum()),
        ),
        2 => {
            let over = 400 + 50 * (number / 4 % 8);
            (format!("Which suppliers have a liability cap above ${over},000?"), vendors(&|c| c.cap_thousands > over))
        }
        _ => {
            let with_notice = || contracts.iter().filter(|contract| contract.notice_days == days);
            let highest = with_notice().map(|contract| contract.cap_thousands).max();
            let text = format!(
                "Of the contracts that can be ended on {days} days' notice, whose has the highest liability cap?"
            );
            (text, vendors(&|c| c.notice_days == days && Some(c.cap_thousands) == highest))
        }
    };
    (format!("{text} Answer with the number or the names alone."), answer)
}

impl ExpectedAnswer {
    pub fn is(&self, given: &str) -> bool {
        match self {
            Self::Number(number) => is_number(given, *number as f64),
            Self::Vendors(wanted) => {
                VENDORS.iter().all(|name| given.to_lowercase().contains(&name.to_lowercase()) == wanted.contains(name))
            }
        }
    }
}
