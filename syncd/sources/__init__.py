"""Following a team's skills: reads a source, and plans `follow`, `update`, `unfollow` and `propose`."""
