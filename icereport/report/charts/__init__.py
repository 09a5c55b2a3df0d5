"""
Defines every chart once, for the page, the documents, `report.chart` and images.

A function such as `claims.claim_plot` turns results into a `Plot`: numbers and words, with the name
of a kind of chart. `definitions` holds each kind as Vega-Lite with no data. The two are joined by
the page's script in a browser, by `drawing` for a document, and by `standalone` for Altair.
"""
