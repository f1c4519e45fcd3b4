"""Terminal, HTML and plots. Nothing here computes a statistic."""
