"""The local web page for recording and talking."""
