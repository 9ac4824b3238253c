package picture

import (
	"image"
	"image/color"
	"image/draw"
)

// orientation is what must be done to a stored image to make it upright. The flips come before the swap of the axes.
type orientation struct{ flipX, flipY, swap bool }

// place returns where a pixel of an image of some size belongs.
func (o orientation) place(x, y int, size image.Point) (int, int) {
	if o.flipX {
		x = size.X - 1 - x
	}
	if o.flipY {
		y = size.Y - 1 - y
	}
	if o.swap {
		return y, x
	}
	return x, y
}

// scale returns an upright copy with at most so many pixels a side, each the mean of those that it stands for.
// It goes row by row, because the smooth scalers of x/image/draw need several times the memory of the source.
func scale(source image.Image, side int, turn orientation) *image.RGBA {
	bounds := source.Bounds()
	from := bounds.Size()
	longer := max(from.X, from.Y, side)
	to := image.Pt(max(from.X*side/longer, 1), max(from.Y*side/longer, 1))
	frame := image.Rect(0, 0, to.X, to.Y)
	if turn.swap {
		frame = image.Rect(0, 0, to.Y, to.X)
	}
	scaled := image.NewRGBA(frame)
	row := image.NewRGBA(image.Rect(0, 0, from.X, 1))
	means := make([]mean, to.X)
	for y := range to.Y {
		clear(means)
		for sourceY := y * from.Y / to.Y; sourceY < (y+1)*from.Y/to.Y; sourceY++ {
			draw.Draw(row, row.Rect, source, bounds.Min.Add(image.Pt(0, sourceY)), draw.Src)
			for x := range means {
				means[x].add(row.Pix[4*(x*from.X/to.X) : 4*((x+1)*from.X/to.X)])
			}
		}
		for x, m := range means {
			uprightX, uprightY := turn.place(x, y, to)
			scaled.SetRGBA(uprightX, uprightY, m.onWhite())
		}
	}
	return scaled
}

// mean sums pixels. It uses no floats, whose rounding differs between processors.
type mean struct{ red, green, blue, clearness, count int }

// add takes pixels as [image.RGBA] holds them.
func (m *mean) add(pixels []byte) {
	for ; len(pixels) >= 4; pixels = pixels[4:] {
		m.red += int(pixels[0])
		m.green += int(pixels[1])
		m.blue += int(pixels[2])
		m.clearness += 0xff - int(pixels[3])
		m.count++
	}
}

func (m mean) onWhite() color.RGBA {
	level := func(sum int) uint8 { return uint8((sum + m.clearness) / max(m.count, 1)) }
	return color.RGBA{R: level(m.red), G: level(m.green), B: level(m.blue), A: 0xff}
}
