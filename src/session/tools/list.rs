//! Showing a folder.

use super::{MOST_CHARACTERS, Turn, no_such_path};
use crate::{
    Item, Listing, Result, StoreExt,
    session::{
        command::Lines,
        place::{Attached, Place, ROOT},
        refuse,
        seen::Seen,
    },
};

const MOST_ENTRIES: usize = 200;

/// Adding up a folder would take as long as the folder is large, so it shows as on a disk.
const FOLDER_SIZE: &str = "4K";

impl Turn<'_> {
    pub(super) async fn list(&self, place: Option<Place<'_>>, range: Option<Lines>) -> Result<String> {
        let path = place.as_ref().map_or(ROOT, |place| &place.shown);
        let mut listing = format!(
            "Here're the files and directories up to 2 levels deep in {path}, \
             excluding hidden items and node_modules:\n{FOLDER_SIZE}\t{path}"
        );
        let Some(place) = place else {
            let tops = self.session.locate_all(ROOT).await?;
            let share = Lines { first: 1, last: (MOST_ENTRIES / tops.len()).max(1) };
            for top in tops {
                listing += &format!("\n{FOLDER_SIZE}\t{}/", top.shown);
                one_level(&mut listing, &top, share).await?;
            }
            return Ok(listing);
        };
        let first = Listing { limit: MOST_ENTRIES, ..Listing::of(place.folder()) };
        let page = place.attached.store().browse(&first, 2).await?;
        if page.items.is_empty() && place.path.is_some() {
            return refuse(no_such_path(&place.shown));
        }
        let bytes: usize = page.items.iter().map(|item| item.path().len() + 16).sum();
        if range.is_some() || page.next.is_some() || bytes > MOST_CHARACTERS {
            if one_level(&mut listing, &place, range.unwrap_or(Lines::ALL)).await? {
                listing += "\n[Only one level is shown. View a directory to see inside it.]";
            }
            return Ok(listing);
        }
        let mut folder = "";
        for item in &page.items {
            let inside = &item.path()[first.prefix.as_str().len()..];
            if let Some((name, _)) = inside.split_once('/').filter(|&(name, _)| name != folder && !is_hidden(name)) {
                listing += &format!("\n{FOLDER_SIZE}\t{}/{name}/", place.shown);
                folder = name;
            }
            entry(&mut listing, &place, inside, item);
        }
        Ok(listing)
    }
}

/// Lists the entries in `range` of the folder itself, and says whether any was a folder.
async fn one_level(listing: &mut String, place: &Place<'_>, range: Lines) -> Result<bool> {
    let last = range.last.min(range.first.saturating_add(MOST_ENTRIES - 1));
    let mut rest = Listing::of(place.folder());
    let (mut passed, mut folders) = (0, false);
    while passed < last && listing.len() < MOST_CHARACTERS {
        rest.limit = (last - passed).min(1000);
        let page = place.attached.store().browse(&rest, 1).await?;
        let end = passed + page.items.len();
        for item in &page.items {
            if listing.len() >= MOST_CHARACTERS {
                break;
            }
            passed += 1;
            if passed >= range.first {
                folders |= matches!(item, Item::Folder(_));
                entry(listing, place, &item.path()[rest.prefix.as_str().len()..], item);
            }
        }
        if page.next.is_none() && passed == end {
            return Ok(folders);
        }
        rest.after = page.next;
    }
    let (path, next) = (&place.shown, passed + 1);
    *listing +=
        &format!("\n[Cut after entry {passed}. View {path} with view_range [{next}, -1] for the rest, or search.]");
    Ok(folders)
}

fn entry(listing: &mut String, place: &Place, inside: &str, item: &Item) {
    if inside.split('/').any(is_hidden) {
        return;
    }
    let size = match item {
        Item::Folder(_) => FOLDER_SIZE.into(),
        Item::Memory(record) => {
            place.attached.listed(record);
            size(record.content_size_bytes.unwrap_or(0))
        }
    };
    listing.extend(["\n", &size, "\t", &place.shown, "/", inside]);
}

impl Attached {
    fn listed(&self, record: &crate::Record) {
        // A listing does not show what has changed in a file that the model has read.
        if self.seen.latest(record.memory_id).is_none_or(|seen| seen.spans.is_none() && seen.noticed != record.id) {
            self.seen.set(record.memory_id, Seen { noticed: record.id, spans: None });
        }
    }
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}

/// Such as `6B`, `4K` or `1.5K`.
pub(super) fn size(bytes: u32) -> String {
    let (unit, letter) =
        [(1 << 20, 'M'), (1 << 10, 'K')].into_iter().find(|&(unit, _)| bytes >= unit).unwrap_or((1, 'B'));
    let tenths = (u64::from(bytes) * 10 + u64::from(unit) / 2) / u64::from(unit);
    if bytes.is_multiple_of(unit) {
        format!("{}{letter}", bytes / unit)
    } else {
        format!("{}.{}{letter}", tenths / 10, tenths % 10)
    }
}
