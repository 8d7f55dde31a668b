"""`python -m silentspeech` is `ssi`."""

from silentspeech.cli.main import main

main()
