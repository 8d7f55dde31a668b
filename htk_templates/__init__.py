"""Prototypes, configurations and edit scripts for HTK."""
