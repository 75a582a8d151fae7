"""Memory and plan ledgers that follow a project from one checkout to another."""
