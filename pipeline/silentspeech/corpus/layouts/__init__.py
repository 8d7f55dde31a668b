"""Finding the recordings in a folder, as each recorder or corpus lays them out."""
