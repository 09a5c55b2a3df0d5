// Sets the blocks of icereport/report/writers/document.py on pages.
// All text arrives as strings, which Typst never reads as markup.

#let doc = json(bytes(sys.inputs.content))

#let ink = rgb("#1d2126")
#let muted = rgb("#596069")
#let hairline = 0.4pt + rgb("#d5d3ce")
#let accent = rgb("#14609e")
#let signals = (good: rgb("#1b6b45"), warn: rgb("#8a5a00"), bad: rgb("#b3261e"))
#let small = 8.5pt
// Charts are never scaled to fit, so their smallest text, of 10 px, is always 7.2 pt.
#let pixel = 0.72pt
#let text-width = 680 * pixel
#let paper = (a4: (width: 210mm, height: 297mm), letter: (width: 8.5in, height: 11in)).at(sys.inputs.paper)
#let (top-margin, bottom-margin) = (18mm, 21mm)
// A long name has no spaces to break at, and nor has Chinese or Japanese.
#let long-word = "[\p{Latin}\p{Cyrillic}\p{Greek}\d_.]{24,}"
#let breakable-word = regex(long-word + "|[\p{Han}\p{Hiragana}\p{Katakana}]")

// Text

#let styled(span) = {
  if span.style in ("plain", "pointer") {
    span.text
  } else if span.style == "code" {
    text(font: "DejaVu Sans Mono", size: 7.3pt, span.text)
  } else if span.style in ("muted", "neutral") {
    text(fill: muted, span.text)
  } else {
    text(weight: "bold", fill: signals.at(span.style, default: ink), span.text)
  }
}

#let page-of(target) = context counter(page).at(target).first()

#let spans(listed) = {
  for span in listed {
    if span.link == "" {
      styled(span)
    } else if span.style == "pointer" {
      let target = label(span.link)
      [ #link(target, text(fill: accent)[#span.text (page~#page-of(target))])]
    } else {
      link(label(span.link), styled(span))
    }
  }
}

#let paragraph(one) = {
  let body = spans(one.text)
  if one.kind == "headline" {
    block(text(size: 13pt, body))
  } else if one.kind == "note" {
    block(text(size: small, fill: muted, body))
  } else if one.kind == "caution" {
    block(stroke: (left: 1.5pt + signals.warn), inset: (left: 6pt, y: 2pt), text(size: 9.5pt, body))
  } else if one.kind == "label" {
    block(sticky: true, above: 14pt, strong(body))
  } else {
    par(body)
  }
}

#let caption(one) = block(sticky: true, above: 14pt, below: 7pt)[
  #set text(size: 9pt)
  #strong(one.number + ".")#label(one.anchor) #spans(one.caption)
]

#let remark(one) = block(width: 100%, spacing: 11pt, inset: 7pt, fill: rgb("#f4f1ea"), stroke: (left: 1.5pt + accent), {
  block(sticky: true, below: 6pt, text(size: small, weight: "bold", fill: accent, spans(one.title)))
  for said in one.paragraphs { par(spans(said)) }
})

#let points(one) = {
  set text(size: 10pt)
  set par(leading: 0.48em)
  let row(point) = (text(weight: "bold", fill: signals.at(point.tone, default: ink), point.label), spans(point.text))
  block(spacing: 11pt, grid(columns: (auto, 1fr), column-gutter: 10pt, row-gutter: 7.5pt, ..one.points.map(row).flatten()))
}

#let facts(one, narrow: false) = if one.entries.len() > 0 {
  set text(size: if narrow { small } else { 9pt })
  set par(leading: 0.45em)
  set grid.cell(breakable: false)
  block(spacing: 11pt, grid(
    columns: (if narrow { 92pt } else { 120pt }, 1fr),
    column-gutter: 8pt,
    row-gutter: 6.5pt,
    ..one.entries.map(((name, value)) => (text(fill: muted, name), spans(value))).flatten(),
  ))
}

// Charts

#let picture(one, alt: none) = {
  // The one font that is sure to be there. It is narrower than that which the labels were fitted in.
  let svg = one.svg.replace(regex("font-family=\"[^\"]*\""), "font-family=\"Libertinus Serif\"", count: 1)
  image(bytes(svg), format: "svg", width: one.width * pixel, height: one.height * pixel, alt: alt)
}

#let key(owner) = if owner.key.len() > 0 {
  set text(size: small)
  let entries = owner.key.map(entry => box[#box(square(size: 6pt, fill: rgb(entry.colour))) #entry.label])
  if owner.key_title != "" { entries.insert(0, strong(owner.key_title)) }
  par(leading: 0.45em, entries.join(h(7pt, weak: true)))
}

#let chart-title(one) = {
  set par(leading: 0.45em)
  if one.title != "" { text(size: 9pt, weight: "bold", one.title) + linebreak() }
  text(size: small, fill: muted, one.caption)
}

