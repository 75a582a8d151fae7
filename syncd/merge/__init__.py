"""Three-way merges of trees, lines, memory entries and frontmatter. No I/O."""
