//! An agent's view of memory: mounts, tools and injected context.
