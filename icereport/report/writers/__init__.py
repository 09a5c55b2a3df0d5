"""The five forms: page, static page, PDF, Markdown and terminal. They only lay blocks out."""
