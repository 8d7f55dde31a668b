# GRID's mouth crops of 96x64 pixels. For the whole frames that `ssi import grid` lists, remove the region.
language: en
lips:
  region: [16, 8, 64, 48]
