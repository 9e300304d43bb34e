//! Where to cut a text into passages.

use std::ops::Range;

/// The most that a passage holds: about a paragraph.
pub const PASSAGE_BYTES: usize = 500;
const LEAST_BYTES: usize = PASSAGE_BYTES * 2 / 5;

/// The places to cut at, best first, each with how many of its bytes stay before the cut.
const BREAKS: [(&str, usize); 6] = [("\n\n", 0), ("\n\r\n", 0), ("\n", 0), (". ", 1), ("。", 3), (" ", 0)];

/// The passages of the bytes `within` a text, without the blank lines between them.
pub fn passages(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let (mut passages, mut start) = (Vec::new(), within.start);
    let last = start + text[within].trim_end().len();
    while start < last {
        start += blank_start(&text[start..last]);
        let end = start + first_passage(&text[start..last]);
        passages.push(start..start + text[start..end].trim_end_matches(['\r', '\n']).len());
        start = end;
    }
    passages.retain(|passage| !passage.is_empty());
    passages
}

/// How much white space starts `text`, short of the indentation of a line.
fn blank_start(text: &str) -> usize {
    let blank = &text[..text.len() - text.trim_start().len()];
    blank.rfind('\n').map(|at| at + 1).filter(|indented| blank.len() - indented < LEAST_BYTES).unwrap_or(blank.len())
}

fn first_passage(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES {
        return text.len();
    }
    // A text that is only a little too long leaves no scrap.
    let end = text.floor_char_boundary(PASSAGE_BYTES.min(text.len() - LEAST_BYTES / 2));
    let from = text.ceil_char_boundary(LEAST_BYTES);
    BREAKS.iter().find_map(|(sign, kept)| Some(from + text[from..end].rfind(sign)? + kept)).unwrap_or(end)
}

/// The sections of a note from `start` on, each with the last heading that opens it. A short note is
/// one section.
pub fn sections(note: &str, start: usize) -> Vec<(&str, Range<usize>)> {
    let mut sections = vec![("", start..note.len())];
    let (mut at, mut is_fenced, mut has_body) = (start, false, false);
    for line in note[start..].split_inclusive('\n') {
        is_fenced ^= line.trim_start().starts_with("```");
        let last = sections.len() - 1;
        match line.strip_prefix('#').and_then(|line| line.trim_start_matches('#').strip_prefix(' ')) {
            Some(heading) if !is_fenced && !has_body => sections[last].0 = heading.trim(),
            Some(heading) if !is_fenced && note.len() - start > PASSAGE_BYTES => {
                sections[last].1.end = at;
                sections.push((heading.trim(), at..note.len()));
                has_body = false;
            }
            _ => has_body |= !line.trim().is_empty(),
        }
        at += line.len();
    }
    sections
}

/// The statements of a note's passage: each item of a list, row of a table, or run of lines that
/// ends a sentence. Headings are left out, unless there is nothing else.
pub fn statements(passage: &str) -> Vec<String> {
    /// Anything shorter means little alone.
    const LEAST_STATEMENT_BYTES: usize = 12;
    let mut statements = Vec::<String>::new();
    for line in passage.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let item = ["- ", "* ", "+ ", "| "].iter().find_map(|mark| line.strip_prefix(mark));
        let continues = |last: &str| item.is_none() && !last.ends_with(['.', '!', '?', '。']);
        match statements.last_mut() {
            Some(last) if last.len() < LEAST_STATEMENT_BYTES || continues(last) => last.extend([" ", line]),
            _ => statements.push(item.unwrap_or(line).into()),
        }
    }
    if statements.is_empty() { vec![passage.into()] } else { statements }
}
