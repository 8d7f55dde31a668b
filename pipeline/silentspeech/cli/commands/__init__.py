"""The commands: each is a thin call into a Python function, imported when it is used."""
