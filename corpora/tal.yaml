# The Tongue and Lips corpus, after `ssi import tal`: English; ultrasound at about 80 and video at 60 frames a second.
language: en
rate: 60
