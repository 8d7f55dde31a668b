# Coretta's Italian and Polish words, for `ssi words`: 11 tracked tongue points, 44 to 68 frames a second.
rate: 60