#let chart-row(charts, columns, beside: none) = {
  // Titles are a row of their own, so that neighbours' pictures are level.
  let titles = charts.map(one => pad(right: 10pt, chart-title(one)))
  let pictures = charts.map(one => {
    stack(spacing: 2pt, picture(one.picture, alt: one.title + " " + one.caption), pad(right: 10pt, key(one)))
  })
  let spare = columns - charts.len()
  if spare > 0 { titles.push(grid.cell(colspan: spare, rowspan: 2, beside)) }
  block(breakable: false, spacing: 9pt, grid(columns: (1fr,) * columns, row-gutter: 4pt, ..titles, ..pictures))
}

#let figure-block(one) = {
  caption(one)
  block(sticky: true, spacing: 7pt, key(one))
  let rows = one.charts.chunks(one.columns)
  for charts in rows {
    let beside = if one.facts != none and charts.len() < one.columns { facts(one.facts, narrow: true) }
    chart-row(charts, one.columns, beside: beside)
  }
  if one.facts != none and rows.last().len() == one.columns { facts(one.facts) }
}

#let statement(one) = {
  let columns = (16pt, 1fr)
  let cells = (text(fill: muted, str(one.number) + "."), one.paragraphs.map(paragraph).join())
  if one.charts.len() == 1 {
    columns.push(one.charts.first().picture.width * pixel + 10pt)
    cells.push(pad(left: 10pt, chart-row(one.charts, 1)))
  }
  block(breakable: false, spacing: 14pt, {
    grid(columns: columns, ..cells)
    if one.charts.len() > 1 { chart-row(one.charts, one.charts.len()) }
  })
}

#let step(one) = block(breakable: false, spacing: 11pt, grid(
  columns: (16pt, 1fr),
  text(fill: muted, str(one.number) + "."),
  {
    par[#strong(spans(one.title)) #spans(one.text)]
    if one.code != "" {
      block(width: 100%, fill: luma(245), inset: 6pt, text(size: 9.5pt, raw(one.code)))
    }
  },
))

// Tables

#let cell-body(value) = if value.picture == none { spans(value.text) } else { picture(value.picture) }

// The width below which some text would spill out of its column: that of its longest word.
#let least-width(listed, bold: false) = calc.max(0pt, ..listed.map(span => span.text.split(regex("\\s")).map(word => {
  let piece = styled((..span, text: word))
  let width = measure(if bold { strong(piece) } else { piece }).width
  if word.contains(breakable-word) { calc.min(width, 10em.to-absolute()) } else { width }
})).flatten())

// The least width of a column, and the width at which nothing in it would wrap.
#let column-widths(column, cells, cell-gap) = {
  let most = calc.max(..cells.map(value => measure(cell-body(value)).width))
  let least = if column.kind == "text" { least-width(cells.map(value => value.text).flatten().dedup()) } else { most }
  let least = calc.max(least, least-width(column.heading, bold: true))
  let heading = calc.min(measure(strong(spans(column.heading))).width, 90pt)
  (least: least + cell-gap + 0.5pt, most: calc.max(least, most, heading) + cell-gap + 0.5pt)
}

// The indices of the columns in each of the tables that it takes to fit them. Each has the first.
#let column-groups(widths, cell-gap) = {
  let groups = ((0,),)
  for index in range(1, widths.len()) {
    let needed = (..groups.last(), index).map(one => widths.at(one).least).sum()
    if needed > text-width + cell-gap and groups.last().len() > 1 { groups.push((0,)) }
    groups.last().push(index)
  }
  groups
}

// Each size is that of the text and of the gap between columns. The last is used whatever happens.
#let sized-table(one, sizes) = {
  let (size, cell-gap) = sizes.first()
  set text(size: size, number-width: "tabular")
  set par(leading: 0.45em)
  set table.cell(breakable: false)
  let middle = if one.columns.any(column => column.kind == "picture") { horizon } else { top }
  context {
    let widths = one.columns.enumerate().map(((index, column)) => column-widths(column, one.rows.map(row => row.at(index)), cell-gap))
    let groups = column-groups(widths, cell-gap)
    if groups.len() > 1 and sizes.len() > 1 { return sized-table(one, sizes.slice(1)) }
    for group in groups {
      let own = group.map(index => widths.at(index))
      let spare = text-width + cell-gap - own.map(width => width.least).sum()
      let wanted = own.map(width => width.most - width.least).sum()
      let share = if wanted > spare { calc.max(spare / wanted, 0) } else { 1 }
      let columns = own.map(width => width.least + share * (width.most - width.least))
      columns.first() -= cell-gap
      block(above: 0pt, below: 9pt, breakable: one.rows.len() > 15, table(
        columns: columns,
        align: (x, y) => (if one.columns.at(group.at(x)).kind == "number" { right } else { left }) + (if y == 0 { bottom } else { middle }),
        inset: (x, y) => (left: if x == 0 { 0pt } else { cell-gap }, right: 0pt, y: if middle == horizon and y > 0 { 2.5pt } else { 4pt }),
        stroke: (x, y) => (top: if y <= 1 { 0.6pt + ink } else { hairline }),
        table.header(..group.map(index => strong(spans(one.columns.at(index).heading)))),
        ..one.rows.map(row => group.map(index => cell-body(row.at(index)))).flatten(),
        table.hline(stroke: 0.6pt + ink),
      ))
    }
  }
}

