package picture

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// The markers of a JPEG's segments.
const (
	baselineFrame    = 0xc0
	extendedFrame    = 0xc1
	progressiveFrame = 0xc2
	firstRestart     = 0xd0
	startOfScan      = 0xda
	exifSegment      = 0xe1
)

// segments yields the marker and the content of each segment in a JPEG's header. It yields nothing for another format.
func segments(data []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		rest, isJPEG := bytes.CutPrefix(data, []byte("\xff\xd8"))
		for isJPEG && len(rest) >= 4 && rest[0] == 0xff {
			marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
			if marker == 0xff { // It is padding.
				rest = rest[1:]
				continue
			}
			endsHeader := marker < baselineFrame || firstRestart <= marker && marker <= startOfScan
			if endsHeader || end < 4 || end > len(rest) || !yield(marker, rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// jpegBytesPerPixel returns what the decoder holds for each pixel. A phone's photo takes a tenth of the worst case.
func jpegBytesPerPixel(data []byte) float64 {
	const (
		firstComponent = 6
		// The decoder keeps four bytes more for each sample of a progressive image.
		progressiveSample = 5
		// It copies an image that is not YCbCr, which cannot be ruled out if the colours have full resolution.
		converted = 4
	)
	for marker, frame := range segments(data) {
		if marker != baselineFrame && marker != extendedFrame && marker != progressiveFrame {
			continue
		}
		samples, most := 0, 1
		for i := firstComponent + 1; i < len(frame); i += 3 {
			inBlock := int(frame[i]>>4) * int(frame[i]&0xf)
			samples += inBlock
			most = max(most, inBlock)
		}
		perPixel := float64(samples) / float64(most)
		isConverted := perPixel > 2
		if marker == progressiveFrame {
			perPixel *= progressiveSample
		}
		if isConverted {
			perPixel += converted
		}
		return perPixel
	}
	return 4*progressiveSample + converted
}

// pngBytesPerPixel is [jpegBytesPerPixel] for a PNG whose header is known to be whole.
func pngBytesPerPixel(data []byte) float64 {
	const depthAt, interlaceAt = 24, 28
	perPixel := 4.0
	if data[depthAt] == 16 {
		perPixel *= 2
	}
	if data[interlaceAt] != 0 {
		perPixel *= 2
	}
	return perPixel
}

// orientations are by the values of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {flipX: true},
	3: {flipX: true, flipY: true},
	4: {flipY: true},
	5: {swap: true},
	6: {flipY: true, swap: true},
	7: {flipX: true, flipY: true, swap: true},
	8: {flipX: true, swap: true},
}

// orientationOf returns how a JPEG's EXIF says that the camera was held. Any other image is taken to be upright.
func orientationOf(data []byte) orientation {
	for marker, content := range segments(data) {
		if tiff, isEXIF := bytes.CutPrefix(content, []byte("Exif\x00\x00")); isEXIF && marker == exifSegment {
			return orientations[orientationTag(tiff)]
		}
	}
	return orientation{}
}

// orientationTag returns the value of that tag in the first directory of a TIFF structure, or 0.
func orientationTag(tiff []byte) uint16 {
	const tag, headerSize, fieldSize, valueAt = 0x0112, 8, 12, 8
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := uint64(order.Uint32(tiff[4:]))
	if start+2 > uint64(len(tiff)) {
		return 0
	}
	fields := tiff[start+2:]
	for left := order.Uint16(tiff[start:]); left > 0 && len(fields) >= fieldSize; left-- {
		if order.Uint16(fields) == tag {
			return order.Uint16(fields[valueAt:])
		}
		fields = fields[fieldSize:]
	}
	return 0
}
