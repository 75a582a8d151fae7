"""Machines whose agents share skills and instructions. Copies and links need an oracle of their own."""
