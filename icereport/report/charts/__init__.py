"""
Defines every chart once, for the page, for `report.chart` and for images.

A function such as `feature.ice_plot` turns results into a `Plot`: numbers and words, with the name
of a kind of chart. `definitions` holds each kind as Vega-Lite with no data. `standalone` joins the
two for Altair and for images, and the page's script joins them in the browser.
"""
