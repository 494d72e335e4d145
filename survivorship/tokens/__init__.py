"""Model calls: the same censoring, with tokens as the clock."""
