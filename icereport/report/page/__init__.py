"""The HTML pages: what Jinja2 lays out, and the data that their scripts draw."""
