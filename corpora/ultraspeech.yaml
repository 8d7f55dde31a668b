# Ultraspeech's bitmaps, after `ssi import ultraspeech`: French, both streams at 60 frames a second.
language: fr
rate: 60
