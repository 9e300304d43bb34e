//! The queries.
//!
//! Each new connection prepares its statements again, and one that gives whole records takes longest. So those that a
//! session needs are shared where they can be.

use bytes::Bytes;
use rusqlite::{ToSql, params};

use super::{database::Database, rows};
use crate::{
    CommitId, Cursor, Error, Listing, Memory, MemoryId, MemoryPath, Position, Prefix, Query, Receipt, Record, Result,
    Settings, Space, Status, StoreUsage, Tally, VersionId, rules::State,
};

impl Database {
    /// The note at `path`. If `earlier` is still the current version, its text is not read again.
    pub(super) fn current(&self, path: &MemoryPath, earlier: Option<Memory>) -> Result<Option<Memory>> {
        self.consistently(|| {
            let Some(head) = self.head(path)? else { return Ok(None) };
            if let Some(unchanged) = earlier.filter(|earlier| earlier.record == head) {
                return Ok(Some(unchanged));
            }
            let (id, content) = (head.id, self.content(head.id)?);
            if content.is_none() && head.content_sha256.is_some() {
                return Err(id.missing_content());
            }
            Memory::assemble(head, content)?.map(Some).ok_or(Error::Redacted(id))
        })
    }

    pub(super) fn head_at(&self, path: &MemoryPath, at: Position) -> Result<Option<Record>> {
        self.consistently(|| {
            self.status()?.check_readable(at)?;
            if let Some(head) = self.head(path)?.filter(|head| head.position() <= at) {
                return Ok(Some(head));
            }
            self.one(
                "SELECT * FROM versions WHERE sequence = coalesce(
                   (SELECT sequence FROM recent_past WHERE until > ?3 AND path = ?1 AND sequence <= ?2),
                   (SELECT iif(until > ?3, sequence, NULL) FROM past
                    WHERE path = ?1 AND sequence <= ?2 ORDER BY sequence DESC LIMIT 1))",
                params![path.as_str(), *VersionId::sequences_at(at).end() as i64, at as i64],
                rows::record,
            )
        })
    }

    pub(super) fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        let Some(at) = listing.at else { return self.list_now(listing) };
        self.consistently(|| {
            let status = self.status()?;
            status.check_readable(at)?;
            if at == status.position() { self.list_now(listing) } else { self.list_at(listing, at) }
        })
    }

    fn list_now(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.heads_in(&just_after(listing.start()), &listing.prefix.end(), listing.limit)
    }

    /// The current versions whose paths are `first` or later, and before `end`.
    fn heads_in(&self, first: &str, end: &str, limit: usize) -> Result<Vec<Record>> {
        let sql = "SELECT versions.* FROM heads CROSS JOIN versions USING (sequence)
                   WHERE heads.path >= ? AND heads.path < ? ORDER BY heads.path";
        self.collect(sql, &[&first, &end], limit, |_| true)
    }

    /// Filters after the merge, so that no table is read beyond the page's last path.
    fn list_at(&self, listing: &Listing, at: Position) -> Result<Vec<Record>> {
        let mut sequences = Vec::new();
        self.scan(
            "SELECT path, sequence, NULL FROM heads WHERE path > ?1 AND path < ?2 UNION ALL
             SELECT * FROM past WHERE path > ?1 AND path < ?2 UNION ALL
             SELECT * FROM recent_past WHERE until > ?3 AND path > ?1 AND path < ?2 ORDER BY path",
            params![listing.start(), listing.prefix.end(), at as i64],
            |row| {
                let (sequence, until) = (row.get::<_, i64>(1)?, row.get::<_, Option<i64>>(2)?);
                if VersionId::position_of(sequence as u64) <= at && until.is_none_or(|until| until as u64 > at) {
                    sequences.push(sequence);
                }
                Ok(sequences.len() < listing.limit)
            },
        )?;
        let missing = || Error::damaged(self.name(), "a listed version is missing");
        sequences
            .into_iter()
            .take(listing.limit)
            .map(|sequence| self.by_sequence(sequence)?.ok_or_else(missing))
            .collect()
    }

    fn by_sequence(&self, sequence: i64) -> Result<Option<Record>> {
        self.one("SELECT * FROM versions WHERE sequence = ?", [sequence], rows::record)
    }

    pub(super) fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let Some(range) = query.sequences() else { return Ok(Vec::new()) };
        let (mut first, mut last) = (*range.start() as i64, *range.end() as i64);
        if let Some(commit) = query.commit {
            let Some(own) = self.position_of(commit)?.map(VersionId::sequences_at) else { return Ok(Vec::new()) };
            (first, last) = (first.max(*own.start() as i64), last.min(*own.end() as i64));
        }
        if let Some(memory) = query.memory {
            self.versions_of(memory, query, first, last)
        } else if let Some(path) = &query.path {
            self.versions_at(path, query, first, last)
        } else if first == last {
            Ok(self.by_sequence(first)?.into_iter().filter(|record| query.matches(record)).collect())
        } else {
            self.consistently(|| self.versions_between(query, first, last))
        }
    }

    /// Reads the log, skipping each span whose summary rules it out.
    fn versions_between(&self, query: &Query, first: i64, last: i64) -> Result<Vec<Record>> {
        let system = query.space.map(|space| space == Space::System);
        let (actor, operation) = (query.actor.as_ref().map(ToString::to_string), query.operation.map(|it| it as u8));
        let from = query.not_before.map_or(i64::MIN, |time| time.as_microsecond());
        let to = query.not_after.map_or(i64::MAX, |time| time.as_microsecond());
        let mut ranges = vec![(first, last)];
        if system == Some(true) || actor.is_some() || operation.is_some() || (from, to) != (i64::MIN, i64::MAX) {
            ranges.clear();
            self.scan(
                "SELECT first, last FROM spans WHERE last >= ?1 AND first <= ?2 AND any_system >= coalesce(?3, 0)
                 AND coalesce(instr(',' || actors || ',', ',' || ?4 || ','), 1) AND last_operation >= coalesce(?5, 0)
                 AND latest >= ?6 AND earliest <= ?7
                 UNION ALL SELECT coalesce(max(last), 0) + 1, ?2 FROM spans",
                params![first, last, system, actor, operation, from, to],
                |row| {
                    ranges.push((first.max(row.get(0)?), last.min(row.get(1)?)));
                    Ok(true)
                },
            )?;
            ranges.sort_by_key(|&(first, _)| if query.oldest_first { first } else { -first });
        }
        // `matches` decides; these tests only spare it the decoding of most rows.
        let sql = format!(
            "SELECT * FROM versions WHERE sequence BETWEEN ?1 AND ?2 AND system = coalesce(?3, system)
             AND actor = coalesce(?4, actor) AND operation = coalesce(?5, operation)
             AND time BETWEEN ?6 AND ?7 ORDER BY sequence {}",
            order(query)
        );
        let mut found = Vec::new();
        for (first, last) in ranges {
            let params = params![first, last, system, actor, operation, from, to];
            found.extend(self.collect(&sql, params, query.limit - found.len(), |record| query.matches(record))?);
        }
        Ok(found)
    }

    fn versions_of(&self, memory: MemoryId, query: &Query, first: i64, last: i64) -> Result<Vec<Record>> {
        // A `+` keeps SQLite from seeking to `first` in place of the start of the tail.
        self.look_up(&[("lineage", ""), ("tail", "+")], query, |(index, plus), wanted| {
            let sql = format!(
                "SELECT versions.* FROM {index} AS found CROSS JOIN versions USING (sequence)
                 WHERE found.memory = ? AND {plus}found.sequence BETWEEN ? AND ? ORDER BY found.sequence {}",
                order(query)
            );
            self.collect(&sql, &[&memory.0.to_bytes(), &first, &last], wanted, |record| query.matches(record))
        })
    }

    fn versions_at(&self, path: &MemoryPath, query: &Query, first: i64, last: i64) -> Result<Vec<Record>> {
        self.look_up(&["past", "recent_past", "heads"], query, |index, wanted| {
            let (mut found, order) = (Vec::new(), order(query));
            let sql =
                format!("SELECT sequence FROM {index} WHERE path = ? AND sequence BETWEEN ? AND ? ORDER BY 1 {order}");
            let mut failure = Ok(());
            self.scan(&sql, params![path.as_str(), first, last], |row| {
                failure =
                    self.by_sequence(row.get(0)?).map(|record| found.extend(record.filter(|it| query.matches(it))));
                Ok(failure.is_ok() && found.len() < wanted)
            })?;
            failure.map(|()| found)
        })
    }

    /// Asks each of `indexes`, which run from the oldest versions to the newest, for as many as are still wanted.
    fn look_up<I>(
        &self,
        indexes: &[I],
        query: &Query,
        ask: impl Fn(&I, usize) -> Result<Vec<Record>>,
    ) -> Result<Vec<Record>> {
        let (mut indexes, mut found) = (indexes.iter(), Vec::new());
        self.consistently(|| {
            while found.len() < query.limit
                && let Some(index) = if query.oldest_first { indexes.next() } else { indexes.next_back() }
            {
                found.extend(ask(index, query.limit - found.len())?);
            }
            Ok(found)
        })
    }

    fn collect(
        &self,
        sql: &str,
        params: &[&dyn ToSql],
        limit: usize,
        keep: impl Fn(&Record) -> bool,
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        if limit > 0 {
            self.scan(sql, params, |row| {
                records.extend(Some(rows::record(row)?).filter(&keep));
                Ok(records.len() < limit)
            })?;
        }
        Ok(records)
    }

    fn position_of(&self, commit: CommitId) -> Result<Option<Position>> {
        let sql = "SELECT position FROM tail WHERE commit_id = ?1 UNION ALL SELECT position FROM commits WHERE id = ?1";
        self.one(sql, [commit.0], |row| Ok(row.get::<_, i64>(0)? as u64))
    }

    /// The content of each of `versions`, stopping early once `most_bytes` have been read.
    pub(super) fn contents(&self, versions: &[VersionId], most_bytes: usize) -> Result<Vec<Option<Bytes>>> {
        self.consistently(|| {
            let (mut contents, mut bytes) = (Vec::new(), 0);
            while bytes < most_bytes
                && let Some(&version) = versions.get(contents.len())
            {
                let content = self.content(version)?;
                bytes += content.as_ref().map_or(0, Bytes::len);
                contents.push(content);
            }
            Ok(contents)
        })
    }

    pub(super) fn content(&self, id: VersionId) -> Result<Option<Bytes>> {
        let pieces = rows::pieces_of(id.sequence());
        let mut content: Option<Vec<u8>> = None;
        self.scan(
            "SELECT bytes FROM contents WHERE piece BETWEEN ? AND ? ORDER BY piece",
            [pieces.start(), pieces.end()],
            |row| {
                content.get_or_insert_default().extend_from_slice(row.get_ref(0)?.as_blob()?);
                Ok(true)
            },
        )?;
        Ok(content.map(Bytes::from))
    }

    /// Reads every record.
    pub(super) fn count_usage(&self) -> Result<StoreUsage> {
        let mut usage = StoreUsage::default();
        self.scan("SELECT * FROM versions", [], |row| {
            usage.add_past(&rows::record(row)?);
            Ok(true)
        })?;
        self.scan("SELECT versions.* FROM heads CROSS JOIN versions USING (sequence)", [], |row| {
            usage.make_current(&rows::record(row)?);
            Ok(true)
        })?;
        Ok(usage)
    }
}

