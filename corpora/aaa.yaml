# Exports of Articulate Assistant Advanced, and UltraSuite, after `ssi import aaa`. The ultrasound runs at
# about 120 frames a second, so a higher rate keeps short gestures. Change the language to the prompts' own.
language: en
rate: 100
