//! Lists, a page at a time. A cursor names the last item sent, so writes between pages shift nothing.

use std::str::FromStr;

use serde::Serialize;

use super::{
    error::{ApiError, ApiResult},
    input::{Params, View},
};

const DEFAULT_ITEMS: usize = 20;
const MOST_ITEMS: usize = 100;
const MOST_FULL_ITEMS: usize = 20;

#[derive(Serialize)]
pub(super) struct Page<T> {
    pub data: Vec<T>,
    pub next_page: Option<String>,
}

/// The page that a request asks for.
pub(super) struct Paging<K> {
    pub limit: usize,
    pub after: Option<K>,
}

impl<K: FromStr + ToString> Paging<K> {
    pub fn new(params: &Params, view: View) -> ApiResult<Self> {
        let limit = params.get("limit")?.unwrap_or(DEFAULT_ITEMS);
        if !(1..=MOST_ITEMS).contains(&limit) {
            return Err(ApiError::invalid(format!("`limit` must be from 1 to {MOST_ITEMS}")));
        }
        let decode = |page: &str| String::from_utf8(hex::decode(page.strip_prefix("page_")?).ok()?).ok()?.parse().ok();
        let after = params.get::<String>("page")?.map(|page| decode(&page).ok_or_else(foreign_cursor)).transpose()?;
        Ok(Self { limit: if view == View::Full { limit.min(MOST_FULL_ITEMS) } else { limit }, after })
    }

    /// The first page of `items`, which start after the cursor.
    pub fn cut<T>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        let mut items = items.into_iter();
        let data: Vec<_> = items.by_ref().take(self.limit).collect();
        let next_page = items.next().and(data.last()).map(|last| cursor(&key(last).to_string()));
        Page { data, next_page }
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { data: self.data.into_iter().map(convert).collect(), next_page: self.next_page }
    }
}

pub(super) fn cursor(after: &str) -> String {
    format!("page_{}", hex::encode(after))
}

pub(super) fn foreign_cursor() -> ApiError {
    ApiError::invalid("`page` must be the `next_page` of an earlier reply to the same query")
}
