"""One library of skills, and one file of instructions, for every agent. It only plans. See docs/sharing.md."""
