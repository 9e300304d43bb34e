//! One session's tools over the Model Context Protocol.
