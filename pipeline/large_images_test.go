package pipeline_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/kit/picture"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// strip returns a JPEG of some width, with padding after its end.
func strip(width, padding int) ingest.Attachment {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, 16)), nil)
	return ingest.Attachment{Type: "image/jpeg", Data: append(encoded.Bytes(), make([]byte, padding)...)}
}

func TestAnImageWithTooManyPixelsToDecodeIsOnlyNamed(t *testing.T) {
	t.Parallel()
	huge := strip(16, 0)
	copy(huge.Data[bytes.Index(huge.Data, []byte{0xff, 0xc0})+5:], "\xff\xff\xff\xff") // Those are its height and width.
	request := kinds[0].watch(t, pipeline.Config{}, "", 0, "").ask("look", huge, png)
	if images := strings.Count(request, ";base64,"); images != 1 {
		t.Errorf("the model got %d images in %.500s", images, request)
	}
}

func TestAModelSeesTheSameCopyOfALargeImageAfterARestart(t *testing.T) {
	t.Parallel()
	config := pipeline.Config{NATSURL: testkit.Server(t)}
	photo, panorama := strip(4000, limits.Image), strip(limits.ImageSide+1, 0)
	var copies []string
	for _, original := range []ingest.Attachment{photo, panorama} {
		small := must(picture.Shrink(t.Context(), original.Data, limits.Image))
		copies = append(copies, "data:image/jpeg;base64,"+base64.StdEncoding.EncodeToString(small))
	}
	bot := kinds[0].watch(t, config, "", 0, "")
	expectAll(t, bot.ask("photo", photo), copies[0])
	expectAll(t, bot.ask("panorama", panorama), copies...)
	if file := must(bot.File(t.Context(), "ann", "1-0")); !bytes.Equal(file.Data, photo.Data) {
		t.Errorf("the file has %d bytes", len(file.Data))
	}
	testkit.OK(t, bot.Close())
	expectAll(t, kinds[0].watch(t, config, "", 0, "").ask("and?"), copies...)
}
