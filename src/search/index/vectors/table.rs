//! Vectors in RAM, a byte to a dimension, and how near each is to a query.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::OnceLock,
};

use crate::embed::Fingerprint;

/// A row is the factor that restores its values, as four bytes, and then the values.
const SCALE_BYTES: usize = size_of::<f32>();
/// The mean of about this many rows stands for that of all.
const SAMPLED_ROWS: usize = 1024;

/// The vectors of one passage, as rows laid end to end.
pub struct Entry {
    pub digest: u64,
    pub rows: Vec<u8>,
}

impl Entry {
    pub fn new(digest: u64, vectors: impl Iterator<Item = Vec<f32>>) -> Self {
        let mut rows = Vec::new();
        for vector in vectors {
            let (scale, values) = quantize(&vector);
            rows.extend(scale.to_le_bytes().into_iter().chain(values.into_iter().map(|value| value as u8)));
        }
        Self { digest, rows }
    }
}

/// A vector to compare rows with.
pub struct Probe {
    scale: f32,
    values: Vec<i16>,
}

impl Probe {
    pub fn new(vector: &[f32]) -> Self {
        let (scale, values) = quantize(vector);
        Self { scale, values }
    }
}

/// Whole numbers that fit a byte, and the factor that restores them.
fn quantize(vector: &[f32]) -> (f32, Vec<i16>) {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / f32::from(i8::MAX);
    (scale, vector.iter().map(|value| (value / scale).round() as i16).collect())
}

pub struct Table {
    pub model: Fingerprint,
    bytes: Vec<u8>,
    rows: HashMap<u64, Range<u32>, foldhash::fast::RandomState>,
    /// Made when a table is first too large to compare in full.
    outline: OnceLock<Outline>,
}

/// For each row, a bit to a dimension: whether it lies above the mean.
struct Outline {
    mean: Vec<f32>,
    bits: Vec<u64>,
}

impl Table {
    pub fn new(model: Fingerprint) -> Self {
        Self { model, bytes: Vec::new(), rows: HashMap::default(), outline: OnceLock::new() }
    }

    pub fn row_bytes(&self) -> usize {
        SCALE_BYTES + self.model.dimensions()
    }

    /// How many rows it has.
    pub fn size(&self) -> usize {
        self.bytes.len() / self.row_bytes()
    }

    pub fn rows(&self, digest: u64) -> Option<Range<u32>> {
        self.rows.get(&digest).cloned()
    }

    pub fn add(&mut self, digest: u64, rows: &[u8]) {
        if !self.rows.contains_key(&digest) {
            let (first, row_bytes) = (self.size() as u32, self.row_bytes());
            self.bytes.extend_from_slice(rows);
            self.rows.insert(digest, first..self.size() as u32);
            self.outline.get_mut().into_iter().for_each(|outline| outline.add(rows, row_bytes));
        }
    }

    /// Each digest, with its rows.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        self.rows.iter().map(|(&digest, rows)| (digest, self.bytes_of(rows.clone())))
    }

    /// A table with only the rows of `digests`.
    pub fn only(&self, digests: &HashSet<u64>) -> Self {
        let mut table = Self::new(self.model.clone());
        self.entries()
            .filter(|(digest, _)| digests.contains(digest))
            .for_each(|(digest, rows)| table.add(digest, rows));
        table
    }

    fn bytes_of(&self, rows: Range<u32>) -> &[u8] {
        &self.bytes[rows.start as usize * self.row_bytes()..rows.end as usize * self.row_bytes()]
    }

    /// The cosine of a row and a probe of length 1.
    pub fn cosine(&self, row: u32, probe: &Probe) -> f32 {
        let (scale, values) = split(self.bytes_of(row..row + 1));
        let sum: i32 =
            values.iter().zip(&probe.values).map(|(&ours, &theirs)| i32::from(ours as i8) * i32::from(theirs)).sum();
        sum as f32 * scale * probe.scale
    }

    /// The mean of the rows.
    pub fn mean(&self) -> Vec<f32> {
        if let Some(outline) = self.outline.get() {
            return outline.mean.clone();
        }
        let sample = self.bytes.chunks_exact(self.row_bytes()).step_by(self.size() / SAMPLED_ROWS + 1);
        let (mut mean, count) = (vec![0.0; self.model.dimensions()], sample.len() as f32);
        for row in sample {
            mean.iter_mut().zip(restored(row)).for_each(|(mean, value)| *mean += value / count);
        }
        mean
    }

    /// For each row, in how many dimensions it lies on the other side of the mean than `vector`. That
    /// orders rows roughly as the cosine does, and reads an eighth as much.
    pub fn distances(&self, vector: &[f32]) -> Vec<u16> {
        let outline = self.outline.get_or_init(|| {
            let mut outline = Outline { mean: self.mean(), bits: Vec::new() };
            outline.add(&self.bytes, self.row_bytes());
            outline
        });
        let ours: Vec<_> = sides(vector, &outline.mean).collect();
        let distance = |theirs: &[u64]| theirs.iter().zip(&ours).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() as u16;
        outline.bits.chunks_exact(ours.len()).map(distance).collect()
    }
}

impl Outline {
    fn add(&mut self, rows: &[u8], row_bytes: usize) {
        let mut vector = Vec::new();
        for row in rows.chunks_exact(row_bytes) {
            vector.clear();
            vector.extend(restored(row));
            self.bits.extend(sides(&vector, &self.mean));
        }
    }
}

fn sides(vector: &[f32], mean: &[f32]) -> impl Iterator<Item = u64> {
    let word = |(values, means): (&[f32], &[f32])| {
        values.iter().zip(means).fold(0, |bits, (value, mean)| bits << 1 | u64::from(value > mean))
    };
    vector.chunks(u64::BITS as usize).zip(mean.chunks(u64::BITS as usize)).map(word)
}

fn split(row: &[u8]) -> (f32, &[u8]) {
    row.split_first_chunk().map_or((0.0, &[]), |(scale, values)| (f32::from_le_bytes(*scale), values))
}

fn restored(row: &[u8]) -> impl Iterator<Item = f32> {
    let (scale, values) = split(row);
    values.iter().map(move |&value| f32::from(value as i8) * scale)
}
