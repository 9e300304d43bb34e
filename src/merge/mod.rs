//! Three-way merging of text.
