package picture_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/turngate/turngate/internal/kit/picture"
)

// photo returns a white JPEG of 64 by 32 pixels with a black corner at the top left, and with an EXIF orientation.
func photo(order binary.AppendByteOrder, mark string, orientation uint16) []byte {
	m := image.NewRGBA(image.Rect(0, 0, 64, 32))
	draw.Draw(m, m.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(m, image.Rect(0, 0, 16, 16), image.Black, image.Point{}, draw.Src)
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, m, nil)
	exif := order.AppendUint32(order.AppendUint16([]byte("Exif\x00\x00"+mark), 42), 8)
	exif = order.AppendUint16(order.AppendUint16(order.AppendUint16(exif, 1), 0x0112), 3)
	exif = append(order.AppendUint16(order.AppendUint32(exif, 1), orientation), 0, 0)
	return slices.Concat([]byte{0xff, 0xd8, 0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, encoded.Bytes()[2:])
}

func asPNG(m image.Image) []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, m)
	return encoded.Bytes()
}

func shrunk(t *testing.T, data []byte, limit int) image.Image {
	t.Helper()
	small, err := picture.Shrink(t.Context(), data, limit)
	if err != nil || len(small) > limit {
		t.Fatalf("got %d bytes and %v", len(small), err)
	}
	m, err := jpeg.Decode(bytes.NewReader(small))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func brightness(m image.Image, at image.Point) uint32 {
	level, _, _, _ := color.GrayModel.Convert(m.At(at.X, at.Y)).RGBA()
	return level >> 8
}

func TestACopyIsUpright(t *testing.T) {
	wide, tall := image.Pt(64, 32), image.Pt(32, 64)
	for orientation, want := range map[uint16]struct{ size, corner image.Point }{
		1: {wide, image.Pt(4, 4)}, 2: {wide, image.Pt(60, 4)}, 3: {wide, image.Pt(60, 28)}, 4: {wide, image.Pt(4, 28)},
		5: {tall, image.Pt(4, 4)}, 6: {tall, image.Pt(28, 4)}, 7: {tall, image.Pt(28, 60)}, 8: {tall, image.Pt(4, 60)}, 9: {wide, image.Pt(4, 4)},
	} {
		for mark, order := range map[string]binary.AppendByteOrder{"II": binary.LittleEndian, "MM": binary.BigEndian} {
			m := shrunk(t, photo(order, mark, orientation), 1<<20)
			if m.Bounds().Size() != want.size || brightness(m, want.corner) > 20 {
				t.Errorf("orientation %d in %s gives %v, with %d at %v", orientation, mark, m.Bounds(), brightness(m, want.corner), want.corner)
			}
		}
	}
}

func TestACopyFitsAndIsWhiteWhereItWasClear(t *testing.T) {
	m := shrunk(t, asPNG(image.NewNRGBA(image.Rect(0, 0, 9000, 2))), 1<<20)
	if m.Bounds().Size() != image.Pt(2000, 1) || brightness(m, image.Pt(1999, 0)) < 250 {
		t.Errorf("got %v, with the brightness %d", m.Bounds(), brightness(m, image.Pt(1999, 0)))
	}
	noise := image.NewGray(image.Rect(0, 0, 2000, 40))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	if m := shrunk(t, asPNG(noise), 10_000); m.Bounds().Dx() < 500 {
		t.Errorf("got %v", m.Bounds())
	}
}

func TestMemoryGoesByTheHeader(t *testing.T) {
	data := photo(binary.BigEndian, "MM", 1)
	frame := bytes.Index(data, []byte{0xff, 0xc0})
	copy(data[frame+5:], []byte{0x27, 0x10, 0x27, 0x10}) // It claims 10,000 pixels a side.
	for marker, want := range map[byte]int{0xc0: 182_000_000, 0xc2: 782_000_000} {
		data[frame+1] = marker
		if got, err := picture.Memory(data); got != want {
			t.Errorf("a frame %x needs %d (%v), want %d", marker, got, err, want)
		}
	}
	if _, err := picture.Memory(asPNG(image.NewGray(image.Rect(0, 0, 70_000, 1)))); err == nil {
		t.Error("a row of any length is taken")
	}
}

func TestADamagedHeaderOrAnEndedContextIsOnlyAnError(t *testing.T) {
	whole := photo(binary.BigEndian, "MM", 6)
	for i := range 200 {
		for _, value := range []byte{0, 0xff} {
			damaged := slices.Clone(whole)
			damaged[i] = value
			if memory, err := picture.Memory(damaged); err == nil && memory < 32_100_000 {
				_, _ = picture.Shrink(t.Context(), damaged, 1<<20)
			}
		}
		if _, err := picture.Shrink(t.Context(), whole[:i], 1<<20); err == nil {
			t.Errorf("its first %d bytes are an image", i)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := picture.Shrink(ctx, whole, 1<<20); err == nil {
		t.Error("it went on after its context had ended")
	}
}
