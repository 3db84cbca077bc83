package transfer

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestALocationWithOptionsForRcloneIsRefusedAndNotShown(t *testing.T) {
	for location, isRefused := range map[string]bool{
		"rclone::s3,secret_access_key=s3cret:bucket": true,
		"rclone:remote,pass=s3cret:lab":              true,
		"rclone:remote:lab,old":                      false,
		"rclone::s3:bucket":                          false,
		"/srv/rclone:a,b":                            false,
	} {
		err := Repository{Repository: api.Repository{Location: location}}.check()
		if (err != nil) != isRefused || (err != nil && strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%s: got %v, want a refusal: %t", location, err, isRefused)
		}
	}
}
