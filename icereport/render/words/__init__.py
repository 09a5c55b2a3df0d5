"""Numbers put into sentences, for the page, Markdown and the terminal alike."""
