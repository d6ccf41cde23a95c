"""The `cv` command: parse, call one function, print."""