/// The first text that sorts after `path`.
fn just_after(path: &str) -> String {
    [path, "\0"].concat()
}

fn order(query: &Query) -> &'static str {
    if query.oldest_first { "ASC" } else { "DESC" }
}

impl State for Database {
    fn status(&self) -> Result<Status> {
        // `versions.*` ends with the usage, except in format 1.
        let sql = "SELECT horizon, settings, versions.*
                   FROM store LEFT JOIN versions ON sequence = (SELECT max(sequence) FROM versions)";
        let status = self.one(sql, [], |row| {
            let position = VersionId::position_of(row.get::<_, Option<i64>>(2)?.unwrap_or(0) as u64);
            let usage = row.get_ref(18).ok().and_then(|usage| rows::decode_usage(usage.as_blob().ok()?));
            Ok(Status {
                cursor: Cursor { position, commit_id: row.get::<_, Option<_>>(3)?.map(CommitId) },
                horizon: row.get::<_, i64>(0)? as u64,
                settings: Settings::parse(row.get_ref(1)?.as_bytes()?).map_err(rows::undecodable)?,
                tally: usage.map(|usage| Tally { position, usage }).unwrap_or_default(),
            })
        })?;
        status.ok_or_else(|| Error::damaged(self.name(), "its settings are missing"))
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        let Some(position) = self.position_of(commit)? else { return Ok(None) };
        let versions =
            self.versions(&Query { positions: position..=position, limit: usize::MAX, ..Query::since(0) })?;
        Ok(Some(Receipt::replay(commit, position, versions)))
    }

    fn head(&self, path: &MemoryPath) -> Result<Option<Record>> {
        Ok(self.heads_in(path.as_str(), &just_after(path.as_str()), 1)?.pop())
    }

    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>> {
        Ok(self.list_now(&Listing { after: Some(after.into()), limit: 1, ..Listing::of(folder.clone()) })?.pop())
    }

    fn latest(&self, memory: MemoryId) -> Result<Option<Record>> {
        let sql = "SELECT * FROM versions WHERE sequence = coalesce(
                     (SELECT max(sequence) FROM tail WHERE memory = ?1),
                     (SELECT max(sequence) FROM lineage WHERE memory = ?1))";
        self.one(sql, [memory.0.to_bytes()], rows::record)
    }

    fn version(&self, id: VersionId) -> Result<Option<Record>> {
        Ok(self.by_sequence(id.sequence() as i64)?.filter(|record| record.id == id))
    }
}
