"""What is known about each coding agent: its folders, its projects and its hooks."""
