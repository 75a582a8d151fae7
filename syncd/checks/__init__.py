"""Rules for SKILL.md, secrets and deletions. No I/O."""
