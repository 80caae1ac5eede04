package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"strings"
)

// The layout, in pixels.
const (
	chartWidth, plotLeft, plotWidth = 800, 56, 470
	titleHeight                     = 30
	panelHeight, plotHeight         = 140, 96
)

// A panel plots one figure of each second. A figure of zero is left out if sparse.
type panel struct {
	title  string
	figure func(summary) float64
	sparse bool
}

// chart draws a column's runs over time, as SVG.
func chart(c column) []byte {
	panels := []panel{
		{"goodput, requests a second", func(s summary) float64 { return s.Goodput }, false},
		{"median latency, ms", func(s summary) float64 { return 1000 * s.Median }, true},
		{"weir's limit", func(s summary) float64 { return s.Limit }, true},
	}
	if c.callable != "" {
		panels = append(panels, panel{"workers", func(s summary) float64 { return s.Workers }, true})
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#222">`+"\n",
		chartWidth, titleHeight+panelHeight*len(panels))
	fmt.Fprintf(&b, "<title>%s</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n", html.EscapeString(c.title))
	label(&b, plotLeft, 20, `font-size="15" font-weight="bold"`, c.title)
	for i, p := range panels {
		p.draw(&b, c, float64(titleHeight+panelHeight*i+22))
	}
	y := float64(titleHeight + 30)
	for _, p := range c.peers() {
		if _, ok := c.results[p.name]; ok {
			fmt.Fprintf(&b, `<path d="M%d %gh16" stroke="%s" stroke-width="3"/>`+"\n", plotLeft+plotWidth+14, y-4, p.colour)
			label(&b, plotLeft+plotWidth+36, y, "", p.title)
			y += 20
		}
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}

func (p panel) draw(b *bytes.Buffer, c column, top float64) {
	highest := 1.0
	for _, r := range c.results {
		for _, s := range r.Seconds {
			highest = max(highest, p.figure(s))
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(highest)))
	highest = math.Ceil(highest/step) * step
	x := func(second float64) float64 { return plotLeft + plotWidth*second/float64(c.to) }
	y := func(figure float64) float64 { return top + plotHeight*(1-figure/highest) }

	label(b, plotLeft, top-7, "", p.title)
	for _, figure := range []float64{0, highest / 2, highest} {
		fmt.Fprintf(b, `<path d="M%d %gh%d" stroke="#ddd"/>`+"\n", plotLeft, y(figure), plotWidth)
		label(b, plotLeft-6, y(figure)+4, `text-anchor="end" fill="#666"`, fmt.Sprint(figure))
	}
	for second := 0; second <= c.to; second += 10 {
		label(b, x(float64(second)), y(0)+14, `text-anchor="middle" fill="#666"`, fmt.Sprint(second, " s"))
	}
	for _, peer := range c.peers() {
		var path strings.Builder
		command, width := "M", 1.2
		for i, s := range c.results[peer.name].Seconds {
			if figure := p.figure(s); figure == 0 && p.sparse {
				command = "M"
			} else {
				fmt.Fprintf(&path, "%s%.0f %.0f", command, x(float64(i)+0.5), y(figure))
				command = "L"
			}
		}
		if peer.name == "weir" {
			width = 2.5
		}
		if path.Len() > 0 {
			fmt.Fprintf(b, `<path d="%s" fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round"/>`+"\n", &path, peer.colour, width)
		}
	}
}

func label(b *bytes.Buffer, x, y float64, attributes, text string) {
	fmt.Fprintf(b, `<text x="%.0f" y="%.0f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}
