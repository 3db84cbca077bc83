package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"alicectl/agent/api"
)

const distDir = "dist"

// dist replaces dist/ with an archive for each platform, and their checksums.
func dist(ctx context.Context, platforms []string) error {
	var archives []packageFile
	for _, platform := range platforms {
		files, err := contents(ctx, programPath+"-"+platform)
		if err != nil {
			return err
		}
		name := "alicectl-" + api.Release + "-" + platform
		packed, err := pack(name, files)
		if err != nil {
			return err
		}
		archives = append(archives, packageFile{name + ".tar.gz", 0o644, packed})
	}
	if err := os.RemoveAll(distDir); err != nil {
		return err
	}
	sums := checksums(archives)
	if err := write(distDir, append(archives, packageFile{"SHA256SUMS", 0o644, sums})); err != nil {
		return err
	}
	fmt.Printf("In %s/:\n%s", distDir, sums)
	return nil
}

// pack records no owner and one fixed time, so that equal files give equal bytes. It has
// no entries for directories, which tar would apply to those of a prefix that is in use.
func pack(top string, files []packageFile) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{
			Name: top + "/" + f.path, Mode: int64(f.mode), Size: int64(len(f.content)),
			ModTime: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC), Format: tar.FormatUSTAR,
		}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}
