"""Text, plots and the HTML page, from frames and strings. Nothing here computes a statistic."""
