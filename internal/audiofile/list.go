package audiofile

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// List returns the WAV and FLAC files in and below folder, in order of name. There must be one.
func List(folder string) (paths []string, err error) {
	err = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		extension := strings.ToLower(filepath.Ext(path))
		// macOS leaves a hidden ._ file beside each one that it copies.
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && (extension == ".wav" || extension == ".flac") {
			paths = append(paths, path)
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s: no WAV or FLAC files", folder)
	}
	return paths, err
}
