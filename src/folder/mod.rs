//! Real files: import, export and two-way sync.
