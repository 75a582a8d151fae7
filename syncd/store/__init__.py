"""The local git repository and this machine's state. The only code that imports dulwich."""
