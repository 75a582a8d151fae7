"""End-to-end encryption of any destination. docs/encryption.md gives the byte format and the threat model."""