#let data-table(one) = caption(one) + sized-table(one, ((small, 9pt), (7.6pt, 5pt)))

#let signatures(one) = block(breakable: false, table(
  columns: (0.9fr,) + (1fr,) * one.fields.len(),
  rows: (auto, 40pt),
  align: horizon,
  stroke: 0.5pt + muted,
  table.header([], ..one.fields.map(strong)),
  ..one.signers.map(signer => (signer,) + ([],) * one.fields.len()).flatten(),
))

// Sections

#let section(one) = {
  [#heading(level: one.level, numbering: (..) => one.number, one.text)#label(one.anchor)]
}

#let setters = (
  Heading: section,
  Paragraph: paragraph,
  Points: points,
  Remark: remark,
  Facts: facts,
  Table: data-table,
  Figure: figure-block,
  Statement: statement,
  Step: step,
  Signatures: signatures,
)
#let blocks(listed) = for one in listed { setters.at(one.type)(one) }

// A heading and the words that open its section stay on the page of what they introduce.
#let section-blocks(listed, has-subsections) = {
  let split = listed.position(one => one.type not in ("Heading", "Paragraph", "Remark"))
  if split == none and not has-subsections { return blocks(listed) }
  if split == none { split = listed.len() }
  block(width: 100%, above: 22pt, sticky: true, blocks(listed.slice(0, split)))
  blocks(listed.slice(split))
}

#let sections(listed) = {
  let starts = range(listed.len()).filter(index => listed.at(index).type == "Heading")
  for (start, end) in starts.zip(starts.slice(1) + (listed.len(),)) {
    let opening = listed.at(start)
    if opening.new_page { pagebreak(weak: true) }
    let has-subsections = end < listed.len() and listed.at(end).level > opening.level
    section-blocks(listed.slice(start, end), has-subsections)
  }
}

// The pages

// With no date of its own, the same content always gives the same bytes.
#set document(title: doc.title, date: none)
#set text(font: "Libertinus Serif", size: 10.5pt, fill: ink, lang: "en", ligatures: false)
#set par(leading: 0.55em, spacing: 0.85em)

#set page(
  ..paper,
  margin: (x: (paper.width - text-width) / 2, top: top-margin, bottom: bottom-margin),
  footer: context {
    set text(size: 8pt, fill: muted)
    let place = [Page #counter(page).display() of #counter(page).final().first()]
    grid(columns: (1fr, auto), column-gutter: 12pt, doc.imprint, place)
  },
)

// These breaks add no character, so a name can still be found. They come between its words.
#show regex(long-word): word => {
  word.text.matches(regex("\\p{Lu}{0,8}[^_.\\p{Lu}]{1,16}[_.]?|\\p{Lu}{1,12}[_.]?|[_.]")).map(piece => piece.text).join(h(0.001pt))
}
// A left-to-right mark keeps a right-to-left name from turning round the numbers that follow it.
#show regex("[\p{Arabic}\p{Hebrew}]+( [\p{Arabic}\p{Hebrew}]+)*"): words => [#words#sym.lrm]

#show heading: it => {
  let number = if it.numbering != none { text(fill: muted, weight: "regular", (it.numbering)()) + h(0.6em) }
  if it.level == 1 {
    block(sticky: true, width: 100%, above: 24pt, below: 10pt, inset: (top: 8pt), stroke: (top: 0.7pt + ink), text(size: 15pt, number + it.body))
  } else {
    block(sticky: true, above: 20pt, below: 8pt, text(size: 12pt, number + it.body))
  }
}

#text(size: 9pt, weight: "bold", fill: accent, tracking: 0.06em, upper(doc.kind))
#block(above: 10pt, below: 14pt, text(size: 22pt, weight: "bold", doc.title))
#blocks(doc.opening)

// The sections, run together, so that the first finding still fits on the first page.
#block(above: 12pt, {
  set text(size: small)
  let entries = doc.body.filter(one => one.type == "Heading" and one.level == 1).map(one => {
    let target = label(one.anchor)
    box(link(target)[#one.text #text(fill: muted, page-of(target))])
  })
  strong[Contents] + h(9pt) + entries.join(h(9pt, weak: true))
})

#sections(doc.body)
