//! Numbers and text as bytes.

use super::Decoded;

const SHORT: &str = "a record is cut short";

#[derive(Default)]
pub(super) struct Encoder(pub Vec<u8>);

impl Encoder {
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.extend_from_slice(bytes.as_ref());
    }

    /// LEB128: seven bits a byte, lowest first.
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.raw(text);
    }
}

pub(super) struct Decoder<'b>(pub &'b [u8]);

impl<'b> Decoder<'b> {
    pub fn raw<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(SHORT)?;
        self.0 = rest;
        Ok(*bytes)
    }

    pub fn number(&mut self) -> Decoded<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.raw()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a number is too long")
    }

    pub fn bytes(&mut self, length: u64) -> Decoded<&'b [u8]> {
        usize::try_from(length).ok().and_then(|length| self.0.split_off(..length)).ok_or(SHORT)
    }

    pub fn text(&mut self) -> Decoded<&'b str> {
        let length = self.number()?;
        str::from_utf8(self.bytes(length)?).map_err(|_| "a record is not UTF-8")
    }

    /// A count, and that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}
