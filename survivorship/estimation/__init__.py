"""Arrays in, arrays out. Nothing here knows of files, status words or plots."""
