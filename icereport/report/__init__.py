"""Results become charts, pages, Markdown and JSON. Nothing here computes a statistic."""
