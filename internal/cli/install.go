package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// install lets an init container hand weir to an app's container, by way of a
// shared volume: the image has no cp.
func (p Program) install(args []string) error {
	if len(args) != 1 || args[0] == "" {
		return usagef("name one folder, as in `weir install /opt/weir`")
	}
	target := filepath.Join(args[0], "weir")
	if err := copySelf(target); err != nil {
		return fmt.Errorf("cannot install %s: %w", target, err)
	}
	_, err := fmt.Fprintln(p.Stdout, "installed", target)
	return err
}

// copySelf renames a whole copy into place, so that the target is never half
// written and may be a running program, even this one.
func copySelf(target string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(path)
	if err != nil {
		return err
	}
	defer self.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(target), ".weir-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, self)
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}
