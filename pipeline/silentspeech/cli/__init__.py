"""The `ssi` command."""
